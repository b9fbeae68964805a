"""Which pieces each stroke claims for its cell."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.interfaces import group
from cellwright.arrays import BoolArray, IntArray
from cellwright.core.context import Context
from cellwright.methods.membrane import splitting
from cellwright.methods.membrane.cutup import Cutup, Grouping
from cellwright.methods.membrane.marks import OUTSIDE, Seeds

# A stroke only grazes a cell that holds less than this share of it, and whose section it hardly
# covers. Then the painted voxels change sides, and the rest of that cell does not.
_SHARE_OF_STROKE, _SHARE_OF_SECTION = 0.25, 0.012
_NEAR = 1 / 16  # In diameters. What lies this near a stroke's own cell is no claim on another,
_SMALL = 0.1  # unless that is smaller than this share of a cell.
_OPEN_SPACE = 3  # An outside piece of more cells than this cannot be one that was missed.


@dataclass(frozen=True, eq=False)
class Claims:
    """Pieces, divided so that none has two strokes, and their cells before any correction.

    Attributes
    ----------
    names : (P,) array
        The value of the stroke that claims each piece, or 0.
    grazes : Seeds
        Painted voxels that claim nothing.
    """

    cutup: Cutup
    cells: Grouping
    names: IntArray
    grazes: Seeds


def stake_claims(cutup: Cutup, cells: Grouping, seeds: Seeds, context: Context) -> Claims:
    """Give each piece to the stroke on it, dividing those that have several."""
    under = cutup.pieces.take(seeds.voxels).astype(np.intp)
    firm = firm_voxels(cutup, cells.owners, seeds)
    voxels, values, under = seeds.voxels[firm], seeds.values[firm], under[firm]
    vast = cells.outside & (cutup.sizes > _OPEN_SPACE * cutup.cell_size)
    vast[0] = True
    pieces, painted = np.divmod(np.sort(group(under << 32 | values)[0]), 1 << 32)
    parts: list[splitting.Part] = []
    for piece in np.flatnonzero(np.bincount(pieces, minlength=len(vast)) + vast > 1).tolist():
        own = np.array([voxels[under == piece], values[under == piece]], np.int64).tobytes()
        if vast[piece]:
            missed = painted[(pieces == piece) & (painted != OUTSIDE)].tolist()
            parts += [context.step(splitting.reclaim, cutup, piece, own, value) for value in missed]
        else:
            parts += context.step(splitting.divide, cutup, piece, own)
    divided, parents = context.step(splitting.with_parts, cutup, (*parts,))
    names = np.zeros(len(parents), int)
    names[divided.pieces.take(voxels)] = values
    names[np.flatnonzero(vast)] = OUTSIDE
    inherited = Grouping(cells.owners[parents], cells.outside[parents])
    grazes = Seeds(seeds.voxels[~firm], seeds.values[~firm])
    return Claims(divided, inherited, names, grazes)


def firm_voxels(cutup: Cutup, owners: IntArray, seeds: Seeds) -> BoolArray:
    """Say which painted voxels lie in a cell that their stroke does more than graze."""
    keys, places = group(owners[cutup.pieces.take(seeds.voxels)] << 32 | seeds.values)
    (cell, value), counts = np.divmod(keys, 1 << 32), np.bincount(places)
    strokes, stroke = group(value)
    home, order = np.zeros(len(strokes), int), np.argsort(counts)
    home[stroke[order]] = cell[order]
    at_home, sizes = cell == home[stroke], np.bincount(owners, cutup.sizes)[cell]
    # A plane may cut a wall so flatly that much of a stroke lies just beyond it.
    away = np.flatnonzero((~at_home & (sizes > _SMALL * cutup.cell_size))[places])
    near = _lie_near(cutup, owners, seeds.voxels[away], home[stroke[places[away]]])
    deep = counts - np.bincount(places[away[near]], minlength=len(keys))
    section = sizes.clip(None, cutup.cell_size) ** (2 / len(cutup.shape))
    length = np.bincount(stroke, counts)[stroke]
    enough = np.minimum(_SHARE_OF_STROKE * length, _SHARE_OF_SECTION * section)
    return np.asarray((at_home | (deep >= enough))[places])


def _lie_near(cutup: Cutup, owners: IntArray, voxels: IntArray, cells: IntArray) -> BoolArray:
    """Say which voxels have a given cell a short way off along some axis."""
    places, near = np.array(np.unravel_index(voxels, cutup.shape)), np.zeros(len(voxels), bool)
    reach = np.ceil(_NEAR * cutup.scale.diameter / np.array(cutup.scale.spacing)).astype(int)
    for offset in (*np.diag(reach), *-np.diag(reach)):
        others = np.ravel_multi_index(tuple(places + offset[:, None]), cutup.shape, mode="clip")
        near |= owners[cutup.pieces.take(others)] == cells
    return near
