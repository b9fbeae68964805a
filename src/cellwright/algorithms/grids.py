"""Grey images on a coarser or a finer grid, in 2D and 3D."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.kernel import Scalar, kernel
from cellwright.algorithms.threads import spans, spread
from cellwright.arrays import Array, FloatArray, IntArray


def resize(image: Array, shape: Sequence[int], /, *, threads: int = 1) -> FloatArray:
    """Resample linearly, with a tent as wide as the larger of the old and the new pixel.

    Examples
    --------
    >>> resize(np.array([[0, 4]]), (1, 4)).tolist()
    [[0.0, 1.0, 3.0, 4.0]]
    """
    result = np.ascontiguousarray(image, None if image.dtype in _AS_THEY_ARE else np.float32)
    # The last axis is the slow one to resample, so it is done while the image is smallest.
    shrinking = [axis for axis, size in enumerate(shape) if size < image.shape[axis]]
    growing = [axis for axis, size in enumerate(shape) if size > image.shape[axis]]
    for axis in shrinking + growing[::-1]:
        old = result.reshape(math.prod(result.shape[:axis]), result.shape[axis], -1)
        new = np.empty((len(old), shape[axis], old.shape[2]), np.float32)
        blend = partial(_blend, old, *_tents(old.shape[1], shape[axis]), new)
        spread(blend, spans(len(old) * shape[axis], (1 << 19) // old.shape[2]), threads)
        result = new.reshape(*result.shape[:axis], shape[axis], *result.shape[axis + 1 :])
    return result.astype(np.float32, copy=False)


_AS_THEY_ARE = (np.uint8, np.uint16)


def nearest(old: int, new: int) -> IntArray:
    """Return the old pixel in which the centre of each new one lies."""
    return ((np.arange(new) + 0.5) * old / new).astype(np.intp)


def resize_nearest(labels: Array, shape: Sequence[int], /) -> Array:
    """Resample without mixing values."""
    for axis in reversed(range(labels.ndim)):
        labels = labels.take(nearest(labels.shape[axis], shape[axis]), axis)
    return labels


def levels(image: FloatArray, /) -> tuple[Scalar, Scalar]:
    """Return an image's black, and the level of its bright parts, whatever share they cover."""
    sample = image.ravel()[:: image.size // 100_000 | 1]
    black = np.quantile(sample, 0.005)
    # Weighted by the squared excess over the median, empty space and hot pixels both count little.
    ordered = np.sort(sample)[: len(sample) - len(sample) // 5000]
    energy = np.cumsum((ordered - np.median(ordered)).clip(0) ** 2, dtype=float)
    white = ordered[np.searchsorted(energy, 0.7 * energy[-1])] if energy[-1] else sample.max()
    return black, white


def normalise(image: FloatArray, ends: tuple[Scalar, Scalar] | None = None, /) -> FloatArray:
    """Map black to 0 and white to 1. Unless given, they are the image's own `levels`."""
    black, white = ends or levels(image)
    if white - black <= 1e-5 * abs(white):  # Only the rounding of a blank image.
        return np.zeros_like(image)
    scaled: FloatArray = ((image - black) / np.float32(white - black)).clip(0)
    return scaled


def contrast_and_level(image: FloatArray, width: float, /) -> FloatArray:
    """Describe a normalised image to a network, in two channels.

    The root evens out photon noise. Over its local spread, dim and bright things look alike.
    """
    root = np.sqrt(image.clip(0, 4))
    detail = root - local_mean(root, width)
    scatter = local_mean(np.abs(detail), width)
    return _interleave(root.ravel(), detail.ravel(), scatter.ravel()).reshape(*image.shape, 2)


def local_mean(image: FloatArray, sigma: float, /) -> FloatArray:
    """Smooth widely. It is done on a coarse grid, so the width costs nothing."""
    step = max(sigma / 1.5, 1)
    coarse = resize(image, [math.ceil(size / step) for size in image.shape])
    return resize(gaussian(coarse, 0.92 * sigma / step), image.shape)


def _tents(old: int, new: int) -> tuple[IntArray, FloatArray]:
    """Return, for each new pixel, the first old one that it draws on and the weights from there."""
    reach = max(old / new, 1)
    centres, taps = (np.arange(new) + 0.5) * old / new - 0.5, min(math.ceil(2 * reach), old)
    first = np.clip(np.floor(centres - reach).astype(np.intp) + 1, 0, old - taps)
    weights = (1 - np.abs(first[:, None] + np.arange(taps) - centres[:, None]) / reach).clip(0)
    return first, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _blend(
    old: Array, first: IntArray, weights: FloatArray, new: FloatArray, rows: tuple[int, int]
) -> None:
    block, index = divmod(rows[0], new.shape[1])
    for _ in range(*rows):
        start, i, b = np.uint64(first[index]), np.uint64(index), np.uint64(block)
        if new.shape[2] == 1:
            total = np.float32(0)
            for tap in range(np.uint64(weights.shape[1])):
                total += weights[i, tap] * np.float32(old[b, start + tap, 0])
            new[b, i, 0] = total
        else:
            for x in range(new.shape[2]):
                new[b, i, x] = 0
            for tap in range(np.uint64(weights.shape[1])):
                weight = weights[i, tap]
                for x in range(new.shape[2]):
                    new[b, i, x] += weight * np.float32(old[b, start + tap, x])
        block, index = (block, index + 1) if index + 1 < new.shape[1] else (block + 1, 0)


@kernel
def _interleave(root: FloatArray, detail: FloatArray, scatter: FloatArray) -> FloatArray:
    both = np.empty(2 * len(root), np.float32)
    for i in range(len(root)):
        both[2 * i], both[2 * i + 1] = detail[i] / (scatter[i] + 0.01), 3 * root[i] - 1.5
    return both
