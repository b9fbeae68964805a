"""Merging the regions of a graph, the surest pair first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellwright.algorithms.interfaces import group
from cellwright.algorithms.kernel import kernel
from cellwright.arrays import BoolArray, FloatArray, IntArray

_CRUMB = 8


@dataclass(frozen=True, eq=False)
class Graph:
    """Regions and the walls between them, described by sums, which add up when regions merge.

    Attributes
    ----------
    regions : (N, M) array
        The first column is the size.
    pairs : (E, 2) array
        The regions on both sides of each wall.
    walls : (E, K) array
        The first column is the area.
    """

    regions: FloatArray
    pairs: IntArray
    walls: FloatArray

    def merged(self, owners: IntArray, count: int | None = None) -> "tuple[Graph, IntArray]":
        """Merge each region into the row of its owner, among `count` rows or as many as before.

        Also return the new row of each wall, or -1 for one that now lies inside a region.
        """
        keys, between = _keys(self.pairs, owners)
        distinct, rows = group(keys[between])
        places = np.full(len(keys), -1)
        places[between] = rows
        pairs = np.column_stack(np.divmod(distinct, 1 << 32))
        regions = add_rows(self.regions, owners, count or len(owners))
        return Graph(regions, pairs, add_rows(self.walls, places, len(pairs))), places

    def only(self, kept: BoolArray) -> "Graph":
        """Return the graph with only some of its walls."""
        return Graph(self.regions, self.pairs[kept], self.walls[kept])


class Merging(NamedTuple):
    """Each region's owner; and for each wall, its score when it went, or at the end."""

    owners: IntArray
    scores: FloatArray


Score = Callable[[Graph], FloatArray]
"""How much speaks for each wall of a graph: below 0, its two regions are one."""


def agglomerate(
    graph: Graph,
    score: Score,
    /,
    *,
    below: float = 0.0,
    together: IntArray | None = None,
    marked: BoolArray | None = None,
    apart: IntArray | None = None,
) -> Merging:
    """Merge across walls that score `below` a level, scoring them anew as the regions grow.

    In each round, regions merge that are each other's best choice. A region may also join a much
    larger one that it hardly changes, or the outside would swallow its crumbs one at a time.

    Parameters
    ----------
    together : (N,) array, optional
        The owners to start from.
    marked : (N,) array, optional
        Regions of which no two are merged.
    apart : (A, 2) array, optional
        Pairs of regions that never get one owner.
    """
    owners: IntArray = np.arange(len(graph.regions))
    rows: IntArray = np.arange(len(graph.pairs))
    apart = np.empty((0, 2), np.intp) if apart is None else apart
    scores, moves = np.full(len(rows), -np.inf), owners if together is None else together
    standing, anchors = rows, np.flatnonzero(() if marked is None else marked)
    while True:
        graph, places = graph.merged(moves)
        owners, rows = moves[owners], places[rows]
        standing, rows = standing[rows >= 0], rows[rows >= 0]
        current = score(graph)
        scores[standing] = current[rows]
        wary = np.zeros(len(owners), bool)
        wary[owners[anchors]] = True
        wanted = np.flatnonzero((current < below) & ~wary[graph.pairs].all(axis=1))
        if len(apart):
            barred = np.isin(_keys(graph.pairs[wanted], owners)[0], _keys(apart, owners)[0])
            wanted = wanted[~barred]
        if not len(wanted):
            return Merging(owners, scores)
        wary[owners[apart]] = True
        moves = _choose(graph.pairs[wanted], current[wanted], graph.regions[:, 0].copy(), wary)


@kernel
def add_rows(values: FloatArray, places: IntArray, count: int) -> FloatArray:
    """Add each row to the row of the result that `places` names, unless that is negative."""
    sums = np.zeros((count, values.shape[1]))
    for row in range(len(values)):
        if places[row] >= 0:
            for column in range(values.shape[1]):
                sums[np.uint64(places[row]), column] += values[row, column]
    return sums


@kernel
def _keys(pairs: IntArray, owners: IntArray) -> tuple[IntArray, BoolArray]:
    """Name each pair of owners by one number, and say whether the two differ."""
    keys, differ = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.bool_)
    for i in range(len(pairs)):
        a, b = owners[np.uint64(pairs[i, 0])], owners[np.uint64(pairs[i, 1])]
        keys[i], differ[i] = min(a, b) << 32 | max(a, b), a != b
    return keys, differ


@kernel
def _choose(pairs: IntArray, scores: FloatArray, sizes: FloatArray, wary: BoolArray) -> IntArray:
    """Return whom each region joins in one round. At most two `wary` ones meet, by choice."""
    best, lowest = np.full(len(sizes), -1), np.full(len(sizes), np.inf)
    for i in range(len(pairs)):
        for side in range(2):
            if best[pairs[i, side]] < 0 or scores[i] < lowest[pairs[i, side]]:
                best[pairs[i, side]], lowest[pairs[i, side]] = pairs[i, 1 - side], scores[i]
    moves = np.arange(len(sizes))
    for a, b in enumerate(best):
        if b >= 0 and best[b] == a and (sizes[a], a) < (sizes[b], b):
            moves[a] = b
    for a, b in enumerate(best):
        if b >= 0 and best[b] != a and not wary[a] and _CRUMB * sizes[a] < sizes[b]:
            moves[a] = b
    for a in range(len(moves)):
        while moves[moves[a]] != moves[a]:
            moves[a] = moves[moves[a]]
    return moves
