"""From a field to cells, each with a score for every marker; and the user's corrections."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from cellwright.algorithms.peaks import values_at
from cellwright.arrays import BoolArray, FloatArray
from cellwright.core.annotations import Click
from cellwright.core.context import Context
from cellwright.methods.coloc import classes
from cellwright.methods.coloc.classes import Vocabulary
from cellwright.methods.coloc.model import ColocModel
from cellwright.methods.detector import blobs
from cellwright.methods.detector.field import Field
from cellwright.methods.detector.sightings import Sightings, gather

_FAINTEST = 0.1  # The lowest score that can be asked for.


@dataclass(frozen=True, eq=False)
class Cells:
    """In the image's pixels: centres (N, D) and boxes' sides (N, 2); and (N, markers) scores."""

    places: FloatArray
    sizes: FloatArray
    scores: FloatArray


def guess_cells(field: Field, *, bright_field: bool, ndim: int) -> Cells:
    """Take each channel for a marker, and its blobs for cells."""
    seen, count = blobs.first_guess(field, bright_field=bright_field), len(field.signal)
    combines = ~np.eye(1 if bright_field else count, dtype=bool)
    return _in_image(
        field, *gather(seen.only(seen.scores >= _FAINTEST), field.cell, combines), ndim
    )


def detect_cells(field: Field, model: ColocModel, context: Context, *, device: str) -> Cells:
    """Let the detector call each marker, and join the calls that fall on one cell."""
    from cellwright.methods.detector.inference import detect  # noqa: PLC0415  It loads torch.

    assert model.assay
    assert model.detector
    assay, design = model.assay, model.detector.design
    seen = detect(field, model.detector, context, device=device)
    seen, ndim = seen.only(seen.scores >= _FAINTEST), 2 + design.stack
    if design.plan.published:
        best, scores = gather(seen, field.cell, np.zeros((len(design.outputs),) * 2, bool))
        return _in_image(field, best, scores @ assay.words.rows(design.outputs), ndim)
    # However sure the network is, a marker needs some light in its own channel.
    homes = np.array([home or 0 for home in assay.homes])[seen.outputs]
    least = np.where([home is None for home in assay.homes], -np.inf, assay.faintest)
    lit = signal_at(field, seen.places)[np.arange(len(homes)), homes] >= least[seen.outputs]
    return _in_image(field, *gather(seen.only(lit), field.cell, np.array(assay.combines)), ndim)


def signal_at(field: Field, places: FloatArray) -> FloatArray:
    """Return the (N, C) mean signals in the middle of cells."""
    reach = max(round(0.35 * field.cell[1]), 1)
    offsets = np.indices((1, 2 * reach + 1, 2 * reach + 1)).reshape(3, -1).T - (0, reach, reach)
    pixels = places.round().astype(int)[:, None] + offsets[np.hypot(*offsets.T[1:]) <= reach]
    return np.column_stack([values_at(channel, pixels).mean(axis=1) for channel in field.signal])


def corrected(
    cells: Cells, clicks: tuple[Click, ...], words: Vocabulary, cell: FloatArray, least: float
) -> tuple[Cells, BoolArray]:
    """Return the cells that were clicked, and which of those found they leave standing.

    A click stands for the nearest cell on show within half a diameter.
    """
    places, labels = classes.clicked_cells(clicks, words, cell)
    standing = np.append(cells.scores.max(axis=1, initial=0) >= least, False)
    shown, reach = np.flatnonzero(standing), cell * (1.0, 0.5, 0.5)[-len(cell) :]
    _, nearest = KDTree(cells.places[shown] / reach).query(places / reach, distance_upper_bound=1)
    standing[np.append(shown, -1)[nearest]] = False
    real = labels.any(axis=1)
    return Cells(places[real], np.tile(cell[-2:], (real.sum(), 1)), 1.0 * labels[real]), standing[
        :-1
    ]


def widened(cells: Cells, markers: int) -> Cells:
    """Give cells a score of 0 for markers that the detector does not know yet."""
    return replace(
        cells, scores=np.pad(cells.scores, ((0, 0), (0, markers - cells.scores.shape[1])))
    )


def _in_image(field: Field, best: Sightings, scores: FloatArray, ndim: int) -> Cells:
    return Cells(field.to_image(best.places)[:, -ndim:], best.sizes / field.zoom[1:], scores)
