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
    cycles: int = 3,
    checkpoint: Callable[[], None] = lambda: None,
) -> IntArray:
    """Offer each class in turn to the pixels, until nothing changes or the cycles are over."""
    labels, steps = labels.astype(np.int32), _STEPS[:neighbours]
    costs, weights = np.ascontiguousarray(costs, np.float32), smoothness / np.hypot(*steps.T)
    for _ in range(cycles):
        changed = 0
        for alpha in range(len(costs)):
            checkpoint()
            loss = _loss(costs, labels, alpha, weights.sum())
            tempted = (gaussian(loss, 1.5) < -0.25 * smoothness) | (loss < -weights.sum() / 2)
            # A wide patch can win by next to nothing for each pixel, or by the edges that it ends.
            net = loss - seams(labels) * np.float32(0.17 * weights.sum())
            for reach in (3, 10):
                tempted |= local_mean(net, reach) < -0.001 * smoothness
            pixels = _candidates(labels, alpha, tempted, loss, weights.sum())
            if len(pixels):
                switching = pixels[_cut(*_move(labels, alpha, pixels, loss, steps, weights))]
                labels.put(switching, alpha)
                changed += len(switching)
        if not changed:
            break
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
def _candidates(
    labels: IntArray, alpha: int, tempted: BoolArray, loss: FloatArray, most: float
) -> IntArray:
    """List the pixels near `alpha` or near a temptation, unless no neighbours could sway them."""
    height, width = labels.shape
    near = np.zeros((height + 2 * _MARGIN, width + 2 * _MARGIN), np.bool_)
    for y in range(height):
        row = tempted[y] | (labels[y] == alpha)
        wide = np.zeros(near.shape[1], np.bool_)
        for shift in range(2 * _MARGIN + 1):
            wide[shift : shift + width] |= row
        for shift in range(2 * _MARGIN + 1):
            near[y + shift] |= wide
    open_ = (labels >= 0) & (labels != alpha) & (loss < most)
    return np.flatnonzero(open_ & near[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN])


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
