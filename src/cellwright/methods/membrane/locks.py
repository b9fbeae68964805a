"""Cells that the user has locked keep their label and every voxel, whatever else changes."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.flooding import flood
from cellwright.algorithms.labels import nonzero
from cellwright.algorithms.overlap import overlaps
from cellwright.arrays import IntArray
from cellwright.core.image import slices
from cellwright.methods.membrane.cutup import Cutup
from cellwright.methods.membrane.marks import Seeds

_MOSTLY = 0.75


@dataclass(frozen=True, eq=False)
class Locks:
    """Locked cells in terms of pieces. They fit exactly, until a setting changes the pieces.

    Attributes
    ----------
    labels : array
        Those of the locked cells.
    held : (P,) array
        The locked cell that each piece is mostly in, or 0.
    missing : Seeds
        Locked voxels that lie in other pieces, with their labels.
    surplus : Seeds
        Voxels of held pieces that are not locked, with the nearest free piece.
    """

    labels: IntArray
    held: IntArray
    missing: Seeds
    surplus: Seeds


def fit_locks(cutup: Cutup, locked: IntArray | None) -> Locks:
    """Match the locked cells to the pieces."""
    held, none = np.zeros(len(cutup.numbers), int), Seeds(np.empty(0, int), np.empty(0, int))
    if locked is None:
        return Locks(none.values, held, none, none)
    voxels = nonzero(locked)
    under, values = cutup.pieces.take(voxels), locked.take(voxels)
    pieces, labels, counts = overlaps(under, values)
    mostly = (counts > _MOSTLY * cutup.sizes[pieces]) & (pieces > 0)
    held[pieces[mostly]] = labels[mostly]
    astray = held[under] != values
    covered = np.bincount(pieces, counts, len(held))
    exceeding = np.flatnonzero((held > 0) & (covered < cutup.sizes)).tolist()
    surplus = [none, *(_surplus(cutup, locked, held, piece) for piece in exceeding)]
    return Locks(
        np.unique(labels),
        held,
        Seeds(voxels[astray], values[astray]),
        Seeds(
            np.concatenate([s.voxels for s in surplus]), np.concatenate([s.values for s in surplus])
        ),
    )


def _surplus(cutup: Cutup, locked: IntArray, held: IntArray, piece: int) -> Seeds:
    box = (cutup.boxes[piece] + [-1, 1]).clip(0)
    pieces, free = cutup.pieces[slices(box.tolist())], locked[slices(box.tolist())] == 0
    spare = free & (pieces == piece)
    markers = np.where(
        spare, 0, np.where(free & (held[pieces] == 0), pieces.astype(np.int32) + 1, -1)
    )
    nearest = flood(np.zeros(pieces.shape, np.float32), markers)[spare].clip(1) - 1
    places = np.argwhere(spare) + box[:, 0]
    return Seeds(np.ravel_multi_index(tuple(places.T), locked.shape), nearest)
