"""The cells as the user's marks leave them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cellwright.algorithms.labels import relabel
from cellwright.arrays import IntArray
from cellwright.core.annotations import Click
from cellwright.core.context import Context
from cellwright.methods.membrane.claims import Claims
from cellwright.methods.membrane.locks import Locks, fit_locks
from cellwright.methods.membrane.marks import OUTSIDE
from cellwright.methods.membrane.regrouping import Answer, place_answers, regroup


@dataclass(frozen=True, eq=False)
class Proof:
    """Labels, and how they came about. `table` has the label of each piece."""

    labels: IntArray
    table: IntArray
    claims: Claims
    answers: list[Answer]
    locks: Locks

    def owners(self) -> IntArray:
        """Return, for each piece, the first one with its label."""
        _, first, places = np.unique(self.table, return_index=True, return_inverse=True)
        return np.asarray(first[places])

    def parts_of_one(self) -> IntArray:
        """Return the labels that marks have cut from a cell that was found whole."""
        found, labels = np.unique([self.claims.cells.owners, self.table], axis=1)
        return np.asarray(labels[_repeated(found)])

    def vouched_for(self) -> IntArray:
        """Return the labels of the cells that are painted or locked."""
        return np.union1d(self.table[self.claims.names > OUTSIDE], self.locks.labels)


def bind_marks(
    claims: Claims, clicks: tuple[Click, ...], locked: IntArray | None, context: Context
) -> Proof:
    """Apply strokes, answers and locks, and label every voxel."""
    cutup, names = claims.cutup, claims.names
    answers, locks = place_answers(clicks, cutup.pieces), context.step(fit_locks, cutup, locked)
    owners = regroup(cutup.graph, claims.cells.owners, names, answers)
    table = _label_pieces(claims, owners, locks)
    labels = relabel(cutup.pieces, table, most=locks.labels.max(initial=0), threads=context.threads)
    labels.put(locks.surplus.voxels, table[locks.surplus.values])
    free = np.flatnonzero((names > 0) & (locks.held == 0))
    values, first = np.unique(names[free], return_index=True)
    grazes = np.isin(claims.grazes.values, values)
    if locked is not None:
        grazes &= locked.take(claims.grazes.voxels) == 0
    strokes = np.searchsorted(values, claims.grazes.values[grazes])
    labels.put(claims.grazes.voxels[grazes], table[free[first]][strokes])
    labels.put(locks.missing.voxels, locks.missing.values)
    return Proof(labels, table, claims, answers, locks)


def remarks_on(proof: Proof) -> list[str]:
    """Say which marks contradict each other, and what became of them."""
    names, table, held = proof.claims.names, proof.table, proof.locks.held
    remarks, named = [], np.flatnonzero(names)
    strokes, cells = np.unique([names[named], table[named]], axis=1)
    painted = np.bincount(cells)[cells] > 1
    unmet = np.isin(cells, held[held > 0]) & (painted | (strokes == OUTSIDE) | _repeated(strokes))
    if unmet.any():
        remarks.append(
            f"Strokes contradict the locked cell {cells[unmet][0]}, which stays as it is. "
            "Unlock it to change it."
        )
    latest = {frozenset(answer[:2]): answer for answer in proof.answers}.values()
    if count := sum((table[a] == table[b]) != same for a, b, same in latest):
        remarks.append(
            f"{count} of your answers cannot be followed: strokes, locks or later answers overrule "
            "them, or both their ends now lie in one piece. Strokes can mend those cells."
        )
    if len(scattered := np.setdiff1d(_scattered(proof), held)):
        stroke = strokes[cells == scattered[0]][0]
        remarks.append(
            f"Stroke {stroke} lies in cells that do not touch, and makes them one, cell "
            f"{scattered[0]}. Give each cell a stroke value of its own."
        )
    return remarks


def _label_pieces(claims: Claims, owners: IntArray, locks: Locks) -> IntArray:
    cutup, count, free = claims.cutup, len(owners), locks.held == 0
    lowest, name = np.full(count, np.iinfo(int).max), np.zeros(count, int)
    np.minimum.at(lowest, owners[free], cutup.numbers[free])
    np.maximum.at(name, owners, claims.names)
    lean = np.bincount(owners, np.where(claims.cells.outside, 1, -1) * (cutup.sizes + 1), count)
    outside = np.where(name > 0, name == OUTSIDE, lean > 0)
    table = np.where(outside[owners] | ~free, 0, lowest[owners])
    # After a change of settings, a locked cell's label may be another's number.
    spare = max(cutup.numbers.max(), locks.labels.max(initial=0))
    return np.where(free, table + spare * np.isin(table, locks.labels), locks.held)


def _repeated(values: IntArray) -> IntArray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts[places] > 1)


def _scattered(proof: Proof) -> IntArray:
    """Return the painted cells whose pieces do not hang together."""
    table, pairs = proof.table, proof.claims.cutup.graph.pairs
    inner = pairs[table[pairs[:, 0]] == table[pairs[:, 1]]]
    links = coo_array((np.ones(len(inner)), tuple(inner.T)), shape=(len(table),) * 2)
    painted = proof.claims.names > OUTSIDE
    cells = np.unique([table[painted], connected_components(links)[1][painted]], axis=1)[0]
    return np.unique(cells[_repeated(cells)])
