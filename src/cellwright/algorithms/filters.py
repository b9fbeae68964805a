"""Gaussian smoothing, in any number of dimensions."""

import math
from collections.abc import Sequence

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import Array, FloatArray


def gaussian(
    image: Array, sigma: float | Sequence[float], /, *, truncate: float = 3.0
) -> FloatArray:
    """Smooth an image as ``scipy.ndimage.gaussian_filter(mode="nearest")`` does.

    Parameters
    ----------
    image : array
    sigma : float or sequence of float
        The width in pixels, for all axes or for each. An axis with 0 is left alone.
    truncate : float
        How many widths the kernel reaches to each side.

    Returns
    -------
    float32 array
    """
    result = np.ascontiguousarray(image, np.float32)
    for axis, width in enumerate(np.broadcast_to(sigma, result.ndim)):
        radius = int(truncate * width + 0.5)
        if not radius:
            continue
        weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / width) ** 2)
        lines = result.reshape(math.prod(result.shape[:axis]), -1)
        stride = math.prod(result.shape[axis + 1 :])
        smooth = _correlate(lines, (weights / weights.sum()).astype(np.float32), stride)
        result = smooth.reshape(result.shape)
    return result


@kernel
def _correlate(lines: FloatArray, weights: FloatArray, stride: int) -> FloatArray:
    """Filter each line, whose neighbours along the filtered axis lie `stride` apart."""
    length, margin = lines.shape[1], len(weights) // 2 * stride
    result = np.zeros_like(lines)
    padded = np.empty(length + 2 * margin, lines.dtype)
    for line in range(len(lines)):
        _pad(lines[line], stride, margin, padded)
        # Short runs stay in the processor's first cache while every weight is added to them.
        for start in range(0, length, 2048):
            run = result[line, start : start + 2048]
            for tap in range(len(weights)):
                _add_scaled(run, padded[start + tap * stride :], weights[tap])
    return result


@kernel
def _pad(line: FloatArray, stride: int, margin: int, padded: FloatArray) -> None:
    middle = padded[margin:]
    for i in range(len(line)):
        middle[i] = line[i]
    for i in range(margin):
        padded[i] = line[i % stride]
        middle[len(line) + i] = line[len(line) - stride + i % stride]


@kernel
def _add_scaled(total: FloatArray, values: FloatArray, weight: float) -> None:
    for i in range(len(total)):
        total[i] += weight * values[i]
