"""Nuclei in bright-field images of any two dyes, by a network trained on simulated tissue.

For each pixel the network says how near it is to the centre of a nucleus, whether it lies in one,
and which way that centre is. Peaks of the first are the nuclei; each pixel joins the one that it
points to. That parts touching nuclei by their shape, even where both are black.
"""

import numpy as np

from cellwright.algorithms import network
from cellwright.algorithms.dyes import Dyes
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.kernel import kernel
from cellwright.algorithms.labels import keep, shapes_of
from cellwright.algorithms.peaks import local_maxima
from cellwright.algorithms.tessellation import tessellate
from cellwright.arrays import FloatArray, IntArray

GRID_DIAMETER = 12.0
"""Images are resampled so that a typical nucleus is this many pixels across."""

_LEAST_PEAK = 0.35
_LEAST_AREA = 0.22 * np.pi / 4 * GRID_DIAMETER**2


def features(density: FloatArray, dyes: Dyes, /) -> FloatArray:
    """Describe (Y, X, 3) optical densities in a way that does not depend on the dyes' colours.

    The channels are darkness in units of a counterstained nucleus, hue from counterstain (-1)
    to stain (+1), and plain darkness, which keeps the gaps between black nuclei.
    """
    stain, counterstain = dyes.directions
    both, between = (stain + counterstain) / 2, (stain - counterstain) / 2
    # The floor keeps two dyes of nearly one colour from turning noise into hue.
    axes = np.array([both / (both @ both), between / max(between @ between, 0.01)], np.float32)
    darkness, lean = (axes @ density.reshape(-1, 3).T).reshape(2, *density.shape[:2])
    hue = (lean / (0.5 * dyes.depth + np.abs(darkness))).clip(-2, 2)
    return np.dstack([np.arcsinh(2 * darkness / dyes.depth) / 2, hue, np.tanh(darkness / 2)])


def find(
    density: FloatArray, dyes: Dyes, weights: network.Weights, /, *, threads: int = 1
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Find the nuclei in optical densities on the working grid.

    Returns
    -------
    labels : (Y, X) array
        The nucleus that each pixel belongs to, as far as `cover` says that it belongs to any.
    cover : (Y, X) array
        The share of each pixel that is nucleus.
    certainty : (N,) array
        From 0 to 1, for each nucleus.
    """
    predicted = network.evaluate(weights, features(density, dyes), threads=threads)
    centre, cover = ((1 + np.tanh(predicted[..., channel] / 2)) / 2 for channel in (0, 1))
    relief, peaks = gaussian(centre, 1.0), np.zeros(centre.shape, np.int32)
    tops = tuple(local_maxima(relief, _LEAST_PEAK, radius=2).T)
    certainty = relief[tops]
    peaks[tops] = np.arange(1, len(certainty) + 1)
    cores = _follow(predicted, cover, tessellate(peaks, reach=0.25 * GRID_DIAMETER))
    # Pixels that point nowhere in particular, as at a seam, join the nearest that do.
    labels = tessellate(cores, reach=0.3 * GRID_DIAMETER)
    areas = shapes_of(labels * (cover > 0.5)).areas
    large = np.pad(areas, (0, len(certainty) - len(areas))) >= _LEAST_AREA
    return keep(labels, large), cover, certainty[large]


@kernel
def _follow(predicted: FloatArray, cover: FloatArray, centres: IntArray) -> IntArray:
    """Give each pixel in a nucleus the label that lies where it points."""
    height, width = cover.shape
    labels = np.zeros((height, width), np.int32)
    for row in range(height):
        for column in range(width):
            if cover[row, column] > 0.5:
                y = int(row + 0.5 + GRID_DIAMETER / 2 * predicted[row, column, 2])
                x = int(column + 0.5 + GRID_DIAMETER / 2 * predicted[row, column, 3])
                labels[row, column] = centres[min(max(y, 0), height - 1), min(max(x, 0), width - 1)]
    return labels
