"""Sums over images that hold a histogram of arrival times at each pixel, as (H, Y, X)."""

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.algorithms.threads import spans, spread
from cellwright.arrays import Array, FloatArray, IntArray


def weighted_sums(decays: Array, weights: FloatArray, /, *, threads: int = 1) -> FloatArray:
    """Return (K, Y, X) sums over the bins, for each of (K, H) rows of weights."""
    rows, factors = _by_pixel(decays), np.ascontiguousarray(weights, np.float32)
    sums = np.empty((len(factors), len(rows)), np.float32)
    spread(lambda span: _weigh(rows, factors, sums, *span), spans(len(rows), 1 << 14), threads)
    return sums.reshape(-1, *decays.shape[1:])


def pooled_decays(
    decays: Array, labels: IntArray | None = None, /, *, count: int = 0
) -> FloatArray:
    """Return the summed decay of each label from 0 to `count`; without labels, of all pixels."""
    rows = _by_pixel(decays)
    owners = np.zeros(len(rows), np.int32) if labels is None else labels.astype(np.int32).ravel()
    return _pool(rows, owners, count)


def as_counts(decays: Array) -> Array:
    """Return the same (H, Y, X) values, stored so that the sums here need no copy."""
    return np.moveaxis(_by_pixel(decays).reshape(*decays.shape[1:], -1), -1, 0)


def _by_pixel(decays: Array) -> Array:
    kind = decays.dtype if decays.dtype in (np.uint16, np.uint32) else np.float32
    return np.ascontiguousarray(np.moveaxis(decays, 0, -1), kind).reshape(-1, len(decays))


@kernel
def _weigh(rows: Array, weights: FloatArray, sums: FloatArray, start: int, stop: int) -> None:
    counts = np.empty(rows.shape[1], np.float32)
    for pixel in range(start, stop):
        for h in range(len(counts)):
            counts[h] = rows[pixel, h]
        for k in range(len(weights)):
            total = np.float32(0)
            for h in range(len(counts)):
                total += counts[h] * weights[k, h]
            sums[k, pixel] = total


@kernel
def _pool(rows: Array, owners: IntArray, count: int) -> FloatArray:
    sums = np.zeros((count + 1, rows.shape[1]))
    for pixel in range(len(rows)):
        own = sums[owners[pixel]]
        for h in range(len(own)):
            own[h] += rows[pixel, h]
    return sums
