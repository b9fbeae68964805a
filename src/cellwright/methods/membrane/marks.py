"""The strokes and clicks that `membrane` understands, and where they lie."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.labels import nonzero
from cellwright.arrays import IntArray
from cellwright.core.annotations import Click
from cellwright.core.method import Mark

OUTSIDE = 1
"""The stroke value of what is no cell. Every other value is one cell."""

SAME, DIFFERENT = "same", "different"
CLICKS = {
    "cell": Mark("", "#7ae582", ""),
    "": Mark("", "#7ae582", ""),  # A plain point is a seed.
    "outside": Mark("", "#9a9a9a", ""),
    SAME: Mark("", "#2ec4b6", "", paired=True),
    DIFFERENT: Mark("", "#ff9f1c", "", paired=True),
}


@dataclass(frozen=True, eq=False)
class Seeds:
    """The flat index and the value of each painted voxel. A point is a stroke of one voxel."""

    voxels: IntArray
    values: IntArray
    first_point: int = 0  # The value of the first point, if there are any.


def gather_seeds(
    strokes: IntArray | None, clicks: tuple[Click, ...], shape: tuple[int, ...]
) -> Seeds:
    """List the strokes and the points. A point on a stroke, or on an earlier one, adds nothing."""
    voxels = np.empty(0, np.intp) if strokes is None else nonzero(strokes)
    values = np.empty(0, int) if strokes is None else strokes.take(voxels).astype(int)
    points = [click for click in clicks if click.partner is None]
    if not points:
        return Seeds(voxels, values)
    fresh = values.max(initial=OUTSIDE) + 1 + np.arange(len(points))
    values = np.append(values, np.where([p.kind == "outside" for p in points], OUTSIDE, fresh))
    voxels, first = np.unique(np.append(voxels, flat(points, shape)), return_index=True)
    return Seeds(voxels, values[first], int(fresh[0]))


def flat(clicks: Sequence[Click], shape: tuple[int, ...]) -> IntArray:
    """Return the flat index of each click's voxel."""
    pixels = np.array([click.pixel for click in clicks], np.intp).reshape(-1, len(shape))
    return np.asarray(np.ravel_multi_index(tuple(pixels.T), shape))
