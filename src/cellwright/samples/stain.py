"""Specimens for `stain`."""

import numpy as np

from cellwright.algorithms.labels import shapes_of
from cellwright.algorithms.tessellation import tessellate
from cellwright.samples import cytoplasm, microscope
from cellwright.samples.brush import paint_strokes
from cellwright.samples.specimen import Specimen
from cellwright.samples.texture import Shape, blob, fibres, mottle, step
from cellwright.samples.tissue import Tissue, section

TUMOUR = Tissue(crowding=1.1, spacing=0.92, counterstain=0.4, stain=0.9)


def ki67(
    seed: int = 0,
    shape: Shape = (600, 800),
    *,
    tissue: Tissue = TUMOUR,
    colours: tuple[tuple[float, ...], ...] = (microscope.DAB, microscope.HAEMATOXYLIN),
    wash: float = 0.0,
) -> Specimen:
    """Simulate a tumour with a nuclear stain; `wash` is the stain that lies over all its tissue."""
    rng = np.random.default_rng(seed)
    truth = section(shape, tissue, rng)
    stain = truth.stain + wash * (truth.counterstain > 1e-3)
    rgb = microscope.photograph([(stain, colours[0]), (truth.counterstain, colours[1])], rng)
    stained = truth.positive[truth.nuclei]
    strokes = paint_strokes(stained, truth.nuclei, tissue.diameter, rng)
    return Specimen("Ki-67", rgb, 0.25, strokes, truth.nuclei, truth.nuclei, stained)


def oil_red_o(seed: int = 0, shape: Shape = (600, 800), *, fat: float = 0.3) -> Specimen:
    """Simulate cultured cells with lipid droplets; `fat` is the most of a cell that they fill."""
    rng, diameter = np.random.default_rng(seed), 26.0
    plan = Tissue(diameter, crowding=0.3, spacing=3.4, nests=3, positive=0, cytoplasm=0, debris=0)
    truth = section(shape, plan, rng)
    spread = np.zeros(shape, np.float32)
    for centre in shapes_of(truth.nuclei).centroids:
        window, field = blob(shape, centre, 2.1 * diameter, rng, elongation=1.8, lumpiness=0.1)
        spread[window] = np.maximum(spread[window], 1 - field)
    cells = tessellate(truth.nuclei) * (spread > 0)
    count = len(truth.positive)
    load = fat * rng.uniform(0.2, 1, count) * (rng.random(count) < 0.75)
    lipid, stained = cytoplasm.droplets(cells * (spread > 0.2), truth.nuclei, load, 4.5, rng)
    grain = np.exp(0.15 * mottle(shape, 1.5, rng) + 0.2 * fibres(shape, 2, rng))
    counterstain = truth.counterstain + 0.09 * step(spread - 0.3, 0.6) ** 0.5 * grain
    dyes = [(0.85 * lipid, microscope.OIL_RED_O), (counterstain, microscope.HAEMATOXYLIN)]
    rgb = microscope.photograph(dyes, rng)
    strokes = paint_strokes(stained, truth.nuclei, diameter, rng)
    return Specimen(
        "Oil Red O", rgb, 0.5, strokes, truth.nuclei, cells, stained, {"location": "around"}
    )
