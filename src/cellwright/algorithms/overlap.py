"""How well found objects agree with true ones."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.interfaces import group
from cellwright.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Agreement:
    """Every pair of a found and a true object that overlap.

    Attributes
    ----------
    f_measures : (K,) array
        2PR / (P + R) by volume, which is the Dice coefficient.
    """

    found: IntArray
    true: IntArray
    f_measures: FloatArray
    found_labels: IntArray
    true_labels: IntArray

    def best_for_found(self) -> tuple[IntArray, FloatArray]:
        """Return each found object's best match, or 0, and their F-measure."""
        return _best(self.found, self.true, self.f_measures, self.found_labels)

    def best_for_true(self) -> tuple[IntArray, FloatArray]:
        """Return each true object's best match, or 0, and their F-measure."""
        return _best(self.true, self.found, self.f_measures, self.true_labels)

    def object_f1(self) -> float:
        """Return the F1 of objects that share over half of their union. It sees false ones."""
        count = len(self.found_labels) + len(self.true_labels)
        return 2 * np.count_nonzero(self.f_measures > 2 / 3) / count if count else 1.0


def overlaps(first: IntArray, second: IntArray, /) -> tuple[IntArray, IntArray, IntArray]:
    """Return the pairs of labels that coincide anywhere, 0 included, and at how many pixels."""
    first, second = first.ravel(), second.ravel()
    changes = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts = np.flatnonzero(np.concatenate([np.ones(min(len(first), 1), bool), changes]))
    keys, places = group(first[starts].astype(np.int64) << 32 | second[starts].astype(np.int64))
    counts = np.bincount(places, np.diff(starts, append=len(first)), len(keys))
    return *np.divmod(keys, 1 << 32), counts.astype(np.int64)


def compare(found: IntArray, truth: IntArray, /) -> Agreement:
    """Compare two label images.

    Examples
    --------
    >>> compare(np.repeat([1, 0], 50), np.repeat([4], 100)).best_for_true()[1].round(3).tolist()
    [0.667]
    """
    ours, theirs, counts = overlaps(found, truth)
    (our_labels, i), (their_labels, j) = (np.unique(x, return_inverse=True) for x in (ours, theirs))
    measures = 2 * counts / (np.bincount(i, counts)[i] + np.bincount(j, counts)[j])
    both = (ours > 0) & (theirs > 0)
    labels = our_labels[our_labels > 0], their_labels[their_labels > 0]
    return Agreement(ours[both], theirs[both], measures[both], *labels)


def _best(
    own: IntArray, other: IntArray, measures: FloatArray, labels: IntArray
) -> tuple[IntArray, FloatArray]:
    order = np.argsort(-measures, kind="stable")
    matched, first = np.unique(own[order], return_index=True)
    partners, best = np.zeros(len(labels), np.int64), np.zeros(len(labels))
    rows = np.searchsorted(labels, matched)
    partners[rows], best[rows] = other[order[first]], measures[order[first]]
    return partners, best
