"""Spectral clustering of values (Ng, Jordan and Weiss, 2002), on their histogram."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.histogram import Histogram
from cellwright.arrays import FloatArray, IntArray

_MOST_VECTORS = 40


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The leading eigenvalues, falling, and the eigenvectors' values in each bin, as columns."""

    values: FloatArray
    vectors: FloatArray
    counts: FloatArray

    def cluster(self, alpha: float, classes: int | None = None) -> IntArray:
        """Return each bin's class, from the eigenvectors whose eigenvalue is at least `alpha`."""
        count = min(classes or max(int((self.values >= alpha).sum()), 1), len(self.values))
        rows = self.vectors[:, :count]
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300)
        return _k_means(rows, self.counts, count)


def spectrum_of(bins: Histogram, scale: float | None = None) -> Spectrum:
    """Decompose the normalised affinity of all values. The scale is the mean distance by default.

    Values in one bin have the same row, so the matrix of N values shrinks to one of B bins.
    """
    distance = bins.distances()[0]
    affinity = np.exp(-0.5 * (distance / (scale or bins.mean_distance() or 1)) ** 2)
    degrees = (affinity @ bins.counts - 1).clip(1e-12)  # No value is its own neighbour.
    between = affinity * np.sqrt(np.outer(bins.counts, bins.counts)) - np.eye(len(degrees))
    values, vectors = np.linalg.eigh(between / np.sqrt(np.outer(degrees, degrees)))
    leading = slice(None, -_MOST_VECTORS - 1, -1)
    return Spectrum(values[leading], vectors[:, leading], bins.counts)


def _k_means(rows: FloatArray, weights: FloatArray, count: int) -> IntArray:
    """Run Lloyd's algorithm from even quantiles and from rows at right angles; keep the better."""
    quantiles = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count * weights.sum())
    apart = [int(weights.argmax())]
    while len(apart) < count:
        apart.append(int((rows @ rows[apart].T).max(axis=1).argmin()))
    results = []
    for start in (quantiles, np.array(apart)):
        centres, labels = rows[start], np.full(len(rows), -1)
        for _ in range(100):
            squares = (centres**2).sum(axis=1) - 2 * rows @ centres.T
            labels, before = squares.argmin(axis=1), labels
            if (labels == before).all():
                break
            members = (labels == np.unique(labels)[:, None]) * weights
            centres = members @ rows / members.sum(axis=1, keepdims=True)
        results.append((float(weights @ squares.min(axis=1)), labels))
    return min(results, key=lambda result: result[0])[1]
