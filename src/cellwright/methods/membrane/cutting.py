"""The ways to cut an image into pieces: from dense seeds, from the user's, or by given labels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cellwright.algorithms.agglomeration import Graph, agglomerate
from cellwright.algorithms.drainage import basins
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.flooding import flood
from cellwright.algorithms.grids import nearest, resize_nearest
from cellwright.algorithms.interfaces import group
from cellwright.algorithms.labels import rank_labels, relabel
from cellwright.algorithms.marching import march
from cellwright.algorithms.overlap import overlaps
from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.errors import InputError, UntaughtError
from cellwright.methods.membrane import evidence
from cellwright.methods.membrane.cutup import Cutup, assemble, group_pieces, number_pieces
from cellwright.methods.membrane.grid import Grid, onto_grid
from cellwright.methods.membrane.marks import OUTSIDE, Seeds
from cellwright.methods.membrane.nuclei import find_nuclei
from cellwright.methods.membrane.outlines import trace_outlines

SURE = -4.0
"""Walls with lower log odds are not kept. No teaching can restore them, though strokes can."""
MOST_LABEL = 10_000_000
_CERTAINLY_EMPTY = 0.9


def marching_cost(wall: FloatArray) -> FloatArray:
    """Return F. Its floor is what divides two seeds evenly where no wall parts them."""
    return wall + np.float32(0.001)


def fragments_of(grid: Grid, threads: int = 1) -> IntArray:
    """Return a fragment for each hollow between the walls."""
    return basins(gaussian(grid.wall, 1), threads=threads)


def cut_along_walls(pixels: Array, grid: Grid, nuclear: Array | None, context: Context) -> Cutup:
    """Cut the image into fragments, and merge those that surely belong together."""
    scale, threads = grid.scale, context.threads
    fragments, nuclei, territories = fragments_of(grid, threads), None, None
    if nuclear is not None:
        nuclei = find_nuclei(onto_grid(nuclear, replace(scale, ends=None), context), scale.detail)
        if not len(nuclei):
            raise InputError(
                "The nuclear channel shows no nuclei. Check nuclei_channel, or unset it."
            )
        territories = _march_from(nuclei, OUTSIDE + 1 + np.arange(len(nuclei)), grid, context)
        both = group(fragments.ravel().astype(np.int64) << 32 | territories.ravel())[1]
        fragments = both.reshape(fragments.shape) + 1
    fine = evidence.describe(
        fragments, grid, nuclei=nuclei, territories=territories, threads=threads
    )
    judge, marked = evidence.untaught(scale), fine.regions[:, evidence.NUCLEI] > 0
    merged = agglomerate(fine, judge, below=SURE, marked=marked).owners
    kept, owners = np.unique(merged, return_inverse=True)
    graph = fine.merged(owners, count=len(kept))[0]
    pieces = trace_outlines(relabel(fragments, owners), pixels, grid, context)
    numbers = number_pieces(graph, group_pieces(graph, scale, judge))
    return assemble(pieces, graph, grid, numbers, settled=False)


def cut_from_seeds(pixels: Array, grid: Grid, seeds: Seeds, context: Context) -> Cutup:
    """March from the user's strokes and points, one for each cell."""
    values, names = np.unique(np.append(seeds.values, OUTSIDE), return_inverse=True)
    if len(values) == 1:
        raise UntaughtError(
            "Cells are set to grow from your strokes and points, and none marks a cell. Mark "
            "each once, or let them grow from automatic seeds."
        )
    places = zip(
        np.unravel_index(seeds.voxels, pixels.shape), pixels.shape, grid.image.shape, strict=True
    )
    moved = tuple(nearest(new, old)[place] for place, old, new in places)
    voxels = np.ravel_multi_index(moved, grid.image.shape)
    regions = _march_from(voxels, names[:-1] + OUTSIDE, grid, context)
    pieces = trace_outlines(regions, pixels, grid, context) - OUTSIDE
    graph = evidence.describe(regions - OUTSIDE, grid, count=len(values) - 1)
    # Points keep their order, and strokes their values, whichever are added.
    numbers, points = values - OUTSIDE, values >= (seeds.first_point or np.inf)
    room = 1000 * -(-(values[-1] + 1 - seeds.first_point) // 1000) * points.any()
    numbers = np.where(points, values + 1 - seeds.first_point, numbers + room * (numbers > 0))
    return assemble(pieces, graph, grid, numbers, settled=True)


def adopt_cells(labels: IntArray, grid: Grid, describe: Callable[..., Graph]) -> Cutup:
    """Take another tool's cells for the pieces. They keep their labels."""
    if labels.max() > MOST_LABEL:
        raise InputError(
            f"The labels go up to {labels.max():,}; the limit is {MOST_LABEL:,}. Number them anew."
        )
    numbers = np.union1d(overlaps(labels, labels)[0], 0)
    pieces = rank_labels(labels, numbers)
    regions = resize_nearest(close_dams(pieces), grid.image.shape)
    graph = describe(regions, grid, count=len(numbers) - 1)
    return assemble(pieces, graph, grid, numbers, settled=True)


def close_dams(labels: IntArray) -> IntArray:
    """Let cells touch that a tool has parted by lines of background, up to three voxels wide."""
    dams, touching = np.zeros(labels.shape, bool), 0
    for axis in range(labels.ndim):
        lines, marks = np.moveaxis(labels, axis, 0), np.moveaxis(dams, axis, 0)
        for reach in range(1, 5):
            before, after = lines[:-reach], lines[reach:]
            across = (before != after) & (before > 0) & (after > 0)
            touching += int(np.count_nonzero(across)) * (reach == 1)
            for offset in range(1, reach):
                marks[offset : offset + len(across)] |= across
    dams &= labels == 0
    if np.count_nonzero(dams) <= touching:  # Most cells touch, so the gaps are real.
        return labels
    markers = np.where(dams | (labels > 0), labels.astype(np.int32), -1)
    return flood(np.zeros(labels.shape, np.float32), markers).clip(0)


def _march_from(voxels: IntArray, names: IntArray, grid: Grid, context: Context) -> IntArray:
    """March on the grid from some voxels, and from what is certainly outside."""
    seeds = (grid.outside > _CERTAINLY_EMPTY) * np.int32(OUTSIDE)
    seeds.put(voxels, names)
    cost = marching_cost(grid.wall)
    return march(cost, seeds, threads=context.threads, checkpoint=context.checkpoint).labels
