"""The Potts model of Hu et al. (2014) on a complete graph of values.

With W = |a − b| and a background level B, each pair in one class adds W − B to the energy H where
that is negative, and gamma times it where it is not.
"""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.histogram import Histogram
from cellwright.algorithms.kernel import inline, kernel
from cellwright.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Intervals:
    """The energy of each run of bins, from [start, stop], as attraction plus gamma x repulsion."""

    attraction: FloatArray
    repulsion: FloatArray

    def solve(self, gamma: float, most: int | None = None) -> tuple[IntArray, float]:
        """Return each bin's class in the best split into at `most` so many intervals, and its H."""
        return _best_split(self.attraction, self.repulsion, gamma, most or 0)


def intervals_of(bins: Histogram, background: float | None = None) -> Intervals:
    """Prepare the exact solver for any gamma. The background is the mean W unless given."""
    distance, pairs = bins.distances()
    excess = pairs * (distance - (background or bins.mean_distance())) / 2

    def within(terms: FloatArray) -> FloatArray:
        sums = np.pad(terms.cumsum(axis=0).cumsum(axis=1), (1, 0))
        return np.asarray(sums.diagonal()[:, None] + sums.diagonal() - 2 * sums)

    return Intervals(within(excess.clip(None, 0)), within(excess.clip(0)))


def move_nodes(
    values: FloatArray,
    gamma: float,
    background: float,
    rng: np.random.Generator,
    *,
    classes: int | None = None,
    trials: int = 1,
) -> tuple[IntArray, float]:
    """Move single values to their best class until none moves; return the best of some trials.

    The start is a class for each value or, with `classes`, so many random ones.
    """
    values, results = np.asarray(values, float), []
    for _ in range(trials):
        labels = rng.integers(classes, size=len(values)) if classes else np.arange(len(values))
        room = classes or len(values)
        while _pass(values, labels, rng.permutation(len(values)), room, gamma, background):
            pass
        results.append((labels, hamiltonian(values, labels, gamma, background)))
    return min(results, key=lambda result: result[1])


@kernel
def hamiltonian(values: FloatArray, labels: IntArray, gamma: float, background: float) -> float:
    """Return H, pair by pair."""
    total = 0.0
    for i in range(len(values)):
        for j in range(i):
            total += (labels[i] == labels[j]) * _bond(values[i], values[j], gamma, background)
    return total


@kernel
def join_best(
    newcomers: FloatArray, values: FloatArray, labels: IntArray, gamma: float, background: float
) -> IntArray:
    """Return the class, among those that exist, that each further value would join."""
    chosen, empty = np.empty(len(newcomers), np.int64), np.bincount(labels) == 0
    for i, newcomer in enumerate(newcomers):
        field = np.where(empty, np.inf, 0.0)
        for j in range(len(values)):
            field[labels[j]] += _bond(newcomer, values[j], gamma, background)
        chosen[i] = field.argmin()
    return chosen


@inline
def _bond(a: float, b: float, gamma: float, background: float) -> float:
    excess = abs(a - b) - background
    return excess * gamma if excess > 0 else excess


@kernel
def _pass(
    values: FloatArray,
    labels: IntArray,
    order: IntArray,
    room: int,
    gamma: float,
    background: float,
) -> bool:
    moved, field = False, np.empty(room)
    for i in order:
        field[:] = 0  # An empty class costs nothing.
        for j in range(len(values)):
            field[labels[j]] += (j != i) * _bond(values[i], values[j], gamma, background)
        best = field.argmin()
        if field[best] < field[labels[i]] - 1e-9 * background:
            labels[i], moved = best, True
    return moved


@kernel
def _best_split(
    attraction: FloatArray, repulsion: FloatArray, gamma: float, most: int
) -> tuple[IntArray, float]:
    """Row k holds the best splits into at most k intervals; without a limit, one row is enough."""
    ends = len(attraction)
    best, starts = np.full((most + 1, ends), np.inf), np.zeros((most + 1, ends), np.int64)
    best[:, 0], down = 0, int(most > 0)
    for k in range(down, most + 1):
        for stop in range(1, ends):
            for start in range(stop):
                total = (
                    best[k - down, start] + attraction[stop, start] + gamma * repulsion[stop, start]
                )
                if total < best[k, stop]:
                    best[k, stop], starts[k, stop] = total, start
    opens, stop, k = np.zeros(ends - 1, np.int64), ends - 1, most
    while stop:
        stop, k = starts[k, stop], k - down
        opens[stop] = 1
    return opens.cumsum() - 1, best[most, ends - 1]
