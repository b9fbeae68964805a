"""What one image teaches: its clicks on the grid, and where they are known to be all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cellwright.algorithms.peaks import values_at
from cellwright.arrays import BoolArray, FloatArray
from cellwright.core.annotations import Region
from cellwright.methods.detector.field import Field

_AROUND_A_CLICK = 0.55  # In diameters: what a lone click says something about.
_BLOCK = 4  # In diameters: the side of the squares that are held back.


@dataclass(frozen=True, eq=False)
class Lesson:
    """A field with its clicks.

    Attributes
    ----------
    places : (N, 3) array
    labels : (N, outputs) array
        All false for a click on the background.
    complete : (Y, X) array
        Where every cell is clicked, in all planes.
    held_back : (Y, X) array
        The part of that which is kept for checking.
    """

    field: Field
    places: FloatArray
    labels: BoolArray
    complete: BoolArray
    held_back: BoolArray

    def known(self, *, holding_back: bool) -> BoolArray:
        """Return the (Z, Y, X) places whose truth is known."""
        known = np.repeat(self.complete[None], self.field.signal.shape[1], axis=0)
        reach = np.maximum(_AROUND_A_CLICK * self.field.cell, 1)
        for place in self.places[~self.lie_in(self.complete, self.places)]:
            starts = np.maximum(np.ceil(place - reach), 0).astype(int)
            box = known[*map(slice, starts, np.floor(place + reach).astype(int) + 1)]
            offsets = np.moveaxis(np.indices(box.shape), 0, -1) + starts - place
            box |= np.linalg.norm(offsets / reach, axis=-1) <= 1
        return known & ~self.held_back if holding_back else known

    @staticmethod
    def lie_in(area: BoolArray, places: FloatArray) -> BoolArray:
        """Say which places are in an area of the XY plane."""
        return values_at(area, places[:, 1:].round().astype(int))


def lesson_of(
    field: Field, places: FloatArray, labels: BoolArray, regions: Sequence[Region], *, whole: bool
) -> Lesson:
    """Cut a field down to what its clicks, given in the image's pixels, say something about."""
    places, shape = field.to_grid(places), field.signal.shape[2:]
    complete = np.full(shape, whole)
    for region in sorted(regions, key=lambda each: each.excluded):
        left, top, right, bottom = region.outline.bounds
        starts, stops = field.to_grid(np.array([[top, left], [bottom + 1, right + 1]]))[:, 1:]
        box = complete[*map(slice, starts.clip(0).astype(int), stops.clip(0).astype(int) + 2)]
        y, x = (np.indices(box.shape).T + starts.clip(0).astype(int) + 0.5).T / field.zoom[
            1:, None, None
        ]
        box[region.contains(y - 0.5, x - 0.5)] = not region.excluded
    used = np.vstack([places[:, 1:], np.argwhere(complete)])
    margin = 4 * field.cell[1]
    starts = np.maximum(used.min(axis=0) - margin, 0).astype(int) // 32 * 32
    window = tuple(map(slice, starts, (used.max(axis=0) + margin).astype(int)))
    part = replace(field, signal=field.signal[:, :, *window])
    return Lesson(
        part, places - (0, *starts), labels, complete[window], np.zeros_like(complete[window])
    )


def hold_back(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Set a fifth of the fully clicked ground aside, in squares, unless clicks are too few."""
    chosen = []
    for lesson in lessons:
        rows, columns = (
            np.indices(lesson.complete.shape) / (_BLOCK * lesson.field.cell[1])
        ).astype(int)
        chosen.append(replace(lesson, held_back=lesson.complete & ((rows + 2 * columns) % 5 == 2)))
    labels = np.vstack([each.labels for each in chosen])
    aside = np.concatenate([each.lie_in(each.held_back, each.places) for each in chosen])
    enough = labels[aside].any(axis=1).sum() >= 5 and labels[~aside].any(axis=0).all()
    return chosen if enough else list(lessons)
