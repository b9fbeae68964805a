"""Dividing a piece in which the strokes of two cells lie."""

from dataclasses import dataclass, replace

import numpy as np

from cellwright.algorithms.agglomeration import Graph
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import nearest
from cellwright.algorithms.interfaces import interfaces
from cellwright.algorithms.marching import march
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.core.image import Window, slices
from cellwright.methods.membrane.cutting import marching_cost
from cellwright.methods.membrane.cutup import Cutup
from cellwright.methods.membrane.marks import OUTSIDE

_PROBES = np.array([8, 2, 14, 5, 11, 1, 15, 3, 13, 6, 10, 4, 12]) / 16


@dataclass(frozen=True, eq=False)
class Part:
    """What one stroke takes from a piece.

    Attributes
    ----------
    rank : int
        What its number is made from; 0 to go by its order.
    mask : array
        Its voxels within `window`.
    shares : (P,) array
        Its share of the wall that the piece has with each other one.
    """

    parent: int
    rank: int
    window: Window
    mask: BoolArray
    shares: FloatArray


def divide(cutup: Cutup, piece: int, seeds: bytes) -> tuple[Part, ...]:
    """March from the strokes in a piece. One part stays the piece; return the others.

    `seeds` holds flat indices and then their values, as bytes, so that the cache compares them.
    """
    voxels, values = np.frombuffer(seeds, np.int64).reshape(2, -1)
    window = _window(cutup.boxes[piece] + [-1, 1], cutup)
    won = _march(cutup, piece, window, _paint(cutup, window, voxels, values))
    # A part is known by the first of some fixed voxels that it holds, whatever becomes of the rest.
    inside = won[won > 0]
    probes = inside[(_PROBES * len(inside)).astype(int)]
    names, ranks = np.unique(np.append(probes, np.unique(inside)), return_index=True)
    return tuple(
        _part(cutup, piece, window, won == name, rank)
        for name, rank in zip(names, ranks.tolist(), strict=True)
        if rank
    )


def reclaim(cutup: Cutup, piece: int, seeds: bytes, value: int) -> Part:
    """Grow one stroke into a cell where the outside was, which presses in from a diameter away."""
    voxels, values = np.frombuffer(seeds, np.int64).reshape(2, -1)
    places = np.array(np.unravel_index(voxels[values == value], cutup.shape))
    reach = np.ceil(cutup.scale.diameter / np.array(cutup.scale.spacing)).astype(int)
    box = np.column_stack([places.min(axis=1) - reach, places.max(axis=1) + 1 + reach])
    window = _window(box, cutup)
    start = _paint(cutup, window, voxels, values)
    for axis, ends in enumerate(window):
        rims = [side for side in (0, -1) if ends[side] == box[axis, side]]
        np.moveaxis(start, axis, 0)[rims] = OUTSIDE
    if not (start == OUTSIDE).any():  # The image is hardly larger than a cell.
        start.flat[[0, -1]] = np.maximum(start.flat[[0, -1]], OUTSIDE)
    return _part(cutup, piece, window, _march(cutup, piece, window, start) == value, 0)


def with_parts(cutup: Cutup, parts: tuple[Part, ...]) -> tuple[Cutup, IntArray]:
    """Make each part a piece of its own. Also return the piece that each one came from."""
    count, graph = len(cutup.numbers), cutup.graph
    parents = np.array([*range(count), *(part.parent for part in parts)])
    if not parts:
        return cutup, parents
    pieces = cutup.pieces.astype(np.int32 if len(parents) > 1 << 16 else cutup.pieces.dtype)
    sizes, numbers = np.zeros(len(parents)), cutup.numbers[parents]
    pairs, walls = [graph.pairs], [graph.walls.copy()]
    for piece, part in enumerate(parts, count):
        pieces[slices(part.window)][part.mask], sizes[piece] = piece, part.mask.sum()
        rank = part.rank or np.count_nonzero(parents[:piece] == part.parent)
        numbers[piece] = rank * (cutup.numbers.max() + 1) + part.parent
        rows = np.flatnonzero((graph.pairs == part.parent).any(axis=1))
        others = graph.pairs[rows].sum(axis=1) - part.parent
        pairs.append(np.column_stack([others, np.full(len(rows), piece)]))
        walls.append(graph.walls[rows] * part.shares[others, None])
        walls[0][rows] -= walls[-1]
    sizes[:count] = (cutup.sizes - np.bincount(parents, sizes)).clip(0)
    regions = graph.regions[parents] * (sizes / cutup.sizes[parents].clip(1))[:, None]
    graph = Graph(regions, np.vstack(pairs), np.vstack(walls))
    boxes = np.concatenate([cutup.boxes, [part.window for part in parts]])
    changes = {"pieces": pieces, "graph": graph.only(graph.walls[:, 0] > 0.01), "numbers": numbers}
    return replace(cutup, **changes, sizes=sizes, boxes=boxes), parents


def _window(box: IntArray, cutup: Cutup) -> Window:
    return tuple(map(tuple, box.clip(0, np.array(cutup.shape)[:, None]).tolist()))


def _paint(cutup: Cutup, window: Window, voxels: IntArray, values: IntArray) -> IntArray:
    start, stop = np.transpose(window)
    places = np.transpose(np.unravel_index(voxels, cutup.shape))
    within = ((start <= places) & (places < stop)).all(axis=1)
    painted = np.zeros(stop - start, np.int32)
    painted[tuple((places[within] - start).T)] = values[within]
    return painted


def _march(cutup: Cutup, piece: int, window: Window, seeds: IntArray) -> IntArray:
    """Return the stroke that first reaches each voxel of a piece, without leaving it."""
    wall, inside, scale = cutup.wall, cutup.pieces[slices(window)] == piece, cutup.scale
    for axis, span in enumerate(slices(window)):
        wall = wall.take(nearest(cutup.wall.shape[axis], cutup.shape[axis])[span], axis)
    cost = marching_cost(gaussian(wall, (scale.steps / 2).tolist()))
    cost[~inside] = np.inf
    won = march(cost, seeds * inside, spacing=scale.spacing).labels
    if (inside & (won == 0)).any():  # Another tool's label may lie in several places.
        cost[~inside] = 1
        won = np.where(won > 0, won, march(cost, won, spacing=scale.spacing).labels * inside)
    return won


def _part(cutup: Cutup, piece: int, window: Window, mask: BoolArray, rank: int) -> Part:
    local = cutup.pieces[slices(window)]
    faces = interfaces(local)
    own = np.where(local.take(faces.inner) == piece, faces.inner, faces.outer)
    mine = (faces.pairs == piece).any(axis=1)
    shares = np.zeros(len(cutup.numbers))
    shares[faces.pairs[mine].sum(axis=1) - piece] = (faces.total(mask.take(own)) / faces.total())[
        mine
    ]
    return Part(piece, rank, window, mask, shares)
