"""The exact minimum cut of an 8-connected image graph, solved only where it is in doubt.

The energy of a mask is the sum of `cost` over its pixels, plus ``mu / ((1 + |Cp - Cq|) * d)``
for each pair of neighbours, a distance d apart, that it separates.

Leaving edges out can only lower the minimum. So the graph starts as a band around the places
where the cost changes sign, and every other pixel takes the label that its cost prefers. If the
solution separates no pair whose edge was left out, it has the same energy in the whole graph, and
is therefore its minimum. Otherwise the band grows there, and the flow goes on from where it was.
"""

from collections.abc import Callable

import maxflow
import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import BoolArray, ByteArray, FloatArray, IntArray

_OUTSIDE = -1
# PyMaxflow holds the GIL, so the band grows in small batches. They also stay in the cache.
_BATCH = 1500
_WIDEST = 16


def cut(
    cost: FloatArray, rgb: ByteArray, /, *, mu: float, checkpoint: Callable[[], None] = lambda: None
) -> BoolArray:
    """Return the mask of least energy.

    Parameters
    ----------
    cost : (Y, X) array
        What it costs to put each pixel in the mask rather than outside it. Minus infinity
        binds a pixel to the mask, and infinity to the background.
    rgb : (Y, X, 3) array
        The colours C, from 0 to 255.
    mu : float
        The weight of smoothness. With 0, each pixel follows its own cost.
    checkpoint : callable
        Called every few milliseconds; it may raise to stop the work.
    """
    band = _Band(cost, rgb, float(mu))
    preferred = band.cost < 0
    mask, doubtful, radius = preferred.copy(), _borders(preferred), 2
    while len(doubtful):
        for start in range(0, len(doubtful), _BATCH):
            checkpoint()
            band.grow(doubtful[start : start + _BATCH], radius)
        pixels, inside = band.solution()
        mask.ravel()[pixels] = inside
        overruled = pixels[inside != preferred.ravel()[pixels]]
        doubtful, radius = _leaks(mask, band.nodes, overruled), min(2 * radius, _WIDEST)
    return np.asarray(mask)


class _Band:
    """The part of the graph that is built so far, with a maximal flow through it."""

    def __init__(self, cost: FloatArray, rgb: ByteArray, mu: float) -> None:
        # No pixel's edges weigh 8 mu together, so a larger cost binds just as infinity does.
        self.cost = np.clip(cost, -8 * mu - 1, 8 * mu + 1, dtype=np.float32)
        self.nodes = np.full(cost.shape, _OUTSIDE, np.int32)
        self._rgb, self._mu = np.ascontiguousarray(rgb), mu
        self._graph = maxflow.GraphFloat(cost.size // 4, cost.size)
        self._pixels: list[IntArray] = []

    def grow(self, centres: IntArray, radius: int) -> None:
        """Add the pixels near `centres`, and push what further flow they allow."""
        graph, known = self._graph, self._graph.get_node_count()
        added = _enlist(self.nodes, centres, radius, known)
        if not len(added):
            return
        new, costs = graph.add_nodes(len(added)), self.cost.ravel()[added]
        graph.add_grid_tedges(new, np.zeros_like(costs), -costs)
        tails, heads, weights = _new_edges(self.nodes, added, self._rgb, self._mu)
        if len(tails):
            graph.add_edges(tails, heads, weights, weights)
        if known:
            graph.mark_grid_nodes(np.concatenate([new, heads[heads < known]]))
        graph.maxflow(reuse_trees=known > 0)
        self._pixels.append(added)

    def solution(self) -> tuple[IntArray, BoolArray]:
        """Return the band's pixels, and which of them the minimum cut puts in the mask."""
        pixels = np.concatenate(self._pixels)
        return pixels, self._graph.get_grid_segments(np.arange(len(pixels)))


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
