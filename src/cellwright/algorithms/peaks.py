"""Local maxima, in 2D and 3D, and where exactly they lie."""

import numpy as np

from cellwright.algorithms.kernel import Scalar, kernel
from cellwright.algorithms.threads import as_volume
from cellwright.arrays import Array, FloatArray, IntArray


def local_maxima(relief: FloatArray, least: float, /, *, radius: int = 1) -> IntArray:
    """Return the (N, D) pixels above `least` that are highest within `radius`, in reading order.

    Of equal ones, the first is taken.

    Examples
    --------
    >>> local_maxima(np.array([[0.0, 3, 3, 0, 1, 0, 2]]), 1.5).tolist()
    [[0, 1], [0, 6]]
    """
    volume = as_volume(relief, np.float32)
    return np.column_stack(
        np.unravel_index(_maxima(volume, np.float32(least), radius), relief.shape)
    )


def values_at(image: Array, pixels: IntArray, /) -> Array:
    """Return an image's values at (..., D) pixels. Beyond its edge, the edge goes on."""
    here = np.zeros((1, image.ndim), int)
    return values_around(image, pixels.reshape(-1, image.ndim), here).reshape(pixels.shape[:-1])


def values_around(image: Array, pixels: IntArray, offsets: IntArray, /) -> Array:
    """Return the (N, K) values at (K, D) offsets from (N, D) pixels.

    Examples
    --------
    >>> values_around(np.array([[1, 2, 3]]), np.array([[0, 2]]), np.array([[0, -1], [4, 1]]))
    array([[2, 3]])
    """
    given = (np.ascontiguousarray(each, np.int64) for each in (image.shape, pixels, offsets))
    return image.take(_flat_indices(*given))


def summits(relief: FloatArray, pixels: IntArray, /) -> FloatArray:
    """Move maxima to the top of a parabola through their neighbours along each axis."""
    steps, top = np.eye(relief.ndim, dtype=int), values_at(relief, pixels)[:, None]
    before, after = (values_at(relief, pixels[:, None] + way * steps) for way in (-1, 1))
    shifts = 0.5 * (before - after) / np.minimum(before - 2 * top + after, -1e-30)
    places: FloatArray = np.clip(pixels + shifts.clip(-0.5, 0.5), 0, np.subtract(relief.shape, 1))
    return places


@kernel
def _flat_indices(shape: IntArray, pixels: IntArray, offsets: IntArray) -> IntArray:
    indices = np.zeros((len(pixels), len(offsets)), np.int64)
    for n in range(len(pixels)):
        for axis, size in enumerate(shape):
            for k in range(len(offsets)):
                place = min(max(pixels[n, axis] + offsets[k, axis], 0), size - 1)
                indices[n, k] = indices[n, k] * size + place
    return indices


@kernel
def _maxima(relief: FloatArray, least: Scalar, radius: int) -> IntArray:
    depth, height, width = relief.shape
    found = []
    for z in range(depth):
        for y in range(height):
            row = relief[z, y]
            for x in range(width):
                if row[x] > least and _is_highest(relief, z, y, x, radius):
                    found.append((z * height + y) * width + x)
    return np.array(found, np.int64)


@kernel
def _is_highest(relief: FloatArray, z: int, y: int, x: int, radius: int) -> bool:
    top, (depth, height, width) = relief[z, y, x], relief.shape
    for k in range(max(z - radius, 0), min(z + radius + 1, depth)):
        for j in range(max(y - radius, 0), min(y + radius + 1, height)):
            for i in range(max(x - radius, 0), min(x + radius + 1, width)):
                if relief[k, j, i] > top or (relief[k, j, i] == top and (k, j, i) < (z, y, x)):
                    return False
    return True
