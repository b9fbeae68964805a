"""Moving images and labels between the camera's grid and a working grid."""

import numpy as np
from PIL import Image

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import ByteArray, FloatArray, IntArray


def resize_rgb(rgb: ByteArray, shape: tuple[int, int], /) -> ByteArray:
    """Resize an 8-bit colour image: by the mean over each new pixel, or smoothly to enlarge."""
    shrinks = shape[0] <= rgb.shape[0]
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BICUBIC
    return np.asarray(Image.fromarray(rgb).resize(shape[::-1], method))


def resize_labels(labels: IntArray, cover: FloatArray, shape: tuple[int, int], /) -> IntArray:
    """Resize labels so that their outlines are smooth, not stepped.

    Parameters
    ----------
    labels : (Y, X) array
        The object that each pixel would belong to.
    cover : (Y, X) array
        How much of each pixel that object covers, from 0 to 1. Outlines follow the level 1/2.
    """
    covered = np.where(labels > 0, cover.clip(0), 0).astype(np.float32)
    return _resize_labels(np.ascontiguousarray(labels, np.int32), covered, *shape)


@kernel
def _resize_labels(labels: IntArray, cover: FloatArray, height: int, width: int) -> IntArray:
    result = np.zeros((height, width), np.int32)
    above, below, down = _neighbours(labels.shape[0], height)
    lefts, rights, across = _neighbours(labels.shape[1], width)
    line = np.empty(labels.shape[1], np.float32)
    for y in range(height):
        upper, lower = above[y], below[y]
        for x in range(len(line)):
            line[x] = cover[upper, x] * (1 - down[y]) + cover[lower, x] * down[y]
        for x in range(width):
            left, right = line[lefts[x]] * (1 - across[x]), line[rights[x]] * across[x]
            if left + right >= 0.5:
                # Of the four old pixels around the new one, the heaviest lends its label.
                column = lefts[x] if left > right else rights[x]
                high = cover[upper, column] * (1 - down[y]) > cover[lower, column] * down[y]
                result[y, x] = labels[upper if high else lower, column]
    return result


@kernel
def _neighbours(old: int, new: int) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the old pixels on both sides of each new one, and how far it is from the first."""
    position = np.maximum((np.arange(new) + 0.5) * old / new - 0.5, 0)
    first = position.astype(np.int64)
    return first, np.minimum(first + 1, old - 1), (position - first).astype(np.float32)
