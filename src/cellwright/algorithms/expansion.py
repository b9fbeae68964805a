"""Alpha-expansion on an image, cut only where a class has a chance.

The energy of a labelling is each pixel's cost for its class, plus `smoothness`, over their
distance, for each pair of neighbours that differ. A move never raises it. Restricting moves to the
edge of a class and to places that favour it makes the graphs a fraction of the image.
"""

from collections.abc import Callable

import maxflow
import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import local_mean
from cellwright.algorithms.interfaces import seams
from cellwright.algorithms.kernel import kernel
from cellwright.arrays import BoolArray, FloatArray, IntArray

NOWHERE = -1
"""The label of pixels that take no part."""

_STEPS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)])
_MARGIN = 3


def first_labels(costs: FloatArray, mask: BoolArray, smoothness: float) -> IntArray:
    """Return the class that each pixel's neighbourhood prefers, given (K, Y, X) costs."""
    excess = (costs - costs.min(axis=0)) * mask
    # Capped, or one bright pixel would outvote its neighbours.
    votes = gaussian(excess.clip(None, 4 * smoothness + 1e-6), (0, 1.5, 1.5))
    return np.where(mask, votes.argmin(axis=0), NOWHERE).astype(np.int32)


def expand(
    costs: FloatArray,
    labels: IntArray,
    smoothness: float,
    /,
    *,
    neighbours: int = 8,
    cycles: int = 6,
    checkpoint: Callable[[], None] = lambda: None,
) -> IntArray:
    """Offer each class in turn to the pixels, until nothing changes or the cycles are over."""
    labels, steps = labels.astype(np.int32), _STEPS[:neighbours]
    costs, weights = np.ascontiguousarray(costs, np.float32), smoothness / np.hypot(*steps.T)
    moved = np.zeros(labels.shape, np.int32)  # The move in which each pixel last changed.
    for move in range(cycles * len(costs)):
        checkpoint()
        alpha, recent = (
            move % len(costs),
            moved > move - len(costs) + 1 if move >= len(costs) else None,
        )
        if recent is not None and not recent.any():
            break
        loss = _loss(costs, labels, alpha, weights.sum())
        near = _grow(_tempted(loss, labels, smoothness, weights.sum()) | (labels == alpha), _MARGIN)
        if recent is not None:  # Elsewhere this class has had its turn.
            near &= _grow(recent, 3 * _MARGIN)
        # No neighbours could sway a pixel whose loss exceeds all that its edges weigh.
        pixels = np.flatnonzero(near & (labels >= 0) & (labels != alpha) & (loss < weights.sum()))
        if len(pixels):
            switching = pixels[_cut(*_move(labels, alpha, pixels, loss, steps, weights))]
            labels.put(switching, alpha)
            moved.put(switching, move + 1)
    return labels


def energy(costs: FloatArray, labels: IntArray, smoothness: float, neighbours: int = 8) -> float:
    """Return what `expand` lowers."""
    own = np.take_along_axis(costs, labels.clip(0)[None], 0)[0][labels >= 0].sum(dtype=float)
    padded = np.pad(labels, 1, constant_values=NOWHERE)
    for step in _STEPS[:neighbours]:
        other = np.roll(padded, step, (0, 1))[1:-1, 1:-1]
        unlike = (labels != other) & (labels >= 0) & (other >= 0)
        own += smoothness / np.hypot(*step) * np.count_nonzero(unlike) / 2
    return float(own)


def _tempted(loss: FloatArray, labels: IntArray, smoothness: float, most: float) -> BoolArray:
    """Mark where a patch might gain by a class: a small one much, or a wide one next to nothing."""
    tempted = (gaussian(loss, 1.5) < -0.25 * smoothness) | (loss < -most / 2)
    net = loss - seams(labels) * np.float32(0.25 * most)  # A patch also ends the edges within it.
    for reach in (3, 10):
        tempted |= local_mean(net, reach) < -0.001 * smoothness
    return tempted


def _grow(mask: BoolArray, radius: int) -> BoolArray:
    for lines in (mask, mask.T):
        for _ in range(radius):
            lines[1:] |= lines[:-1]
            lines[:-1] |= lines[1:]
    return mask


def _cut(change: FloatArray, tails: IntArray, heads: IntArray, weights: FloatArray) -> BoolArray:
    graph = maxflow.GraphFloat(len(change), len(tails))
    nodes = graph.add_nodes(len(change))
    if len(tails):
        graph.add_edges(tails, heads, weights, weights)
    graph.add_grid_tedges(nodes, change.clip(0), (-change).clip(0))
    graph.maxflow()
    return np.asarray(graph.get_grid_segments(nodes))


@kernel
def _loss(costs: FloatArray, labels: IntArray, alpha: int, most: float) -> FloatArray:
    """Return what each pixel would pay for `alpha`. More than its edges weigh is the same."""
    loss = np.zeros(labels.shape, np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] >= 0:
                extra = costs[alpha, y, x] - costs[labels[y, x], y, x]
                loss[y, x] = max(min(extra, most + 1), -most - 1)
    return loss


@kernel
def _move(
    labels: IntArray,
    alpha: int,
    pixels: IntArray,
    loss: FloatArray,
    steps: IntArray,
    weights: FloatArray,
) -> tuple[FloatArray, IntArray, IntArray, FloatArray]:
    """Return the graph of one move: what each node pays to switch, and the edges."""
    (height, width), nodes = labels.shape, np.full(labels.size, -1, np.int32)
    nodes[pixels] = np.arange(len(pixels))
    change, count = loss.ravel()[pixels].astype(np.float64), 0
    ends = np.empty((2, len(pixels) * len(steps) // 2), np.int64)
    capacities = np.empty(ends.shape[1])
    for node, pixel in enumerate(pixels):
        y, x = divmod(pixel, width)
        for k in range(len(steps)):
            v, u = y + steps[k, 0], x + steps[k, 1]
            if not (0 <= v < height and 0 <= u < width) or labels[v, u] < 0:
                continue
            now, other = weights[k] * (labels[v, u] != labels[y, x]), nodes[v * width + u]
            if other < 0:
                change[node] += weights[k] * (labels[v, u] != alpha) - now
                continue
            change[node] -= now / 2
            if node < other:
                ends[0, count], ends[1, count], capacities[count] = (
                    node,
                    other,
                    weights[k] - now / 2,
                )
                count += 1
    return change, ends[0, :count], ends[1, :count], capacities[:count]
