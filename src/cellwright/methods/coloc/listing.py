"""Naming the markers of an image, and listing its cells by them."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cellwright.arrays import BoolArray
from cellwright.core.annotations import Click
from cellwright.core.image import Image
from cellwright.core.result import coordinates
from cellwright.errors import UsageError
from cellwright.methods.coloc import cells, classes, summary
from cellwright.methods.coloc.classes import Vocabulary
from cellwright.methods.coloc.model import ColocModel
from cellwright.methods.coloc.settings import ColocSettings
from cellwright.methods.coloc.survey import Survey


def vocabulary(
    model: ColocModel, usual: Sequence[str], clicks: Sequence[Click], settings: ColocSettings
) -> Vocabulary:
    """Return the model's markers, or else the `usual` ones; then any that the user has added."""
    named = classes.markers_of(settings.markers.replace(",", "+")) if settings.markers else []
    known = model.assay.words if model.assay else _renamed(usual, named, clicks)
    further = named if model.assay else named[len(known.markers) :]
    return known.with_classes([*map(classes.class_of, clicks), *further])


def _renamed(usual: Sequence[str], named: Sequence[str], clicks: Sequence[Click]) -> Vocabulary:
    """Give the first guess's markers the user's names, except those that are already clicked."""
    if len({name.casefold() for name in named}) < len(named):
        raise UsageError("Setting markers: give each marker a name of its own.")
    used = {m.casefold() for click in clicks for m in classes.markers_of(classes.class_of(click))}
    pairs = itertools.zip_longest(usual, named[: len(usual)])
    chosen = [old if old.casefold() in used else new or old for old, new in pairs]
    return Vocabulary(
        tuple(chosen if len({c.casefold() for c in chosen}) == len(chosen) else usual)
    )


def table(
    found: cells.Cells,
    standing: BoolArray | None,
    measures: pd.DataFrame,
    words: Vocabulary,
    settings: ColocSettings,
) -> pd.DataFrame:
    """List the cells that stand; without `standing`, these are the clicked ones."""
    rows = slice(None) if standing is None else standing
    places, scores = found.places[rows], found.scores[rows]
    has = scores >= settings.least_score
    columns = {
        **coordinates(places),
        "excluded": pd.array([""] * len(places), "str"),
        "class": pd.array(words.names(has), "str"),
        "score": np.where(has, scores, 1).min(axis=1),
        "clicked": np.full(len(places), standing is None),
        **{summary.HAS + marker: own for marker, own in zip(words.markers, has.T, strict=True)},
        **{
            summary.SCORE + marker: own for marker, own in zip(words.markers, scores.T, strict=True)
        },
        **{str(name): column.to_numpy()[rows] for name, column in measures.items()},
        **dict(zip(("box_height", "box_width"), found.sizes[rows].T, strict=True)),
    }
    return pd.DataFrame(columns)


def numbered(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join tables of cells, and label their rows."""
    objects = pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
    objects.insert(0, "label", np.arange(1, len(objects) + 1))
    return objects


def census(words: Vocabulary, model: ColocModel, survey: Survey, image: Image) -> summary.Census:
    """Return what counting needs to know of the markers and the image."""
    markers, assay = words.markers, model.assay
    combines = np.ones((len(markers),) * 2, bool)
    if assay:
        combines[: len(assay.combines), : len(assay.combines)] = assay.combines
    pairs = itertools.permutations(range(len(markers)), 2)
    ndim, calibrated = len(image.shape), image.pixel_size is not None
    return summary.Census(
        tuple(words.names(summary.possible_classes(markers, combines.tolist()))),
        tuple((markers[a], markers[b]) for a, b in pairs if combines[a, b]),
        markers[assay.everyone] if assay and assay.everyone is not None else "",
        tuple(survey.cell.tolist()),
        math.prod(image.spacing) / 1000**ndim if calibrated else math.prod(survey.steps) / 1e6,
        f"mm{ndim}" if calibrated else "megapixels",
    )
