"""Regrouping the pieces of the cells that marks touch. All other cells stay as they are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellwright.algorithms.agglomeration import Graph, agglomerate
from cellwright.arrays import IntArray
from cellwright.core.annotations import Click
from cellwright.methods.membrane.evidence import mean_strength
from cellwright.methods.membrane.marks import SAME


class Answer(NamedTuple):
    """Two pieces, and whether they are one cell."""

    first: int
    second: int
    same: bool


def place_answers(clicks: Sequence[Click], pieces: IntArray) -> list[Answer]:
    """Return the answers in order, each about the pieces at its two ends."""
    ends = ((click, click.other_end()) for click in clicks if click.partner is not None)
    return [Answer(int(pieces[a.pixel]), int(pieces[b.pixel]), a.kind == SAME) for a, b in ends]


def regroup(graph: Graph, cells: IntArray, names: IntArray, answers: Sequence[Answer]) -> IntArray:
    """Return each piece's owner, once names and answers bind.

    Pieces of one name are one cell, and those of two never are. Answers yield to names, and to
    later answers. A cell in which marks disagree is divided along its strongest walls.
    """
    named = np.flatnonzero(names)
    _, first, places = np.unique(names[named], return_index=True, return_inverse=True)
    owners = np.arange(len(names))
    owners[named] = named[first][places]
    apart = _bind_answers(owners, names, answers)
    anchors = np.append(named, np.array([answer[:2] for answer in answers], int))
    # Where all the marks in a cell agree, the whole of it follows them.
    lead = np.arange(len(names))
    lead[cells[anchors]] = owners[anchors]
    disputed = np.zeros(len(names), bool)
    disputed[cells[anchors][lead[cells[anchors]] != owners[anchors]]] = True
    owners = np.where(disputed[cells], owners, lead[cells])
    if not disputed.any():
        return owners
    ends = cells[graph.pairs]
    inner = graph.only((ends[:, 0] == ends[:, 1]) & disputed[ends[:, 0]])
    return agglomerate(
        inner, mean_strength, below=np.inf, together=owners, marked=names > 0, apart=apart
    ).owners


def _bind_answers(owners: IntArray, names: IntArray, answers: Sequence[Answer]) -> IntArray:
    """Join `owners` in place as the answers say, the latest first; return the pairs kept apart."""
    apart, named = np.empty((0, 2), int), names > 0
    for first, second, same in reversed(answers):
        a, b = sorted(owners[[first, second]])
        if a != b and not same:
            apart = np.vstack([apart, (first, second)])
        barred = (named[a] and named[b]) or (np.sort(owners[apart]) == (a, b)).all(axis=1).any()
        if same and not barred:
            owners[owners == b], named[a] = a, named[a] or named[b]
    return apart
