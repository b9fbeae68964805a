"""Which pieces each stroke claims for its cell."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.interfaces import group
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.methods.membrane import splitting
from cellwright.methods.membrane.cutup import Cutup, Grouping
from cellwright.methods.membrane.marks import OUTSIDE, Seeds

# A stroke only grazes a cell that holds less than this share of it, and whose section it hardly
# covers. Then the painted voxels change sides, and the rest of that cell does not.
_SHARE_OF_STROKE, _SHARE_OF_SECTION = 0.25, 0.05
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
    firm = firm_voxels(cutup, cells.owners[under], np.bincount(cells.owners, cutup.sizes), seeds.values)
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
    return Claims(divided, inherited, names, Seeds(seeds.voxels[~firm], seeds.values[~firm]))


def firm_voxels(cutup: Cutup, cells: IntArray, sizes: FloatArray, values: IntArray) -> BoolArray:
    """Say which painted voxels lie in a cell that their stroke does more than graze.

    `cells` has each voxel's cell, as an index of `sizes`.
    """
    keys, places = group(cells << 32 | values)
    strokes, stroke = group(keys & (1 << 32) - 1)
    counts, most = np.bincount(places), np.zeros(len(strokes), int)
    np.maximum.at(most, stroke, counts)
    of_stroke = np.minimum(_SHARE_OF_STROKE * np.bincount(stroke, counts), most)[stroke]
    section = sizes[keys >> 32].clip(None, cutup.cell_size) ** (2 / len(cutup.shape))
    return np.asarray((counts >= np.minimum(of_stroke, _SHARE_OF_SECTION * section))[places])
