"""What clicks and strokes say about single nuclei of their own image."""

import numpy as np

from cellwright.algorithms.labels import Shapes, keep
from cellwright.arrays import BoolArray, IntArray
from cellwright.core.annotations import Click
from cellwright.methods.stain.marks import LEAVE_OUT

EDITS, FLIPS = ("add", "remove"), ("flip", "positive", "negative")


def edit_nuclei(
    nuclei: IntArray, clicks: tuple[Click, ...], *, diameter: float, aspect: float
) -> IntArray:
    """Add and remove nuclei, in the order of the clicks."""
    if not clicks:
        return nuclei
    edited, count = nuclei.copy(), int(nuclei.max())
    present = np.ones(count + len(clicks), bool)
    present[count:] = False
    for label, click in enumerate(clicks, count + 1):
        margins = (int(3 * diameter / aspect) + 1, int(3 * diameter) + 1)
        starts = np.maximum(np.subtract(click.pixel, margins), 0)
        near = edited[tuple(map(slice, starts, np.add(click.pixel, margins)))]
        y, x = np.indices(near.shape) - (click.pixel - starts)[:, None, None]
        clicked = edited[click.pixel]
        near[~np.r_[True, present][near]] = 0  # What was removed and reached beyond `near`.
        if click.kind == "add":
            new = _new_nucleus(near, y * aspect, x, edited[click.pixel], diameter)
            near[new], present[label - 1] = label, new.any()
        elif clicked:
            near[near == clicked], present[clicked - 1] = 0, False
    return keep(edited, present)


def _new_nucleus(
    near: IntArray, y: IntArray, x: IntArray, clicked: int, diameter: float
) -> BoolArray:
    """Return a disc on free ground or, for a click in a nucleus, its side of that nucleus.

    A click at the centre of a nucleus adds nothing: that one has been found since.
    """
    if not clicked:
        return np.asarray((np.hypot(y, x) <= diameter / 2) & (near == 0))
    old = near == clicked
    centre_y, centre_x = y[old].mean(), x[old].mean()
    if np.hypot(centre_y, centre_x) < 0.2 * diameter:
        return np.zeros(old.shape, bool)
    return np.asarray(old & ((y - centre_y) * centre_y + (x - centre_x) * centre_x < 0))


def painted_nuclei(nuclei: IntArray, shapes: Shapes, strokes: IntArray | None) -> IntArray:
    """Return the kind of stroke through the middle of each nucleus, or 0; a graze is none."""
    votes = np.zeros((len(shapes.areas), LEAVE_OUT + 1), int)
    if strokes is not None:
        pixels = np.flatnonzero(strokes != 0)
        pixels = pixels[nuclei.ravel()[pixels] > 0]
        rows = nuclei.ravel()[pixels] - 1
        offsets = np.column_stack(np.divmod(pixels, nuclei.shape[1])) - shapes.centroids[rows]
        central = np.hypot(*offsets.T) < 0.35 * shapes.diameters[rows]
        np.add.at(votes, (rows[central], strokes.ravel()[pixels[central]]), 1)
    return np.asarray(votes.argmax(axis=1))


def apply_flips(positive: BoolArray, cells: IntArray, clicks: tuple[Click, ...]) -> BoolArray:
    """Turn the clicked cells positive or negative, in the order of the clicks."""
    flipped = positive.copy()
    for click in clicks:
        if click.kind in FLIPS and (label := cells[click.pixel]):
            wanted = click.kind == "positive"
            flipped[label - 1] = not flipped[label - 1] if click.kind == "flip" else wanted
    return flipped
