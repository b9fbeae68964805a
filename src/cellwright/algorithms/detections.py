"""Detections as points and boxes: thinning them, and holding them against the truth."""

import numpy as np
from scipy.spatial import KDTree

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import BoolArray, FloatArray, IntArray

IOU_LEVELS = np.linspace(0.5, 0.95, 10)


def leaders(places: FloatArray, scores: FloatArray, /) -> IntArray:
    """Return, for each of (N, D) places, the best one within a distance of 1 that leads itself.

    Those that are their own leader are what non-maximum suppression keeps.

    Examples
    --------
    >>> leaders(np.array([[0.0], [0.8], [1.6]]), np.array([0.9, 0.5, 0.7])).tolist()
    [0, 0, 2]
    """
    order = np.argsort(-scores, kind="stable")
    pairs = KDTree(places[order]).query_pairs(1, output_type="ndarray")
    ranked = _lead(pairs[np.lexsort(pairs.T[::-1])].astype(np.int64), len(order))
    return np.asarray(order[ranked][np.argsort(order)])


def hits(found: FloatArray, scores: FloatArray, true: FloatArray, /) -> BoolArray:
    """Say which found places claim a true one within a distance of 1, the best scored first."""
    result, taken = np.zeros(len(found), bool), np.zeros(len(true) + 1, bool)
    taken[-1] = True  # What the tree returns for no neighbour.
    _, nearest = KDTree(true).query(found, [1, 2, 3], distance_upper_bound=1)
    candidates = np.flatnonzero(np.asarray(nearest)[:, 0] < len(true))
    for row in candidates[np.argsort(-scores[candidates], kind="stable")]:
        if free := [each for each in np.asarray(nearest)[row] if not taken[each]]:
            result[row] = taken[free[0]] = True
    return result


def box_overlaps(first: FloatArray, second: FloatArray, /) -> FloatArray:
    """Return the IoU of each pair of boxes, given as two opposite corners in a row of four."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    shared = (np.minimum(first[:, None, 2:], second[:, 2:]) - low).clip(0).prod(axis=2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second)]
    return np.asarray(shared / (areas[0][:, None] + areas[1] - shared))


def average_precision(boxes: FloatArray, scores: FloatArray, true: FloatArray, /) -> FloatArray:
    """Return COCO's average precision, over 101 recalls, at each of `IOU_LEVELS`.

    AP is their mean, AP50 the first and AP75 the sixth. There is no limit on the detections.
    """
    overlaps, result = box_overlaps(boxes[np.argsort(-scores, kind="stable")], true), []
    for level in IOU_LEVELS:
        free, found = np.ones(len(true), bool), np.zeros(len(boxes))
        for row in np.flatnonzero(overlaps.max(axis=1, initial=0) >= level):
            best = (overlaps[row] * free).argmax()
            if free[best] and overlaps[row, best] >= level:
                found[row], free[best] = 1, False
        precision = np.append(found.cumsum() / np.arange(1, len(found) + 1), 0)
        reached = np.searchsorted(found.cumsum() / max(len(true), 1), np.linspace(0, 1, 101))
        result.append(np.maximum.accumulate(precision[::-1])[::-1][reached].mean())
    return np.array(result)


@kernel
def _lead(pairs: IntArray, count: int) -> IntArray:
    """Go through the pairs of ranks in order; the better one claims the other if both are free."""
    leader = np.arange(count)
    for better, worse in pairs:
        if leader[better] == better and leader[worse] == worse:
            leader[worse] = better
    return leader
