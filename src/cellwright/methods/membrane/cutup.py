"""An image cut into pieces: the slow work, which no correction has to repeat."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.agglomeration import Graph, Score, agglomerate
from cellwright.algorithms.labels import moments_of
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.methods.membrane.evidence import BRIGHTNESS, EMPTY, NUCLEI, RIM, SIZE, mean_strength
from cellwright.methods.membrane.grid import Grid, Scale

HUGE = 12
"""A region of more than this many typical cells is not one."""
_SCRAP = 0.06  # Nor is one of less than this, unless the image's edge has cut most of it off.


@dataclass(frozen=True, eq=False)
class Cutup:
    """Pieces that are each part of one cell, or of the outside. Arrays have a row for each.

    Attributes
    ----------
    pieces : label image
        At the image's own resolution. Piece 0, which may be empty, is certainly outside.
    graph : Graph
        Measured on the grid.
    wall : array
        How wall-like each voxel of the grid is.
    numbers : (P,) array
        A cell's label is the lowest number among its pieces, so it lasts as long as they do.
    sizes, boxes : arrays
        In the image's voxels.
    settled : bool
        The pieces are already cells, as those of another tool are.
    """

    pieces: IntArray
    graph: Graph
    wall: FloatArray
    scale: Scale
    numbers: IntArray
    sizes: FloatArray
    boxes: IntArray
    settled: bool

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the image."""
        return self.pieces.shape

    @property
    def cell_size(self) -> float:
        """The image's voxels in a typical cell."""
        return float(self.scale.cell_size * self.scale.steps.prod())


@dataclass(frozen=True, eq=False)
class Grouping:
    """For each piece, the piece that stands for its cell, and whether that is the outside."""

    owners: IntArray
    outside: BoolArray


def assemble(
    pieces: IntArray, graph: Graph, grid: Grid, numbers: IntArray, *, settled: bool
) -> Cutup:
    """Measure the pieces, and keep of the grid what corrections need."""
    moments = moments_of(pieces, count=len(numbers) - 1)
    sizes = np.append(pieces.size - moments.sizes.sum(), moments.sizes)
    boxes = np.concatenate([[[(0, n) for n in pieces.shape]], moments.boxes])
    return Cutup(pieces, graph, grid.wall, grid.scale, numbers, sizes, boxes, settled)


def group_pieces(graph: Graph, scale: Scale, score: Score, below: float = 0.0) -> Grouping:
    """Merge pieces into cells, give away the scraps that are left, and find the outside."""

    def scraps_first(merged: Graph) -> FloatArray:
        size, rim, nuclei = merged.regions[:, [SIZE, RIM, NUCLEI]].T
        scrap = (size < np.where(rim > 0, _SCRAP / 6, _SCRAP) * scale.cell_size) & (nuclei == 0)
        return np.where(scrap[merged.pairs].any(axis=1), mean_strength(merged), np.inf)

    marked = graph.regions[:, NUCLEI] > 0
    owners = agglomerate(graph, score, below=below, marked=marked).owners
    owners = agglomerate(graph, scraps_first, below=np.inf, together=owners, marked=marked).owners
    return Grouping(owners, _is_outside(graph.merged(owners)[0].regions, scale)[owners])


def _is_outside(regions: FloatArray, scale: Scale) -> BoolArray:
    """Say which regions reach the image's edge and are vast, empty, or dark and rather empty."""
    size = regions[:, SIZE]
    empty, brightness = regions[:, [EMPTY, BRIGHTNESS]].T / size.clip(1)
    vast = (size > HUGE * scale.cell_size) | (size > 0.9 * size.sum())
    cells = (size > 0) & ~vast & (empty < 0.25)
    dark = brightness < 0.2 * (np.median(brightness[cells]) if cells.any() else 0)
    void = (empty > np.where(dark, 0.25, 0.7)) & (regions[:, NUCLEI] == 0)
    outside: BoolArray = (regions[:, RIM] > 0) & (vast | void)
    outside[0] = True
    return outside


def ungrouped(cutup: Cutup) -> Grouping:
    """Take each piece for a cell."""
    owners = np.arange(len(cutup.numbers))
    return Grouping(owners, owners == 0)


def number_pieces(graph: Graph, grouping: Grouping) -> IntArray:
    """Return numbers from 1 for the largest piece of each cell, and then for all the others."""
    by_size = np.argsort(-graph.regions[:, SIZE], kind="stable")
    largest = np.zeros(len(by_size), bool)
    largest[by_size[np.unique(grouping.owners[by_size], return_index=True)[1]]] = True
    rank = np.where(grouping.outside, 2, ~largest)
    rank[0] = -1
    return np.argsort(np.argsort(rank, kind="stable"))
