"""Specimens for `fish`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import ndimage as ndi

from cellwright.algorithms.grids import nearest
from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.core.image import Image
from cellwright.core.units import PixelSize
from cellwright.samples.counterstain import Culture, grow, image_of
from cellwright.samples.specimen import Sample

FIBROBLASTS = Culture(diameter=56, cover=0.36, clumping=0.45, pressure=0.15, defocused=0.08)
TISSUE = Culture(diameter=40, cover=0.45, height=0.9, section=0.55, photons=60)
GENES = {"FITC": 0.4, "Cy3": 2.2}
"""A gene near the envelope and one near the centre. Each `edt_p` is a uniform number to the power
of one over its value, so 1 is uniform placement."""

_PIXEL, _SPOT = 0.16, 1.25


@dataclass(frozen=True, eq=False)
class Genes(Sample):
    """A counterstain and probes, the true nuclei, and the true spots with their `edt_p`."""

    name: str
    pixels: Array
    channels: tuple[str, ...]
    z_step: float
    nuclei: IntArray
    spots: pd.DataFrame
    strokes = None

    def image(self) -> Image:
        """Return the calibrated image."""
        steps = (round(self.z_step * _PIXEL, 6), _PIXEL, _PIXEL)[-self.nuclei.ndim :]
        return Image(self.pixels, self.name, PixelSize(steps), self.channels)

    def truths(self) -> dict[str, Array]:
        """Return the true nuclei."""
        return {"nuclei": self.nuclei}


def genes(
    seed: int = 0,
    shape: Sequence[int] = (640, 800),
    plan: Culture = FIBROBLASTS,
    *,
    probes: Mapping[str, float] = GENES,
    copies: int = 2,
    brightness: float = 1.0,
    z_step: float = 2.5,
) -> Genes:
    """Simulate nuclei in a plane or a stack, each with `copies` spots of every probe."""
    rng, stack = np.random.default_rng(seed), len(shape) == 3
    fine = (round(shape[0] * z_step), *shape[1:]) if stack else tuple(shape)
    planes, (dye, labels) = nearest(fine[0], shape[0]), grow(fine, plan, rng)
    depths, glow = _ranked_pixels(labels, plan), replace(plan, photons=12.0)
    channels, tables = [image_of(dye, planes, plan, rng)], []
    for name, inwardness in probes.items():
        table = _place(depths, copies, inwardness, labels.ndim, rng).assign(channel=name)
        if stack:
            table["z"] = np.interp(table["z"], planes, np.arange(shape[0]))
        sigmas = np.array([2.5 * _SPOT / z_step, _SPOT, _SPOT])[-labels.ndim :]
        places = table[list("zyx"[-labels.ndim :])].to_numpy()
        light = _shine(places, brightness * rng.uniform(90, 260, len(table)), sigmas, shape)
        channels.append(image_of(dye + 0.6, planes, glow, rng) + rng.poisson(light))
        tables.append(table)
    pixels = (np.array(channels) + 100).round().astype(np.uint16)
    spots = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    title = "section" if stack else "fibroblasts"
    return Genes(title, pixels, ("DAPI", *probes), z_step, labels[planes], spots)


def section(seed: int = 0, shape: Sequence[int] = (16, 256, 320)) -> Genes:
    """Simulate a stack through a section that is thinner than its nuclei."""
    return genes(seed, shape, TISSUE)


def _ranked_pixels(labels: IntArray, plan: Culture) -> list[tuple[int, IntArray]]:
    """List each nucleus's pixels from the envelope inwards. A cut face is no envelope."""
    used = np.flatnonzero(labels.reshape(len(labels), -1).any(axis=1))
    first, last = used[[0, -1]] if plan.section and labels.ndim == 3 else (0, len(labels))
    ranked = []
    for label, tight in enumerate(ndi.find_objects(labels), 1):
        box = [slice(max(side.start - 1, 0), side.stop + 1) for side in tight]
        box[0] = slice(max(box[0].start, first), min(box[0].stop, last + 1))
        inside = labels[*box] == label
        ties = np.random.default_rng(label).random(np.count_nonzero(inside)) * 1e-3
        order = np.argsort(np.asarray(ndi.distance_transform_edt(inside))[inside] + ties)
        ranked.append((label, np.argwhere(inside)[order] + [side.start for side in box]))
    return ranked


def _place(
    depths: Sequence[tuple[int, IntArray]],
    copies: int,
    inwardness: float,
    ndim: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    rows = [
        (label, *(pixels[int(rank * len(pixels))] + rng.uniform(-0.5, 0.5, ndim)), rank)
        for label, pixels in depths
        for rank in rng.random(copies) ** (1 / inwardness)
    ]
    return pd.DataFrame(rows, columns=["label", *"zyx"[-ndim:], "edt_p"], dtype=float)


def _shine(
    places: FloatArray, heights: FloatArray, sigmas: FloatArray, shape: Sequence[int]
) -> FloatArray:
    light = np.zeros(shape)
    for place, height in zip(places, heights, strict=True):
        starts, stops = np.clip([place - 4 * sigmas, place + 4 * sigmas + 2], 0, shape).astype(int)
        offsets = (np.moveaxis(np.indices(stops - starts), 0, -1) + starts - place) / sigmas
        light[*map(slice, starts, stops)] += height * np.exp(-0.5 * (offsets**2).sum(axis=-1))
    return light
