"""How much two partitions of the same pixels have in common."""

from typing import NamedTuple

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.algorithms.overlap import overlaps
from cellwright.arrays import Array, IntArray


class Shared(NamedTuple):
    """Normalised mutual information, at most 1; and variation of information, in bits."""

    nmi: float
    vi: float


def shared_information(first: IntArray, second: IntArray, /) -> Shared:
    """Compare two label images, where either is not 0. Two partitions of one class each are equal.

    Examples
    --------
    >>> shared_information(np.array([1, 1, 2, 2]), np.array([1, 2, 1, 2]))
    Shared(nmi=0.0, vi=2.0)
    """
    ours: Array
    theirs: Array
    if first.dtype == second.dtype == np.uint8:  # Classes are speckled, so runs do not help.
        table = _table(first.ravel(), second.ravel())
        ours, theirs = np.nonzero(table)
        counts: Array = table[ours, theirs]
    else:
        ours, theirs, counts = overlaps(first, second)
    counts = counts * ((ours > 0) | (theirs > 0))
    apart = sum(_entropy(np.bincount(labels, counts)) for labels in (ours, theirs))
    variation = max(2 * _entropy(counts) - apart, 0.0)
    return Shared(1 - variation / apart if apart else 1.0, variation)


def _entropy(counts: Array) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())


@kernel
def _table(first: IntArray, second: IntArray) -> IntArray:
    table = np.zeros((int(first.max()) + 1, int(second.max()) + 1), np.int64)
    for i in range(len(first)):
        table[first[i], second[i]] += 1
    return table
