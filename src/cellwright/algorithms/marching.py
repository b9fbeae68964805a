"""Fast marching with labels: the first-order solution of |∇T| = F, in 2D and 3D.

The volume is marched in tiles that fit the processor's cache. A tile is marched again when a
neighbour offers it an earlier time, so the result is that of one front over the whole volume.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cellwright.algorithms.drainage import basins
from cellwright.algorithms.kernel import Scalar, inline, kernel
from cellwright.algorithms.threads import as_volume, spans, spread
from cellwright.arrays import FloatArray, IntArray

_TILE = 1 << 18
# A time's bucket is the leading bits of its float32, which makes 128 buckets for each doubling.
_SHIFT = 16
_BUCKETS = 1 << (31 - _SHIFT)
_WAVE = 1024
_NEVER = np.float32(1e9)

Steps = tuple[Scalar, ...]


class Arrival(NamedTuple):
    """When a front reached each voxel, and whose it was: infinity and 0 where none did."""

    times: FloatArray
    labels: IntArray


def march(
    cost: FloatArray,
    seeds: IntArray,
    /,
    *,
    spacing: Sequence[float] | None = None,
    threads: int = 1,
    checkpoint: Callable[[], None] = lambda: None,
) -> Arrival:
    """March from seeds; each voxel takes the label of its earliest neighbour.

    Parameters
    ----------
    cost : (Y, X) or (Z, Y, X) array
        F, the time to cross a unit of length. It is positive; infinity blocks the way.
    seeds : label image
        The fronts start at time 0 from all that is not 0.
    spacing : sequence of float, optional
        The size of a voxel along each axis.
    checkpoint : callable
        Called before each tile. It may raise to stop the work.

    Examples
    --------
    >>> times, labels = march(np.array([[1, 1, 5, 2, 1]]), np.array([[7, 0, 0, 0, 9]]))
    >>> times.tolist(), labels.tolist()
    ([[0.0, 1.0, 6.0, 2.0, 0.0]], [[7, 7, 7, 9, 9]])
    """
    volume, starts = as_volume(cost, np.float32), as_volume(seeds, np.int32)
    steps = tuple(np.array([1.0, *(spacing or (1.0,) * cost.ndim)][-3:], np.float32))
    times = np.full(volume.shape, np.inf, np.float32)
    side = round(_TILE ** (1 / max(sum(size > 1 for size in volume.shape), 1)))
    cuts = [spans(length, side) for length in volume.shape]
    stale = np.ones([len(cut) + 2 for cut in cuts], bool)
    tiles = list(itertools.product(*(range(len(cut)) for cut in cuts)))

    begun: set[tuple[int, ...]] = set()

    def march_tile(tile: tuple[int, ...]) -> None:
        checkpoint()
        z, y, x = (index + 1 for index in tile)
        stale[z, y, x], first_time = False, tile not in begun
        begun.add(tile)
        bounds = np.array([cut[index] for cut, index in zip(cuts, tile, strict=True)])
        if _march_tile(volume, starts, times, bounds, steps, first_time):
            stale[[z - 1, z + 1], y, x] = stale[z, [y - 1, y + 1], x] = True
            stale[z, y, [x - 1, x + 1]] = True

    # Tiles of one colour of a chessboard share no face, so their order does not matter.
    while (inner := stale[1:-1, 1:-1, 1:-1]).any():
        for colour in (0, 1):
            spread(march_tile, (t for t in tiles if sum(t) % 2 == colour and inner[t]), threads)
    times = times.reshape(cost.shape)
    return Arrival(times, basins(times, seeds=seeds, threads=threads))


@kernel
def _march_tile(
    cost: FloatArray,
    seeds: IntArray,
    times: FloatArray,
    bounds: IntArray,
    steps: Steps,
    first_time: bool,
) -> bool:
    """Lower the times of one tile as far as its seeds and its rim allow; say if any fell."""
    (z0, z1), (y0, y1), (x0, x1) = bounds
    shape = (z1 - z0 + 2, y1 - y0 + 2, x1 - x0 + 2)
    # The rim has its neighbours' times and an infinite cost: it is read, and never entered.
    own_times, own_cost = np.full(shape, np.inf, np.float32), np.full(shape, np.inf, np.float32)
    left, right = max(x0 - 1, 0), min(x1 + 1, cost.shape[2])
    for z in range(max(z0 - 1, 0), min(z1 + 1, cost.shape[0])):
        for y in range(max(y0 - 1, 0), min(y1 + 1, cost.shape[1])):
            _copy(times[z, y, left:right], own_times[z - z0 + 1, y - y0 + 1, left - x0 + 1 :])
            if z0 <= z < z1 and y0 <= y < y1:
                _copy(cost[z, y, x0:x1], own_cost[z - z0 + 1, y - y0 + 1, 1:])
    flat, row, plane = own_times.ravel(), shape[2], shape[1] * shape[2]
    sources, count = np.empty(flat.size, np.uint32), 0
    for z in range(z0, z1):
        for y in range(y0, y1):
            on_face = (z in (z0, z1 - 1) and cost.shape[0] > 1) or y in (y0, y1 - 1)
            seeded = first_time and seeds[z, y, x0:x1].any()
            for x in range(x0, x1, 1 if on_face or seeded else max(x1 - x0 - 1, 1)):
                voxel = (z - z0 + 1) * plane + (y - y0 + 1) * row + x - x0 + 1
                price = own_cost[z - z0 + 1, y - y0 + 1, x - x0 + 1]
                tz, ty, tx = _upwind(flat, voxel, row, plane)
                if not seeds[z, y, x] and (min(tz, ty, tx) >= flat[voxel] or price == np.inf):
                    continue
                time = np.float32(0) if seeds[z, y, x] else _arrival(tz, ty, tx, price, steps)
                if time < flat[voxel]:
                    flat[voxel], sources[count] = time, voxel
                    count += 1
    if count:
        _advance(flat, own_cost.ravel(), sources[:count], row, plane, steps)
        for z in range(z0, z1):
            for y in range(y0, y1):
                _copy(own_times[z - z0 + 1, y - y0 + 1, 1:-1], times[z, y, x0:])
    return count > 0


@kernel
def _advance(
    times: FloatArray, cost: FloatArray, sources: IntArray, row: int, plane: int, steps: Steps
) -> None:
    """Pass lowered times on to their neighbours, the earliest first.

    Each bucket of the queue is a ring of voxels, whose head comes after the voxels' own links.
    A bucket leaves as one wave, and a voxel that left too soon is simply queued again. The loops
    have no branches, because the processor cannot guess which neighbours a front will take.
    """
    size, bits = len(times), times.view(np.uint32)
    links = np.empty((size + _BUCKETS, 2), np.uint32)
    for node in range(len(links)):
        links[node, 0] = links[node, 1] = node
    for source in sources:
        _move(links, source, size + np.int64(bits[source] >> _SHIFT))
    reached, offers = np.empty(_WAVE + 6, np.uint32), np.empty(_WAVE + 6, np.float32)
    before = np.empty((4, _WAVE + 6), np.float32)
    for head in range(size, size + _BUCKETS):
        while links[np.uint64(head), 0] != head:
            count, voxel = 0, links[np.uint64(head), 0]
            while voxel != head and count < _WAVE:
                for step in (-plane, -row, -1, 1, row, plane):
                    near = reached[np.uint64(count)] = np.uint64(np.int64(voxel) + step)
                    count += (times[near] > times[voxel]) & (cost[near] < np.inf)
                following = links[voxel, 0]
                links[voxel, 0] = links[voxel, 1] = voxel
                voxel = following
            links[np.uint64(head), 0], links[voxel, 1] = voxel, head
            for i in range(count):
                z, y, x = _upwind(times, np.int64(reached[i]), row, plane)
                before[0, i], before[1, i], before[2, i], before[3, i] = z, y, x, cost[reached[i]]
            for i in range(count):
                offers[i] = _arrival(before[0, i], before[1, i], before[2, i], before[3, i], steps)
            lowered = 0
            for i in range(count):
                other = reached[np.uint64(lowered)] = reached[i]
                lowered += offers[i] < times[other]
                times[other] = min(times[other], offers[i])
            for i in range(lowered):
                _move(links, reached[i], max(size + np.int64(bits[reached[i]] >> _SHIFT), head))


@inline
def _upwind(times: FloatArray, voxel: Scalar, row: int, plane: int) -> tuple[float, float, float]:
    """Return the earlier of a voxel's two neighbours along each axis."""
    return (
        min(times[np.uint64(voxel - plane)], times[np.uint64(voxel + plane)]),
        min(times[np.uint64(voxel - row)], times[np.uint64(voxel + row)]),
        min(times[np.uint64(voxel - 1)], times[np.uint64(voxel + 1)]),
    )


@inline
def _arrival(z: Scalar, y: Scalar, x: Scalar, cost: Scalar, steps: Steps) -> Scalar:
    """Solve the sum of ((T - t) / step)² = cost² over the axes whose neighbour t is before T."""
    first, one = min(z, y, x), np.float32(1)
    # Each axis is its lag behind the first, in units of the cost, and its weight.
    axes: tuple[tuple[Scalar, Scalar], ...] = (
        (min((z - first) / cost, _NEVER), one / (steps[0] * steps[0])),
        (min((y - first) / cost, _NEVER), one / (steps[1] * steps[1])),
        (min((x - first) / cost, _NEVER), one / (steps[2] * steps[2])),
    )
    a = b = c = np.float32(0)
    for lag, weight in axes:
        # An axis takes part if the sum still falls short when T is at its neighbour's time.
        total = np.float32(0)
        for other_lag, other_weight in axes:
            lead: Scalar = max(lag - other_lag, np.float32(0))
            total += other_weight * lead * lead
        share = weight if total < one else np.float32(0)
        a, b, c = a + share, b + share * lag, c + share * lag * lag
    delay = cost * (b + np.sqrt(max(b * b - a * (c - one), np.float32(0)))) / a
    # However cheap a step is, time must pass, or the way back to the seed is lost.
    return first + max(delay, first * np.float32(2e-7))


@inline
def _move(links: IntArray, node: Scalar, head: Scalar) -> None:
    """Take a node out of its ring, and put it last into another."""
    after, before = links[node, 0], links[node, 1]
    links[before, 0], links[after, 1] = after, before
    last = links[np.uint64(head), 1]
    links[node, 0], links[node, 1] = head, last
    links[last, 0] = links[np.uint64(head), 1] = node


@kernel
def _copy(source: FloatArray, target: FloatArray) -> None:
    for i in range(len(source)):
        target[i] = source[i]
