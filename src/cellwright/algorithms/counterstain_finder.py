"""Fluorescent nuclei in a plane or an isotropic stack, by a small network.

For each pixel the network says how near it is to the centre of a nucleus, how much of it is
nucleus, and where that centre lies. Peaks of the first are the nuclei; each pixel joins the one
that it points to.
"""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms import network
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import contrast_and_level, local_mean
from cellwright.algorithms.kernel import kernel
from cellwright.algorithms.labels import keep, totals
from cellwright.algorithms.logistic import sigmoid
from cellwright.algorithms.peaks import local_maxima, values_at
from cellwright.algorithms.threads import as_volume
from cellwright.arrays import BoolArray, FloatArray, IntArray

GRID_DIAMETERS = {2: 18.0, 3: 14.0}
"""Images are resampled so that a typical nucleus is this many pixels across."""

_LEAST_PEAK = 0.4
_LEAST_WIDTH = 0.25  # In diameters.
_FAINTEST = 0.12  # Of the usual contrast; and more, the less sure the network is.
# The log odds that give simulated nuclei their true size. In 3D, a blur's half height lies inside.
_LEAN = {2: 0.0, 3: 0.55}
_FRINGE = 0.05  # Pixels with less cover get no label.


@dataclass(frozen=True, eq=False)
class Sighting:
    """What the network saw in a normalised image.

    Attributes
    ----------
    ways : (..., D) array
        From each pixel to the centre of its nucleus, in pixels.
    labels : array
        The nucleus that each pixel belongs to, as far as `cover` says that it belongs to any.
    certainty : (N,) array
        From 0 to 1, for each nucleus.
    """

    image: FloatArray
    central: FloatArray
    cover: FloatArray
    ways: FloatArray
    labels: IntArray
    certainty: FloatArray


def features(image: FloatArray, /) -> FloatArray:
    """Return the network's inputs, from an image that runs from 0 to about 1."""
    return contrast_and_level(image, 0.7 * GRID_DIAMETERS[image.ndim])


def find(weights: network.Weights, image: FloatArray, /, *, threads: int = 1) -> Sighting:
    """Find the nuclei of a normalised image on the grid."""
    ndim, diameter = image.ndim, GRID_DIAMETERS[image.ndim]
    predicted = network.evaluate(weights, features(image), threads=threads)
    central, cover = (
        gaussian(sigmoid(predicted[..., 0]), 0.8),
        sigmoid(predicted[..., 1] + _LEAN[ndim]),
    )
    ways = predicted[..., 2:] * np.float32(diameter / 2)
    peaks = local_maxima(central, _LEAST_PEAK, radius=2)
    centres = np.pad(peaks, ((0, 0), (3 - ndim, 0)))
    territories = _territories(centres, as_volume(cover).shape, int(0.4 * diameter))
    labels = _follow(ways.reshape(*territories.shape, ndim), as_volume(cover), territories)
    labels = labels.reshape(image.shape)
    certainty = values_at(central, peaks)
    real = _are_nuclei(labels * (cover > 0.5), image, cover, certainty)
    return Sighting(image, central, cover, ways, keep(labels, real), certainty[real])


def _are_nuclei(
    labels: IntArray, image: FloatArray, cover: FloatArray, certainty: FloatArray
) -> BoolArray:
    """Rule out crumbs, and what is far fainter than the rest, such as the blocks of a JPEG."""
    ndim, count, diameter = image.ndim, len(certainty), GRID_DIAMETERS[image.ndim]
    sizes, empty = totals(labels, cover > 0.5, count=count)[1:], 1.01 - cover
    large = sizes >= np.pi / 2 / ndim * (_LEAST_WIDTH * diameter) ** ndim
    ground = local_mean(image * empty, diameter / 2) / local_mean(empty, diameter / 2)
    contrast = (totals(labels, image - ground, count=count)[1:] / sizes.clip(1)).clip(1e-6)
    if not large.any() or max(image.shape) < diameter / 2:
        return np.zeros(count, bool)
    weights = large * certainty**2 * np.sqrt(contrast)
    usual = np.quantile(contrast, 0.5, weights=weights, method="inverted_cdf")
    return np.asarray(large & (contrast * certainty**2 > _FAINTEST * usual))


@kernel
def _territories(centres: IntArray, shape: tuple[int, int, int], reach: int) -> IntArray:
    """Label each voxel by the nearest centre within `reach`."""
    labels, nearest = np.zeros(shape, np.int32), np.full(shape, reach**2 + 1, np.int16)
    for index, (k, j, i) in enumerate(centres):
        for z in range(max(k - reach, 0), min(k + reach + 1, shape[0])):
            for y in range(max(j - reach, 0), min(j + reach + 1, shape[1])):
                for x in range(max(i - reach, 0), min(i + reach + 1, shape[2])):
                    squared = (z - k) ** 2 + (y - j) ** 2 + (x - i) ** 2
                    if squared < nearest[z, y, x]:
                        nearest[z, y, x], labels[z, y, x] = squared, index + 1
    return labels


@kernel
def _follow(ways: FloatArray, cover: FloatArray, territories: IntArray) -> IntArray:
    """Give each voxel the label that lies where it points; failing that, it points again."""
    depth, height, width = cover.shape
    labels = np.zeros_like(territories)
    for z, y, x in zip(*np.nonzero(cover > _FRINGE)):  # noqa: B905  numba has no strict.
        k, j, i = z, y, x
        for _ in range(3):
            way = ways[k, j, i]
            k = min(max(int(k + 0.5 + way[0]), 0), depth - 1)  # A plane has nowhere to go.
            j = min(max(int(j + 0.5 + way[-2]), 0), height - 1)
            i = min(max(int(i + 0.5 + way[-1]), 0), width - 1)
            labels[z, y, x] = territories[k, j, i]
            if labels[z, y, x] or cover[k, j, i] < 0.5:
                break
    return labels
