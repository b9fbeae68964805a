"""Edge enhancement by an undecimated cubic B-spline wavelet transform."""

from collections.abc import Sequence

import numpy as np

from cellwright.arrays import Array, FloatArray

_SPLINE = np.array([1, 4, 6, 4, 1], np.float32) / 16


def enhance(image: Array, gains: Sequence[float], /) -> FloatArray:
    """Multiply the detail of each scale, from the finest, by its gain."""
    coarse = result = image.astype(np.float32)
    for scale, gain in enumerate(gains):
        finer, coarse = coarse, _smooth(coarse, 2**scale)
        result = result + np.float32(gain - 1) * (finer - coarse)
    return result


def _smooth(image: FloatArray, gap: int) -> FloatArray:
    """Convolve with the spline, whose taps lie `gap` apart."""
    for _ in range(image.ndim):
        padded = np.pad(image, [(2 * gap, 2 * gap)] + [(0, 0)] * (image.ndim - 1), "symmetric")
        taps = (w * padded[n * gap : n * gap + len(image)] for n, w in enumerate(_SPLINE))
        image = np.moveaxis(sum(taps, np.zeros_like(image)), 0, -1)
    return image
