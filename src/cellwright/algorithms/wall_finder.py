"""Where the walls of cells are, and where there are no cells, by a small network."""

from typing import NamedTuple

from cellwright.algorithms import network
from cellwright.algorithms.grids import contrast_and_level
from cellwright.algorithms.logistic import sigmoid
from cellwright.arrays import FloatArray

GRID_DIAMETER = 24
"""The width, in voxels, of the cells that the network was trained on, give or take a third."""


class Walls(NamedTuple):
    """For each voxel, the probability that it lies on a wall, and that it lies in no cell."""

    wall: FloatArray
    outside: FloatArray


def features(image: FloatArray, /) -> FloatArray:
    """Return the network's inputs, from an image that runs from 0 to about 1."""
    return contrast_and_level(image, GRID_DIAMETER / 3)


def find_walls(weights: network.Weights, image: FloatArray, /, *, threads: int = 1) -> Walls:
    """Judge each voxel of a plane or of an isotropic stack."""
    logits = network.evaluate(weights, features(image), threads=threads)
    return Walls(sigmoid(logits[..., 0]), sigmoid(logits[..., 1]))
