"""Simulated stains that lie around the nucleus: droplets, a fill, a membrane."""

import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.samples.texture import blob, mottle, step


def droplets(
    cells: IntArray,
    nuclei: IntArray,
    load: FloatArray,
    radius: float,
    rng: np.random.Generator,
) -> tuple[FloatArray, BoolArray]:
    """Scatter droplets in cytoplasm; return their thickness, about 1, and the pixels they cover.

    `load` holds, for each label of `cells`, roughly the share of its cytoplasm to fill.
    """
    thickness, covered = np.zeros(cells.shape, np.float32), np.zeros(cells.shape, bool)
    chance = (load[cells] * (cells > 0) * (nuclei == 0)) / (np.pi * radius**2)
    for centre in np.argwhere(rng.random(cells.shape) < 3 * chance):
        size = radius * np.exp(0.3 * np.clip(rng.normal(), -1.5, 2))
        window, field = blob(cells.shape, centre + rng.uniform(-0.5, 0.5, 2), size, rng)
        inside = field < 1
        free = (cells[window] == cells[tuple(centre)]) & (nuclei[window] == 0)
        if free[inside].all() and not covered[window][field < 0.85].any():
            bulge = 0.7 + 0.4 * np.sqrt(1 - np.minimum(field, 1) ** 2)
            drop = step((1 - field) * size, 1.0) * bulge * rng.uniform(0.8, 1.2)
            thickness[window] = np.maximum(thickness[window], drop)
            covered[window] |= inside
    return thickness, covered


def fill(
    cells: IntArray, nuclei: IntArray, load: FloatArray, grain: float, rng: np.random.Generator
) -> FloatArray:
    """Fill each cell's cytoplasm to its `load`; a little lies over the nucleus too."""
    amount = load[cells] * (cells > 0) * np.where(nuclei > 0, rng.uniform(0, 0.5), 1)
    grainy: FloatArray = np.exp(rng.uniform(0.1, 0.5) * mottle(cells.shape, grain, rng))
    return gaussian(amount, grain) * grainy


def membrane(
    cells: IntArray, load: FloatArray, width: float, rng: np.random.Generator
) -> FloatArray:
    """Outline each cell to its `load`."""
    edge = (cells != np.roll(cells, 1, axis=0)) | (cells != np.roll(cells, 1, axis=1))
    line = gaussian(edge * load[cells], width) * np.float32(2.5 * width)
    broken: FloatArray = np.exp(0.4 * mottle(cells.shape, 3 * width, rng))
    return line * broken
