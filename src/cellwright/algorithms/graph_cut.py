"""The exact minimum cut of an 8-connected image graph, solved only where it is in doubt.

The energy of a mask is the sum of `cost` over its pixels, plus ``mu / ((1 + |Cp - Cq|) * d)``
for each pair of neighbours, a distance d apart, that it separates.

Leaving edges out can only lower the minimum. So the graph starts as a band around the places
where the cost changes sign, and every other pixel takes the label that its cost prefers. If the
solution separates no pair whose edge was left out, it has the same energy in the whole graph, and
is therefore its minimum. Otherwise the band grows there, and the flow goes on from where it was.
"""

from collections.abc import Callable
from typing import NamedTuple

import maxflow
import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import BoolArray, ByteArray, FloatArray, IntArray

_OUTSIDE = -1
# PyMaxflow holds the GIL, so the band grows in small batches. They also stay in the cache.
_BATCH = 1500
_WIDEST = 16
_BYTES_PER_NODE = 320


class _Batch(NamedTuple):
    """Pixels that joined the band together, their nodes, and the costs that those now carry."""

    pixels: IntArray
    nodes: IntArray
    costs: FloatArray


class GraphCut:
    """An image's graph, which keeps its band and its flow, so that new costs are solved quickly.

    The answer depends on the costs alone, never on what was solved before.

    Parameters
    ----------
    rgb : (Y, X, 3) array
        The colours C, from 0 to 255.
    mu : float
        The weight of smoothness. With 0, each pixel follows its own cost.
    """

    def __init__(self, rgb: ByteArray, /, *, mu: float) -> None:
        self._rgb, self._mu = np.ascontiguousarray(rgb), float(mu)
        self._nodes = np.full(rgb.shape[:2], _OUTSIDE, np.int32)
        self._graph = maxflow.GraphFloat(self._nodes.size // 4, self._nodes.size)
        self._batches: list[_Batch] = []

    @property
    def nbytes(self) -> int:
        """Roughly the memory held."""
        return self._nodes.nbytes + _BYTES_PER_NODE * int(self._graph.get_node_count())

    def solve(
        self, cost: FloatArray, /, *, checkpoint: Callable[[], None] = lambda: None
    ) -> BoolArray:
        """Return the mask of least energy.

        Parameters
        ----------
        cost : (Y, X) array
            What it costs to put each pixel in the mask rather than outside it. Minus infinity
            binds a pixel to the mask, and infinity to the background.
        checkpoint : callable
            Called every few milliseconds. It may raise to stop the work; the graph stays usable.
        """
        # No pixel's edges weigh 8 mu together, so a larger cost binds just as infinity does.
        cost = np.clip(cost, -8 * self._mu - 1, 8 * self._mu + 1, dtype=np.float32)
        for batch in self._batches:
            checkpoint()
            self._set_costs(batch, cost)
        preferred: BoolArray = cost < 0
        mask, doubtful, radius = preferred.copy(), _borders(preferred), 2
        while True:
            for start in range(0, len(doubtful), _BATCH):
                checkpoint()
                self._grow(doubtful[start : start + _BATCH], radius, cost)
            if not self._batches:
                return mask
            pixels = np.concatenate([batch.pixels for batch in self._batches])
            mask.ravel()[pixels] = inside = self._graph.get_grid_segments(np.arange(len(pixels)))
            doubtful = _leaks(mask, self._nodes, pixels[inside != preferred.ravel()[pixels]])
            if not len(doubtful):
                return mask
            radius = min(2 * radius, _WIDEST)

    def _grow(self, centres: IntArray, radius: int, cost: FloatArray) -> None:
        """Add the pixels near `centres` to the band."""
        graph, known = self._graph, self._graph.get_node_count()
        pixels = _enlist(self._nodes, centres, radius, known)
        if not len(pixels):
            return
        batch = _Batch(pixels, graph.add_nodes(len(pixels)), np.zeros(len(pixels)))
        tails, heads, weights = _new_edges(self._nodes, pixels, self._rgb, self._mu)
        if len(tails):
            graph.add_edges(tails, heads, weights, weights)
        if (heads < known).any():
            graph.mark_grid_nodes(heads[heads < known])
        self._set_costs(batch, cost)
        self._batches.append(batch)

    def _set_costs(self, batch: _Batch, cost: FloatArray) -> None:
        """Change the costs of some nodes, and push what further flow that allows."""
        graph, costs = self._graph, cost.ravel()[batch.pixels]
        graph.add_grid_tedges(batch.nodes, np.zeros(len(costs)), batch.costs - costs)
        batch.costs[:] = costs
        if self._batches:
            graph.mark_grid_nodes(batch.nodes)
        graph.maxflow(reuse_trees=bool(self._batches))


@kernel
def _borders(mask: BoolArray) -> IntArray:
    """Return the pixels that differ from their neighbour to the right or below."""
    height, width = mask.shape
    border = np.zeros_like(mask)
    for y in range(height):
        row, below = mask[y], mask[min(y + 1, height - 1)]
        for x in range(width):
            border[y, x] = row[x] != below[x]
        for x in range(width - 1):
            border[y, x] |= row[x] != row[x + 1]
    return np.flatnonzero(border)


@kernel
def _enlist(nodes: IntArray, centres: IntArray, radius: int, count: int) -> IntArray:
    """Make nodes of the pixels near `centres`, numbered from `count` on; return the new ones."""
    height, width = nodes.shape
    added, first = np.empty(len(centres) * (2 * radius + 1) ** 2, np.int64), count
    for centre in centres:
        row, column = divmod(centre, width)
        for y in range(max(row - radius, 0), min(row + radius + 1, height)):
            for x in range(max(column - radius, 0), min(column + radius + 1, width)):
                if nodes[y, x] == _OUTSIDE:
                    nodes[y, x], added[count - first] = count, y * width + x
                    count += 1
    return added[: count - first].copy()


@kernel
def _new_edges(
    nodes: IntArray, added: IntArray, rgb: ByteArray, mu: float
) -> tuple[IntArray, IntArray, FloatArray]:
    """Join each added node to its neighbours of lower number, so that no edge comes twice."""
    height, width = nodes.shape
    tails, heads = np.empty((2, 8 * len(added)), np.uint32)
    weights, count = np.empty(8 * len(added)), 0
    for pixel in added:
        row, column = divmod(pixel, width)
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for x in range(max(column - 1, 0), min(column + 2, width)):
                if _OUTSIDE < nodes[y, x] < nodes[row, column]:
                    contrast = 0.0
                    for channel in range(3):
                        contrast += (
                            np.float64(rgb[y, x, channel]) - rgb[row, column, channel]
                        ) ** 2
                    distance = np.sqrt(2) if y != row and x != column else 1.0
                    tails[count], heads[count] = nodes[row, column], nodes[y, x]
                    weights[count] = mu / ((1 + np.sqrt(contrast)) * distance)
                    count += 1
    return tails[:count], heads[:count], weights[:count]


@kernel
def _leaks(mask: BoolArray, nodes: IntArray, pixels: IntArray) -> IntArray:
    """Return those of `pixels` that the mask separates from a neighbour outside the graph."""
    height, width = nodes.shape
    leaking = np.zeros(len(pixels), np.bool_)
    for i in range(len(pixels)):
        row, column = divmod(pixels[i], width)
        for y in range(max(row - 1, 0), min(row + 2, height)):
            for x in range(max(column - 1, 0), min(column + 2, width)):
                leaking[i] |= (nodes[y, x] == _OUTSIDE) & (mask[y, x] != mask[row, column])
    return pixels[leaking]
