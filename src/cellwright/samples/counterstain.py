"""Nuclei under a fluorescent counterstain, in a plane or a stack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import local_mean, resize
from cellwright.algorithms.labels import keep
from cellwright.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Culture:
    """Nuclei and their imaging. Lengths are in XY pixels, and brightness is in nuclei.

    Attributes
    ----------
    cover : float
        The share of the field, or of a monolayer's plane, that nuclei would like to cover.
    clumping : float
        The share of nuclei that settle against another, `pressure` of their radii deep.
    height : float
        Along z, as a share of the width. Below 0.7 the nuclei lie in one layer.
    section : float
        The thickness, in diameters, of the slice that a knife left of a stack; 0 for all.
    seam : float
        How much darker it is where two nuclei meet; below 0, they overlap and add up.
    dome : float
        How much a nucleus fades towards its edge; below 0, it has a bright rim.
    """

    diameter: float = 40.0
    cover: float = 0.25
    clumping: float = 0.3
    pressure: float = 0.08
    sizes: float = 0.12
    elongation: float = 1.3
    alignment: float = 0.0
    lumpiness: float = 0.04
    height: float = 0.8
    section: float = 0.0
    seam: float = 0.3
    dome: float = 0.1
    texture: float = 0.15
    nucleoli: float = 0.4
    chromocentres: float = 0.2
    variety: float = 0.25
    defocused: float = 0.0
    cytoplasm: float = 0.03
    background: float = 0.03
    debris: float = 0.0
    shading: float = 0.1
    blur: float = 1.0
    axial_blur: float = 2.5
    haze: float = 0.05
    photons: float = 200.0

    @classmethod
    def random(cls, diameter: float, rng: np.random.Generator) -> Self:
        """Draw from the range of what laboratories image, from easy to nearly hopeless."""

        def spread(low: float, high: float, chance: float = 1.0) -> float:
            return float(np.exp(rng.uniform(np.log(low), np.log(high))) * (rng.random() < chance))

        plan = cls(
            diameter,
            cover=spread(0.03, 0.3) if rng.random() < 0.4 else rng.uniform(0.25, 0.9),
            clumping=rng.uniform(0, 0.95),
            pressure=rng.uniform(-0.08, 0.28),
            sizes=spread(0.07, 0.3),
            elongation=1 + spread(0.1, 0.9),
            lumpiness=spread(0.01, 0.1),
            height=rng.uniform(0.3, 1.3),
            seam=rng.uniform(-0.6, 0.8),
            dome=rng.uniform(-0.5, 0.8),
            texture=spread(0.03, 0.4),
            nucleoli=spread(0.2, 1, 0.55),
            chromocentres=spread(0.2, 2.5, 0.45),
            variety=spread(0.08, 0.7),
            defocused=spread(0.05, 0.4, 0.3),
            cytoplasm=spread(0.02, 0.5, 0.5),
            background=spread(0.02, 0.8, 0.6),
            debris=spread(0.3, 6, 0.35),
            shading=spread(0.05, 0.7, 0.7),
            blur=max(diameter * spread(0.012, 0.075), 0.4),
            axial_blur=spread(1.5, 4),
            haze=spread(0.03, 0.7, 0.7),
            photons=spread(250, 100_000) / diameter**2 * 8,
        )
        if plan.height > 0.7:
            plan = replace(plan, section=spread(0.35, 1.2, 0.35))
        palisade = {"elongation": rng.uniform(1.8, 3.2), "alignment": rng.uniform(0.6, 1)}
        return replace(plan, **palisade) if rng.random() < 0.1 else plan


class Nuclei(NamedTuple):
    """The light of some nuclei before the lens, and their labels, on an isotropic grid."""

    dye: FloatArray
    labels: IntArray


def grow(shape: Sequence[int], plan: Culture, rng: np.random.Generator) -> Nuclei:
    """Scatter nuclei. Where two would overlap, each pixel goes to the one it lies deeper in."""
    labels, first = np.zeros(shape, np.int32), np.full(shape, 9, np.float32)
    second, count = first.copy(), 0
    for count, (window, reach) in enumerate(_bodies(shape, plan, rng), 1):
        second[window] = np.minimum(second[window], np.maximum(first[window], reach))
        labels[window][reach < first[window]] = count
        first[window] = np.minimum(first[window], reach)
    sharpness = plan.diameter / 2
    inside, shared = (((1 - reach) * sharpness + 0.5).clip(0, 1) for reach in (first, second))
    core = np.sqrt((1 - first**2).clip(0))
    profile = 1 - plan.dome * (0.7 - core if plan.dome > 0 else 3 * (1 - core) ** 2 - 0.5)
    meeting = np.exp(-(((second - first) / 0.13) ** 2)) if plan.seam > 0 else shared
    brightness = np.exp(plan.variety * rng.standard_t(5, count + 1).clip(-2.5, 3))
    dye = brightness[labels] * profile * (1 - plan.seam * meeting) * _chromatin(shape, plan, rng)
    dye = (dye * inside).astype(np.float32)
    if plan.defocused:
        astray = dye * (rng.random(count + 1) < plan.defocused)[labels]
        dye += gaussian(astray, plan.diameter * rng.uniform(0.05, 0.12)) - astray
    dye += _surroundings(first, inside, plan, rng)
    labels[first >= 1] = 0
    if plan.section and len(shape) == 3:
        gone = np.abs(np.arange(shape[0]) + 0.5 - shape[0] / 2) > plan.section * plan.diameter / 2
        dye[gone], labels[gone] = 0, 0
    return Nuclei(dye, keep(labels, np.bincount(labels.ravel(), minlength=count + 1)[1:] > 0))


def image_of(
    dye: FloatArray, planes: IntArray | slice, plan: Culture, rng: np.random.Generator
) -> FloatArray:
    """Return the photons that a microscope counts in some planes of the dye."""
    blur = (plan.blur * plan.axial_blur, plan.blur, plan.blur)[-dye.ndim :]
    haze = local_mean(dye, plan.diameter * rng.uniform(0.12, 0.45))
    light = ((1 - plan.haze) * gaussian(dye, blur) + plan.haze * haze)[planes]
    light *= np.exp(plan.shading * blotches(light.shape, 5 * plan.diameter, rng))
    counts = rng.poisson(plan.photons * light.clip(0)) + rng.normal(0, 0.6, light.shape)
    return np.asarray(counts, np.float32)


def blotches(shape: Sequence[int], grain: float, rng: np.random.Generator) -> FloatArray:
    """Return smooth noise, of about unit variance, that is `grain` pixels in radius."""
    step = max(grain, 1)
    noise = rng.standard_normal([int(size / step) + 8 for size in shape], np.float32)
    smooth = gaussian(noise, grain / step)
    return resize(smooth[(slice(3, -3),) * len(shape)] / smooth.std(), shape)


def _bodies(
    shape: Sequence[int], plan: Culture, rng: np.random.Generator
) -> Iterator[tuple[tuple[slice, ...], FloatArray]]:
    """Yield each nucleus as a window and a field: 0 at its centre, 1 on its envelope."""
    ndim, layered = len(shape), len(shape) == 3 and plan.height < 0.7
    free = 2 if layered else ndim
    room = np.prod(np.add(shape[-free:], plan.diameter) / plan.diameter) / (np.pi / 2 / free)
    wanted, heading = max(round(plan.cover * room * 0.7 ** (free - 2)), 1), rng.uniform(0, np.pi)
    centres, frames = np.empty((0, ndim)), np.empty((0, ndim, ndim))
    for _ in range(6 * wanted):
        frame = _frame(ndim, heading, plan, rng)
        centre = rng.uniform(-plan.diameter / 2, np.add(shape, plan.diameter / 2))
        if len(centres) and rng.random() < plan.clumping:
            other, way = rng.integers(len(centres)), rng.normal(size=ndim)
            way[: ndim - free] = 0
            touching = sum(1 / np.linalg.norm(each @ way) for each in (frame, frames[other]))
            centre = centres[other] + way * touching * (1 - plan.pressure * rng.random())
        if layered:
            centre[0] = shape[0] / 2 + rng.normal(0, 0.06 * plan.diameter)
        ways = centres - centre
        radii = 1 / np.linalg.norm([ways @ frame.T, np.einsum("nij,nj->ni", frames, ways)], axis=2)
        if (radii.sum(axis=0) * (1 - plan.pressure) > 1).any():
            continue
        centres, frames = np.vstack([centres, centre]), np.concatenate([frames, frame[None]])
        extent = 1.6 * np.linalg.norm(np.linalg.inv(frame), axis=1) + 2
        starts, stops = np.clip([centre - extent, centre + extent], 0, shape).astype(int)
        if (starts < stops).all():
            offsets = np.moveaxis(np.indices(stops - starts, np.float32), 0, -1) + starts - centre
            yield tuple(map(slice, starts, stops)), _reach(offsets @ frame.T, plan, rng)
        if len(centres) == wanted:
            return


def _frame(ndim: int, heading: float, plan: Culture, rng: np.random.Generator) -> FloatArray:
    """Return the matrix that turns a new nucleus into a unit ball."""
    stretch = np.sqrt(1 + (plan.elongation - 1) * rng.gamma(4, 0.25))
    axes = np.array([plan.height * np.exp(rng.normal(0, 0.1)), stretch, 1 / stretch])
    axes *= plan.diameter / 2 * np.exp(plan.sizes * np.clip(rng.standard_t(6), -2.5, 2.5))
    turn = heading + (1 - plan.alignment) * rng.uniform(-np.pi, np.pi) / 2
    tilt = rng.normal(0, 0.05 if plan.height < 0.7 else 0.6) * (ndim == 3)
    about_z = [[1, 0, 0], [0, np.cos(turn), np.sin(turn)], [0, -np.sin(turn), np.cos(turn)]]
    about_x = [[np.cos(tilt), np.sin(tilt), 0], [-np.sin(tilt), np.cos(tilt), 0], [0, 0, 1]]
    frame: FloatArray = (np.array(about_x) @ about_z / axes[:, None])[-ndim:, -ndim:]
    return frame


def _reach(points: FloatArray, plan: Culture, rng: np.random.Generator) -> FloatArray:
    """Give a unit ball lobes and, now and then, the notch of a kidney."""
    distance = np.sqrt(np.einsum("...i,...i", points, points))
    ways, ndim = (points / (distance[..., None] + 1e-6)).astype(np.float32), points.shape[-1]
    waves = ways @ (rng.normal(size=(ndim, 4)) * (1, 1.5, 2, 3)).astype(np.float32)
    outline = 1 + np.cos(waves + rng.uniform(0, 7, 4).astype(np.float32)) @ (
        plan.lumpiness * rng.normal(size=4) * (1.2, 1.2, 0.9, 0.5)
    )
    if rng.random() < 2.5 * plan.lumpiness:
        notch = rng.normal(size=ndim)
        facing = ways @ (notch / np.linalg.norm(notch)) - 1
        outline = 1.06 * outline - rng.uniform(0.15, 0.55) * np.exp(rng.uniform(4, 20) * facing)
    return np.asarray(distance / outline.clip(0.35, 1.4), np.float32)


def _chromatin(shape: Sequence[int], plan: Culture, rng: np.random.Generator) -> FloatArray:
    def noise(low: float, high: float) -> FloatArray:
        return blotches(shape, plan.diameter * rng.uniform(low, high), rng)

    texture = np.exp(plan.texture * (0.8 * noise(0.015, 0.06) + 0.6 * noise(0.08, 0.25)))
    if plan.nucleoli:
        texture *= 1 - plan.nucleoli * (3 * (noise(0.06, 0.13) - rng.uniform(0.9, 1.6))).clip(0, 1)
    if plan.chromocentres:
        texture += plan.chromocentres * (2 * (noise(0.025, 0.06) - rng.uniform(1, 2))).clip(0, 1)
    return np.asarray(texture, np.float32)


def _surroundings(
    reach: FloatArray, inside: FloatArray, plan: Culture, rng: np.random.Generator
) -> FloatArray:
    """Return the light of what is no nucleus: cytoplasm, tissue, and specks."""
    shape, size = reach.shape, plan.diameter
    grain = np.exp(rng.uniform(0, 0.4) * blotches(shape, size * rng.uniform(0.03, 0.2), rng))
    cells = local_mean((reach < 1.5).astype(np.float32), size * rng.uniform(0.1, 0.4))
    cells = (rng.uniform(1, 6) * (cells - 0.3 + 0.1 * blotches(shape, size / 3, rng))).clip(0, 1)
    tissue = blotches(shape, size * rng.uniform(0.8, 3), rng) + rng.normal(0.5, 1)
    tissue = (tissue * np.exp(rng.uniform(-1.5, 2))).clip(0, 1)
    light = (plan.cytoplasm * cells + plan.background * tissue) * grain * (1 - 0.5 * inside)
    if plan.debris:
        specks = blotches(shape, size * rng.uniform(0.02, 0.07), rng) - rng.uniform(2.5, 3.5)
        light += plan.debris * (4 * specks).clip(0, 1)
    return np.asarray(light + 0.2 * plan.background, np.float32)
