"""Specimens for `coloc`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cellwright.algorithms.detections import leaders
from cellwright.algorithms.filters import gaussian
from cellwright.arrays import Array, FloatArray
from cellwright.core.image import Image
from cellwright.core.units import PixelSize
from cellwright.samples.counterstain import blotches
from cellwright.samples.specimen import Sample

MARKERS = ("cFos", "PV", "SST")
CLASSES = {"cFos": 0.5, "PV": 0.2, "SST": 0.17, "cFos+PV": 0.08, "cFos+SST": 0.05}
DIAMETER, Z_STEP = 16, 3.0
_PIXEL = 0.8


@dataclass(frozen=True, eq=False)
class Neurons(Sample):
    """A channel for each marker; the true cells, as a table of clicks; and where debris lies."""

    pixels: Array
    markers: tuple[str, ...]
    cells: pd.DataFrame
    debris: FloatArray
    strokes = None

    def image(self) -> Image:
        """Return the calibrated image."""
        steps = (Z_STEP * _PIXEL, _PIXEL, _PIXEL)[1 - self.pixels.ndim :]
        return Image(self.pixels, "neurons", PixelSize(steps), self.markers)

    def truths(self) -> dict[str, Array]:
        """Return nothing: the truth is a table."""
        return {}


def neurons(
    seed: int = 0,
    shape: Sequence[int] = (512, 640),
    classes: Mapping[str, float] = CLASSES,
    *,
    markers: Sequence[str] = MARKERS,
    debris: float = 0.0,
) -> Neurons:
    """Simulate a section of brain, as a plane or a stack.

    The first marker is nuclear, and the others fill the soma. A fifth of the cells touch another.
    `debris` is the number of bright clumps, of nearly a cell's size, for each cell.
    """
    rng, ndim = np.random.default_rng(seed), len(shape)
    cell = DIAMETER / np.array((Z_STEP, 1, 1)[-ndim:])
    room = np.divide(shape, cell)
    places = rng.uniform(0.4, room - 0.4, (round(room.prod() / (4 if ndim == 2 else 9)), ndim))
    places = places[leaders(places / 1.1, rng.random(len(places))) == np.arange(len(places))]
    ways = rng.normal(size=(len(places) // 9, ndim)) * (0, 1, 1)[-ndim:]
    beside = places[: len(ways)] + 0.8 * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    places = np.vstack([places, beside[((beside > 0.2) & (beside < room - 0.2)).all(axis=1)]])
    places = places[
        leaders(places / 0.75, -np.arange(len(places), dtype=float)) == np.arange(len(places))
    ]
    places = places[rng.permutation(len(places))] * cell
    clumps, places = np.split(places, [round(len(places) * debris / (1 + debris))])
    shares = np.array(list(classes.values()))
    names = rng.choice(list(classes), len(places), p=shares / shares.sum())
    light = np.zeros((len(markers), *shape), np.float32)
    for place, name in zip(places, names, strict=True):
        box, reach = _body(place, cell * rng.uniform(0.42, 0.58), shape, rng)
        for index in (markers.index(marker) for marker in name.split("+")):
            body = (reach < 1) - 0.4 * (reach < 0.55) if index else reach < 0.72
            light[index][box] += body * 18 * 7 ** rng.random()
    for place in clumps:
        box, reach = _body(place, cell * rng.uniform(0.25, 0.4), shape, rng)
        light[:, *box] += (reach < 1) * rng.uniform(60, 160) * (rng.random(reach.shape) < 0.45)
    for index, channel in enumerate(light):
        fibres = np.exp(-((6 * blotches(shape, 9, rng)) ** 2)) * (blotches(shape, 14, rng) > 0.4)
        channel[:] += 14 * np.exp(0.3 * blotches(shape, 45, rng)) + 22 * fibres * (index > 0)
        channel[:] = gaussian(channel, 0.9) * np.exp(0.12 * blotches(shape, 2, rng))
    light[1:] += 0.08 * light[:-1]  # Bleed-through.
    table = pd.DataFrame(places, columns=list("zyx"[-ndim:])).assign(**{"class": names})
    return Neurons((rng.poisson(light) + 100).astype(np.uint16), (*markers,), table, clumps)


def _body(
    place: FloatArray, radii: FloatArray, shape: Sequence[int], rng: np.random.Generator
) -> tuple[tuple[slice, ...], FloatArray]:
    """Return a window, and in it a field that is 0 at an ellipsoid's centre and 1 on its edge."""
    starts, stops = np.clip([place - 1.5 * radii, place + 1.5 * radii + 2], 0, shape).astype(int)
    offsets = (np.moveaxis(np.indices(stops - starts), 0, -1) + starts - place) / radii
    stretch = np.eye(len(shape)) + rng.normal(0, 0.1, (len(shape),) * 2)
    return tuple(map(slice, starts, stops)), np.linalg.norm(offsets @ stretch, axis=-1)
