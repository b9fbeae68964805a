"""Where the walls of cells are, and where there are no cells, by a small network."""

from typing import NamedTuple

import numpy as np

from cellwright.algorithms import network
from cellwright.algorithms.grids import local_mean
from cellwright.algorithms.kernel import kernel
from cellwright.algorithms.logistic import sigmoid
from cellwright.arrays import FloatArray

GRID_DIAMETER = 24
"""The width, in voxels, of the cells that the network was trained on, give or take a third."""


class Walls(NamedTuple):
    """For each voxel, the probability that it lies on a wall, and that it lies in no cell."""

    wall: FloatArray
    outside: FloatArray


def features(image: FloatArray, /) -> FloatArray:
    """Return the network's two inputs, from an image that runs from 0 to about 1.

    The root evens out photon noise. Over its local spread, dim and bright walls look alike.
    """
    root = np.sqrt(image.clip(0, 4))
    detail = root - local_mean(root, GRID_DIAMETER / 3)
    spread = local_mean(np.abs(detail), GRID_DIAMETER / 3)
    return _interleave(root.ravel(), detail.ravel(), spread.ravel()).reshape(*image.shape, 2)


def find_walls(weights: network.Weights, image: FloatArray, /, *, threads: int = 1) -> Walls:
    """Judge each voxel of a plane or of an isotropic stack."""
    logits = network.evaluate(weights, features(image), threads=threads)
    return Walls(sigmoid(logits[..., 0]), sigmoid(logits[..., 1]))


@kernel
def _interleave(root: FloatArray, detail: FloatArray, spread: FloatArray) -> FloatArray:
    both = np.empty(2 * len(root), np.float32)
    for i in range(len(root)):
        both[2 * i], both[2 * i + 1] = detail[i] / (spread[i] + 0.01), 3 * root[i] - 1.5
    return both
