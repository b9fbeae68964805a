"""A simulated tissue section: where its nuclei lie, and how much of each dye it holds."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.filters import gaussian
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.samples.texture import Shape, blob, fibres, mottle, step


@dataclass(frozen=True)
class Tissue:
    """What a section looks like. Amounts of dye are optical densities; lengths are pixels."""

    diameter: float = 28.0
    variety: float = 0.13  # The spread of the logarithm of the nuclei's sizes.
    crowding: float = 0.7  # Attempts to place a nucleus, for each square diameter.
    spacing: float = 1.0  # Neighbours touch at 1, and press on each other below it.
    nests: float = 0.5  # Tumour covers half the section at 0, nearly all of it at 2.
    elongation: float = 0.3
    lumpiness: float = 0.04
    raggedness: float = 0.02
    positive: float = 0.35  # The share of nuclei that hold the stain.
    swelling: float = 1.05  # How much larger those are.
    stain: float = 1.0
    counterstain: float = 0.45
    unevenness: float = 0.3  # The spread of the logarithm of the dye from nucleus to nucleus.
    chromatin: float = 0.25  # The same within a nucleus.
    cytoplasm: float = 0.2  # Its counterstain, over a nucleus's.
    haze: float = 0.02  # The stain that leaks into it, over a nucleus's.
    glow: float = 0.1  # The share of the stain that has diffused past the edge of its nucleus.
    debris: float = 0.05  # Specks for each square diameter.
    holes: float = -1.6  # Glass shows in half the section at 0, hardly at -2.


@dataclass(frozen=True)
class Section:
    """The truth behind an image. `positive` is indexed by the labels of `nuclei`."""

    nuclei: IntArray
    positive: BoolArray
    stain: FloatArray
    counterstain: FloatArray


def section(shape: Shape, tissue: Tissue, rng: np.random.Generator) -> Section:
    """Draw a section whose stain lies in nuclei."""
    nests = step(mottle(shape, 1.5 * tissue.diameter, rng) + tissue.nests, 0.5)
    nuclei, depth, positive = _draw_nuclei(nests, tissue, rng)
    stain, counterstain = _dye_nuclei(nuclei, depth, positive, tissue, rng)
    matrix = _matrix(nuclei, nests, tissue, rng)
    diffused = gaussian(stain, tissue.diameter / 9) * (0.3 + matrix)
    stain += tissue.glow * diffused * np.exp(0.6 * mottle(shape, tissue.diameter / 8, rng))
    leak = gaussian(np.minimum(stain, tissue.stain), 0.35 * tissue.diameter)
    patches = step(mottle(shape, tissue.diameter, rng), 1.0)
    stain += tissue.haze * matrix * (3 * leak + 0.6 * tissue.stain * patches)
    counterstain += tissue.cytoplasm * tissue.counterstain * matrix
    _scatter_debris(stain, counterstain, tissue, rng)
    return Section(nuclei, positive, stain, counterstain)


def _place(
    nests: FloatArray, tissue: Tissue, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Throw nuclei at the section, mostly at its nests; return centres, radii and classes."""
    count = int(tissue.crowding * nests.size / tissue.diameter**2) + 1
    centres = rng.uniform(0, nests.shape, (count, 2))
    pixels = tuple(centres.astype(int).T)
    # Positive nuclei come in clusters, as dividing cells do.
    tendency = mottle(nests.shape, tissue.diameter, rng)[pixels] + rng.normal(size=count)
    positive = tendency.argsort().argsort() < tissue.positive * count
    radii = tissue.diameter / 2 * np.exp(tissue.variety * rng.normal(size=count).clip(-2.2, 2.2))
    radii[positive] *= tissue.swelling
    kept: list[int] = []
    for index in np.flatnonzero(rng.random(count) < 0.08 + nests[pixels]):
        apart = np.hypot(*(centres[kept] - centres[index]).T)
        if (apart > tissue.spacing * (radii[kept] + radii[index])).all():
            kept.append(int(index))
    return centres[kept], radii[kept], positive[kept]


def _draw_nuclei(
    nests: FloatArray, tissue: Tissue, rng: np.random.Generator
) -> tuple[IntArray, FloatArray, BoolArray]:
    """Return labels, each pixel's depth in its nucleus (from 0 to 1), and the classes."""
    centres, radii, positive = _place(nests, tissue, rng)
    nuclei, depth = np.zeros(nests.shape, np.int32), np.zeros(nests.shape, np.float32)
    fine, coarse = (mottle(nests.shape, tissue.diameter / parts, rng) for parts in (16, 7))
    rough = tissue.raggedness * (fine + coarse)
    for label, (centre, radius) in enumerate(zip(centres, radii, strict=True), 1):
        elongation = np.exp(tissue.elongation * abs(rng.normal(0.6, 0.8)))
        window, field = blob(
            nests.shape, centre, radius, rng, elongation=elongation, lumpiness=tissue.lumpiness
        )
        inward = 1 - field + rough[window]
        won = inward > depth[window]
        nuclei[window][won], depth[window][won] = label, inward[won]
    return nuclei, depth, np.r_[False, positive]


def _dye_nuclei(
    nuclei: IntArray,
    depth: FloatArray,
    positive: BoolArray,
    tissue: Tissue,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray]:
    """Return the stain and the counterstain of the nuclei, from solid to hollow with nucleoli."""

    def each(values: FloatArray) -> FloatArray:
        return values.astype(np.float32)[nuclei]

    count, size = len(positive), tissue.diameter
    fine, coarse = (mottle(nuclei.shape, size / parts, rng) for parts in (24, 9))
    chromatin = tissue.chromatin * each(rng.uniform(0.4, 1.3, count)) * (0.8 * fine + 0.6 * coarse)
    rim = np.exp(-((depth / 0.22) ** 2)) - 0.5
    nucleoli = step(mottle(nuclei.shape, size / 13, rng) - 1.7, 0.6)
    body = np.exp(
        chromatin
        + each(rng.uniform(-0.6, 1.0, count) + rng.uniform(-0.4, 0.4)) * rim
        + each(rng.uniform(0, 0.9, count)) * nucleoli
    )
    # A nucleus thins towards its edge, sharply or gently.
    body *= np.minimum(depth / each(np.exp(rng.uniform(-3.5, -1.2, count))), 1)
    spread = tissue.unevenness * rng.normal(size=(2, count)).clip(-2, 2)
    stain = tissue.stain * each(positive * np.exp(1.6 * spread[0])) * body * np.exp(0.5 * chromatin)
    hidden = np.where(positive, 0.6, 1)
    return stain, tissue.counterstain * each(hidden * np.exp(spread[1])) * body


def _matrix(
    nuclei: IntArray, nests: FloatArray, tissue: Tissue, rng: np.random.Generator
) -> FloatArray:
    """Return the thickness of what is not nucleus: cytoplasm, fibres, and cracks between them."""
    shape, size = nuclei.shape, tissue.diameter
    away = np.asarray(ndi.distance_transform_edt(nuclei == 0), np.float32) / size
    grain = mottle(shape, size / 18, rng) + mottle(shape, size / 6, rng)
    cells = np.exp(0.22 * grain)
    stroma = 0.7 * np.exp(rng.uniform(0.2, 0.7) * fibres(shape, size / 12, rng) + 0.15 * grain)
    holes = mottle(shape, size * rng.uniform(0.3, 1.2), rng) + 0.1 * grain
    cracks = np.abs(mottle(shape, size / 2.5, rng) + 0.1 * grain) - rng.uniform(-0.1, 0.15)
    solid = step(holes - tissue.holes + 1.5 * np.exp(-4 * away), 0.15) * step(cracks, 0.25)
    thickness: FloatArray = (nests * cells + (1 - nests) * stroma) * solid
    return np.where(nuclei > 0, np.float32(0.7), thickness)


def _scatter_debris(
    stain: FloatArray, counterstain: FloatArray, tissue: Tissue, rng: np.random.Generator
) -> None:
    """Add crumbs and slivers of either dye, smaller or thinner than nuclei."""
    for _ in range(rng.poisson(tissue.debris * stain.size / tissue.diameter**2)):
        radius = tissue.diameter * rng.uniform(0.04, 0.23)
        elongation = np.exp(rng.uniform(0, 2.3))
        centre = rng.uniform(0, stain.shape)
        window, field = blob(stain.shape, centre, radius, rng, elongation=elongation, lumpiness=0.2)
        stained = rng.random() < tissue.positive
        dye, amount = (stain, tissue.stain) if stained else (counterstain, tissue.counterstain)
        dye[window] += amount * rng.uniform(0.3, 1.2) * step(1 - field, 0.5)
