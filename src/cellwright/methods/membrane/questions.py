"""The walls that the user should look at, the most doubtful first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.agglomeration import Graph, Score, agglomerate
from cellwright.algorithms.interfaces import interfaces
from cellwright.algorithms.logistic import sigmoid
from cellwright.arrays import FloatArray, IntArray
from cellwright.core.annotations import Click
from cellwright.core.image import slices
from cellwright.methods.membrane.cutting import close_dams
from cellwright.methods.membrane.cutup import Cutup
from cellwright.methods.membrane.evidence import AREA
from cellwright.methods.membrane.marks import DIFFERENT, SAME
from cellwright.methods.membrane.proof import Proof

_MATTERS = 0.1  # A wall matters less if it parts off less than this share of a typical cell.


@dataclass(frozen=True)
class Question:
    """Two voxels, one on each side of a wall, that may or may not be in the same cell.

    Attributes
    ----------
    view : int
        The axis of a stack along which the wall is best seen; both voxels lie in one plane.
    joined : bool
        Whether they are one cell now.
    doubt : float
        The probability that this is wrong.
    """

    first: tuple[int, ...]
    second: tuple[int, ...]
    view: int
    joined: bool
    doubt: float

    def answer(self, *, same: bool) -> Click:
        """Return the mark that records an answer."""
        first, second = (tuple(map(float, end)) for end in (self.first, self.second))
        return Click(first, SAME if same else DIFFERENT, second)


def doubtful_walls(proof: Proof, score: Score, below: float) -> Iterator[Question]:
    """Yield the walls between cells, and within them, that no mark has settled."""
    cutup, graph, owners = proof.claims.cutup, proof.claims.cutup.graph, proof.owners()
    cells, rows = graph.merged(owners)
    joined, scores = rows < 0, np.zeros(len(rows))
    scores[~joined] = score(cells)[rows[~joined]]
    scores[joined] = _inner_scores(proof, score)[joined]
    doubt = sigmoid(np.where(joined, 1, -1) * (scores - below))
    whole = np.bincount(owners, cutup.sizes)[owners]
    smaller = np.where(joined, cutup.sizes[graph.pairs].min(1), whole[graph.pairs].min(1))
    urgency = doubt * np.minimum(smaller / (_MATTERS * cutup.cell_size), 1) * _is_open(proof, rows)
    asked = set()
    # All pairs of pieces along one wall share a score. The broadest of them shows it best.
    for edge in np.lexsort((-graph.walls[:, AREA], -scores, -_of_whole_wall(urgency, scores))):
        ends = urgency[edge] > 0 and scores[edge] not in asked and _ends(cutup, *graph.pairs[edge])
        if ends:
            asked.add(scores[edge])
            yield Question(*ends, bool(joined[edge]), float(doubt[edge]))


def _of_whole_wall(urgency: FloatArray, scores: FloatArray) -> FloatArray:
    places = np.unique(scores, return_inverse=True)[1]
    highest = np.zeros(len(urgency))
    np.maximum.at(highest, places, urgency)
    return np.asarray(highest[places])


def _inner_scores(proof: Proof, score: Score) -> FloatArray:
    """Assemble each cell from its pieces again, and return each wall's score as it goes."""
    graph, table = proof.claims.cutup.graph, proof.table
    together, names = np.arange(len(table)), proof.claims.names
    _, first, places = np.unique(names, return_index=True, return_inverse=True)
    together = np.where(names > 0, first[places], together)
    together[table == 0] = 0
    for a, b, same in proof.answers:
        if same and table[a] == table[b]:
            together[together == together[b]] = together[a]

    def within_cells(merged: Graph) -> FloatArray:
        return np.where(np.ptp(table[merged.pairs], axis=1) == 0, score(merged), np.inf)

    return agglomerate(graph, within_cells, below=np.inf, together=together).scores


def _is_open(proof: Proof, rows: IntArray) -> FloatArray:
    """Say which walls are not the outside's, a locked cell's, or decided by strokes or answers."""
    ends = proof.table[proof.claims.cutup.graph.pairs]
    painted = np.isin(ends, proof.vouched_for()).all(axis=1) & (rows >= 0)
    answered = [sorted(proof.table[[a, b]]) for a, b, _ in proof.answers]
    keys = np.sort(ends) @ [1 << 32, 1]
    decided = np.isin(keys, np.reshape(answered, (-1, 2)) @ [1 << 32, 1]) & (rows >= 0)
    return np.asarray(~(painted | decided | np.isin(ends, [0, *proof.locks.labels]).any(axis=1)))


def _ends(cutup: Cutup, a: int, b: int) -> tuple[tuple[int, ...], tuple[int, ...], int] | None:
    """Return a voxel well within each of two pieces, across the middle of their wall."""
    spacing, ndim = np.array(cutup.scale.spacing), cutup.pieces.ndim
    reach = np.ceil(cutup.scale.diameter / 6 / spacing).astype(int) + 2
    start = (cutup.boxes[[a, b], :, 0].max(axis=0) - reach).clip(0)
    stop = cutup.boxes[[a, b], :, 1].min(axis=0) + reach
    pieces = cutup.pieces[slices(tuple(zip(start, stop, strict=True)))]
    sides = np.select([pieces == a, pieces == b], [1, 2])
    faces = interfaces(close_dams(sides)) if sides.size else None
    if faces is None or not (wall := (faces.pairs[faces.pair] == (1, 2)).all(axis=1)).any():
        return None
    axes, inner, outer = faces.axis[wall] + ndim - 3, faces.inner[wall], faces.outer[wall]
    facing = np.bincount(axes, minlength=ndim) / spacing
    view = int(ndim == 3 and facing[0] > 2 * facing[1:].sum())
    places = np.transpose(np.unravel_index(inner, pieces.shape))
    distances = np.linalg.norm((places - places.mean(axis=0)) * spacing, axis=1)
    for face in np.lexsort((distances, (axes == view) & (ndim == 3)))[:20]:
        axis, place = axes[face], places[face]
        line = sides[(*place[:axis], slice(None), *place[axis + 1 :])]
        offsets = np.arange(len(line)) - place[axis]
        goal = np.sign(outer[face] - inner[face]) * (reach[axis] - 2)
        costs = [
            np.where(line == s, np.abs(offsets - g), np.inf) for s, g in ((1, -goal), (2, goal))
        ]
        if np.isfinite(np.min(costs, axis=1)).all():
            ends = np.array([start + place] * 2)
            ends[:, axis] += offsets[np.argmin(costs, axis=1)]
            return tuple(ends[0].tolist()), tuple(ends[1].tolist()), view
    return None
