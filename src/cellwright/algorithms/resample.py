"""Moving images and labels between the camera's grid and a working grid."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from cellwright.algorithms.kernel import Scalar, inline, kernel
from cellwright.algorithms.threads import as_volume, spread
from cellwright.arrays import ByteArray, FloatArray, IntArray


def resize_rgb(rgb: ByteArray, shape: tuple[int, int], /) -> ByteArray:
    """Resize an 8-bit colour image: by the mean over each new pixel, or smoothly to enlarge."""
    shrinks = shape[0] <= rgb.shape[0]
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BICUBIC
    return np.asarray(Image.fromarray(rgb).resize(shape[::-1], method))


def resize_labels(
    labels: IntArray, cover: FloatArray, shape: Sequence[int], /, *, threads: int = 1
) -> IntArray:
    """Resize labels so that their outlines are smooth, not stepped.

    Parameters
    ----------
    labels : ([Z,] Y, X) array
        The object that each pixel would belong to.
    cover : ([Z,] Y, X) array
        How much of each pixel that object covers, from 0 to 1. Outlines follow the level 1/2.
    """
    volume, covered = as_volume(labels, np.int32), as_volume(cover, np.float32)
    result = as_volume(np.zeros(shape, np.int32))
    lower, upper, rise = _neighbours(len(volume), len(result))

    def fill(z: int) -> None:
        below, above = covered[lower[z]] * (1 - rise[z]), covered[upper[z]] * rise[z]
        first, second = volume[lower[z]], volume[upper[z]]
        plane = np.where((second == 0) | ((first > 0) & (below >= above)), first, second)
        _resize_labels(plane, below + above, result[z])

    spread(fill, range(len(result)), threads)
    return result.reshape(shape)


@kernel
def _resize_labels(labels: IntArray, cover: FloatArray, result: IntArray) -> None:
    above, below, down = _neighbours(labels.shape[0], result.shape[0])
    lefts, rights, across = _neighbours(labels.shape[1], result.shape[1])
    line = np.empty(labels.shape[1], np.float32)
    for y in range(result.shape[0]):
        upper, lower = labels[above[y]], labels[below[y]]
        for x in range(len(line)):
            line[x] = cover[above[y], x] * (1 - down[y]) + cover[below[y], x] * down[y]
        for x in range(result.shape[1]):
            a, b = np.uint64(lefts[x]), np.uint64(rights[x])
            if line[a] * (1 - across[x]) + line[b] * across[x] >= 0.5:
                corners = upper[a], upper[b], lower[a], lower[b]
                result[y, x] = label = max(corners)
                for corner in corners:
                    if corner and corner != label:
                        place = above[y] + down[y], lefts[x] + across[x]
                        result[y, x] = _heavier(labels, place, result[y, x], corner)


@inline
def _heavier(labels: IntArray, place: tuple[float, float], first: Scalar, second: Scalar) -> Scalar:
    """Return that of two labels which has more of the old pixels around a place."""
    (row, column), lead = place, 0.0
    for y in range(max(int(row) - 1, 0), min(int(row) + 3, labels.shape[0])):
        for x in range(max(int(column) - 1, 0), min(int(column) + 3, labels.shape[1])):
            weight = max(4 - (y - row) ** 2 - (x - column) ** 2, 0) ** 2
            lead += weight * (int(labels[y, x] == first) - int(labels[y, x] == second))
    return first if lead >= 0 else second


@kernel
def _neighbours(old: int, new: int) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the old pixels on both sides of each new one, and how far it is from the first."""
    position = np.maximum((np.arange(new) + 0.5) * old / new - 0.5, 0)
    first = position.astype(np.int64)
    return first, np.minimum(first + 1, old - 1), (position - first).astype(np.float32)
