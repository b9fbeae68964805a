"""Values gathered into bins that are fine both in the bulk and in the tails."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Histogram:
    """Bins, none of them empty, in rising order.

    Attributes
    ----------
    slots : (N,) array
        The bin of each value.
    edges : (B - 1,) array
        A value above so many of these lies in that bin.
    """

    slots: IntArray
    edges: FloatArray
    counts: FloatArray
    centres: FloatArray

    def distances(self) -> tuple[FloatArray, FloatArray]:
        """Return the distance between each two bins, and the ordered pairs of values in them."""
        pairs = np.outer(self.counts, self.counts) - np.diag(self.counts)
        return np.abs(self.centres[:, None] - self.centres), pairs

    def mean_distance(self) -> float:
        """Return the mean of |a − b| over all pairs of values."""
        distance, pairs = self.distances()
        return float((distance * pairs).sum() / max(pairs.sum(), 1))


def histogram(values: FloatArray, /, *, bins: int = 256) -> Histogram:
    """Bin values at even steps and at quantiles. Few distinct values each get a bin."""
    values = np.ascontiguousarray(values, np.float32)
    sample = np.sort(values[:: len(values) // 20_000 + 1])
    quantiles = sample[np.linspace(0, len(sample) - 1, bins).astype(int)]
    edges = np.union1d(quantiles, np.linspace(values.min(), values.max(), bins, dtype=np.float32))
    slots = locate(edges, values)
    counts = np.bincount(slots, minlength=len(edges))
    used = np.flatnonzero(counts)
    centres = np.bincount(slots, values)[used] / counts[used]
    kept = (np.cumsum(counts > 0) - 1).astype(np.int32)[slots]
    # Between two bins that lie apart, the edge is halfway.
    between = (edges[used[:-1]] + edges[used[1:] - 1]) / 2
    return Histogram(kept, between, counts[used].astype(float), centres)


@kernel
def locate(edges: FloatArray, values: FloatArray) -> IntArray:
    """Count the edges below each value, as ``numpy.searchsorted`` does, but without branches."""
    slots = np.zeros(len(values), np.int32)
    for i in range(len(values) * (len(edges) > 0)):
        low, size = 0, len(edges)
        while size > 1:
            low += size // 2 * (edges[np.uint64(low + size // 2 - 1)] < values[i])
            size -= size // 2
        slots[i] = low + (edges[np.uint64(low)] < values[i])
    return slots
