"""What one drag of the mouse means, given the cells on show.

Strokes have no order, so a new one could contradict earlier marks. Here it overrules them.
"""

from dataclasses import dataclass

import numpy as np

from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.core.annotations import Click
from cellwright.methods.membrane.claims import firm_voxels
from cellwright.methods.membrane.marks import DIFFERENT, OUTSIDE, SAME, Seeds
from cellwright.methods.membrane.proof import Proof

_ENDS = 0.25  # The share of a splitting stroke that stays at each end.
_CLEARLY_NEARER = 1.5


@dataclass(frozen=True, eq=False)
class Amendment:
    """New values for some painted voxels, and the answers that no longer hold."""

    painted: Seeds
    withdrawn: list[Click]


NOTHING = Amendment(Seeds(np.empty(0, int), np.empty(0, int)), [])


def merge(proof: Proof, seeds: Seeds, clicks: tuple[Click, ...], value: int) -> Amendment:
    """Give the value of a new stroke to the earlier ones in the cells that it crosses."""
    under, new = proof.labels.take(seeds.voxels), seeds.values == value
    stroke = Seeds(seeds.voxels[new], seeds.values[new])
    crossed = under[new][firm_voxels(proof.claims.cutup, proof.owners(), stroke)]
    crossed = np.setdiff1d(crossed, [0, *proof.locks.labels])
    earlier = np.isin(under, crossed) & ~new

    def contradicts(click: Click) -> bool:
        ends = [proof.labels[end.pixel] for end in (click, click.other_end())]
        return click.kind != SAME and bool(np.isin(ends, crossed).all())

    # Paint in a cell that is only grazed would nibble at it, and more paint in half of a split
    # would move the dividing line. The stroke that the half already has is enough.
    halves = np.intersect1d(under[earlier], proof.parts_of_one())
    needless = (
        new
        & (under > 0)
        & (~np.isin(under, [*crossed, *proof.locks.labels]) | np.isin(under, halves))
    )
    changed = earlier | needless
    painted = Seeds(seeds.voxels[changed], value * earlier[changed])
    return Amendment(painted, [click for click in clicks if contradicts(click)])


def split(proof: Proof, seeds: Seeds, clicks: tuple[Click, ...], value: int) -> Amendment | None:
    """Keep the two ends of a new stroke, as `value` and the next. Return None if it has none.

    Earlier strokes in their cells side with the nearer end. An end in no cell marks the outside.
    """
    labels, spacing, new = proof.labels, proof.claims.cutup.scale.spacing, seeds.values == value
    places = np.transpose(np.unravel_index(seeds.voxels, labels.shape)) * spacing
    if (ends := _ends(places[new])) is None:
        return None
    under = labels.take(seeds.voxels)
    cells = [int(np.bincount(under[new][end]).argmax()) for end in ends]
    names = [value + n if cell or not any(cells) else OUTSIDE for n, cell in enumerate(cells)]
    centres = np.array([places[new][end].mean(axis=0) for end in ends])

    def side(points: FloatArray) -> IntArray:
        first, second = np.linalg.norm(points[:, None] - centres, axis=2).T
        return np.select(
            [_CLEARLY_NEARER * first < second, _CLEARLY_NEARER * second < first], names
        )

    def contradicts(click: Click) -> bool:
        pixels = np.array([click.pixel, click.other_end().pixel])
        within = cells[0] == cells[1] == labels[click.pixel] and click.kind != DIFFERENT
        first, second = side(pixels * spacing)
        return bool(within and (first != second or not first))

    values = side(places) if cells[0] == cells[1] else np.where(under == cells[0], *names)
    values[new] = np.select(ends, names)
    changed = new | (np.isin(under, cells) & (under > 0))
    painted = Seeds(seeds.voxels[changed], values[changed])
    return Amendment(painted, [click for click in clicks if contradicts(click)])


def keep_ends(seeds: Seeds, value: int, shape: tuple[int, ...]) -> Amendment | None:
    """Split where no cells are on show: only make two strokes of the new one's ends."""
    voxels = seeds.voxels[seeds.values == value]
    ends = _ends(1.0 * np.transpose(np.unravel_index(voxels, shape)))
    return ends and Amendment(Seeds(voxels, np.select(ends, [value, value + 1])), [])


def _ends(places: FloatArray) -> tuple[BoolArray, BoolArray] | None:
    """Say which points of a stroke lie at its one end, and which at the other; None for a dab."""
    centred = places - places.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    if variances[-1] <= 2 * variances[-2]:
        return None
    along = centred @ directions[:, -1]
    along = (along - along.min()) / np.ptp(along)
    return along <= _ENDS, along >= 1 - _ENDS
