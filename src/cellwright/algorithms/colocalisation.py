"""Coefficients of colocalisation. Pixels lie along the last axis; other axes are kept."""

import numpy as np

from cellwright.arrays import FloatArray


def overlap_coefficient(channels: FloatArray, /) -> FloatArray:
    """Return Manders' overlap coefficient of (C, ..., P) background-subtracted intensities.

    It is 1 for proportional channels, 0 for disjoint ones, and NaN if one is empty.

    Examples
    --------
    >>> round(float(overlap_coefficient(np.array([[1.0, 2, 3], [3, 2, 1]]))), 3)
    0.714
    """
    scaled = _ratio(channels, channels.max(axis=-1, keepdims=True))
    # With 2-norms, three identical channels would score below 1 and depend on the box's size.
    norms = (scaled ** len(scaled)).sum(axis=-1) ** (1 / len(scaled))
    return np.minimum(_ratio(scaled.prod(axis=0).sum(axis=-1), norms.prod(axis=0)), 1)


def manders(first: FloatArray, second: FloatArray, threshold: float | None = None) -> FloatArray:
    """Return the share of the first channel's light that lies where the second has any.

    With a `threshold`, the second must reach that. It is M1; with the channels swapped, M2.
    """
    present = second > 0 if threshold is None else second >= threshold
    return _ratio((first * present).sum(axis=-1), first.sum(axis=-1))


def pearson(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return Pearson's r; NaN if a channel is flat."""
    a, b = (each - each.mean(axis=-1, keepdims=True) for each in (first, second))
    return _ratio(np.vecdot(a, b), np.sqrt(np.vecdot(a, a)) * np.sqrt(np.vecdot(b, b)))


def _ratio(above: FloatArray, below: FloatArray) -> FloatArray:
    return np.asarray(above / np.where(below > 0, below, np.nan))
