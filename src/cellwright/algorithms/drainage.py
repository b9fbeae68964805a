"""Watersheds without a queue: every voxel drains to its lowest neighbour."""

import numpy as np

from cellwright.algorithms.kernel import Scalar, kernel
from cellwright.algorithms.threads import as_volume, slabs, spans, spread
from cellwright.arrays import ByteArray, FloatArray, IntArray


def basins(heights: FloatArray, /, *, seeds: IntArray | None = None, threads: int = 1) -> IntArray:
    """Label each voxel by where it ends up if it always steps to its lowest neighbour.

    Parameters
    ----------
    heights : (Y, X) or (Z, Y, X) array
        Level ground drains towards the start of the array.
    seeds : label image, optional
        A path stops at a seed and takes its label; one that meets none gets 0. Without seeds,
        each minimum is one, numbered from 1.

    Examples
    --------
    >>> basins(np.array([[1.0, 2, 5, 3, 0]])).tolist()
    [[1, 1, 1, 2, 2]]
    """
    volume = as_volume(heights, np.float32)
    ways = np.empty(volume.shape, np.uint8)
    spread(lambda slab: _find_ways(volume, ways, *slab), slabs(volume.shape), threads)
    if seeds is None:
        labels, minima = np.zeros(heights.size, np.int32), np.flatnonzero(ways == 0)
        labels[minima] = np.arange(1, len(minima) + 1)
    else:
        labels = seeds.astype(np.int32, "C").ravel()
    row, plane = volume.shape[2], volume[0].size
    steps = np.array([0, -plane, -row, -1, 1, row, plane])
    # Two threads may walk one path, but then they write the same label.
    parts = spans(labels.size, 1 << 19)
    spread(lambda part: _follow(ways.ravel(), steps, labels, *part), parts, threads)
    return labels.reshape(heights.shape)


@kernel
def _find_ways(heights: FloatArray, ways: ByteArray, start: int, stop: int) -> None:
    """Note each voxel's lowest neighbour, from 1 to 6 in the order of memory, or 0 for none."""
    depth, height, width = heights.shape
    line = np.full(width + 2, np.inf, np.float32)
    beyond, left, own, right = line[2:].copy(), line[:-2], line[1:-1], line[2:]
    for z in range(start, stop):
        for y in range(height):
            row, found = heights[z, y], ways[z, y]
            for x in range(width):
                own[x] = row[x]
            below = heights[z - 1, y] if z else beyond
            above = heights[z + 1, y] if z + 1 < depth else beyond
            back = heights[z, y - 1] if y else beyond
            front = heights[z, y + 1] if y + 1 < height else beyond
            for x in range(width):
                level = (below[x], back[x], left[x], row[x], right[x], front[x], above[x])
                lowest, way = _lower(np.float32(np.inf), 0, level[0], 1)
                lowest, way = _lower(lowest, way, level[1], 2)
                lowest, way = _lower(lowest, way, level[2], 3)
                lowest, way = _lower(lowest, way, level[3], 0)
                lowest, way = _lower(lowest, way, level[4], 4)
                lowest, way = _lower(lowest, way, level[5], 5)
                lowest, way = _lower(lowest, way, level[6], 6)
                found[x] = way if row[x] < np.inf else 0


@kernel
def _lower(lowest: Scalar, way: int, level: Scalar, other_way: int) -> tuple[Scalar, int]:
    return (level if level < lowest else lowest), (other_way if level < lowest else way)


@kernel
def _follow(ways: ByteArray, steps: IntArray, labels: IntArray, start: int, stop: int) -> None:
    for first in range(start, stop):
        end = first
        while not labels[np.uint64(end)] and ways[np.uint64(end)]:
            end += steps[ways[np.uint64(end)]]
        voxel, label = first, labels[np.uint64(end)]
        while voxel != end:
            labels[np.uint64(voxel)] = label
            voxel += steps[ways[np.uint64(voxel)]]
