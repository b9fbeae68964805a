"""The verbs that work on a finished run: compare, exclude, export, and correct."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.recipe import Recipe
from cellwright.errors import InputError, UsageError
from cellwright.io.files import existing
from cellwright.io.folder import RECIPE, OutputFolder, is_output_folder
from cellwright.io.records import Record
from cellwright.io.sheets import load_sheet
from cellwright.study import exports
from cellwright.study.api import load_recipe
from cellwright.study.comparison import Comparison
from cellwright.study.inputs import Input, input_of
from cellwright.study.publishing import publish
from cellwright.study.task import Task, analyse_input


def compare(folder: str | Path, /, samples: Any = None) -> pd.DataFrame:
    """Compare the groups of a run, add that to its report, and return ``comparison.csv``.

    `samples` is a sample sheet, as a file or a table; by default the one that was last given.
    """
    return compare_folder(folder, samples, Context()).table


def exclude(
    folder: str | Path, images: str | Sequence[str], /, *, reason: str = "", undo: bool = False
) -> None:
    """Leave images, named as in ``images.csv``, out of all sums; or take them in again."""
    output, recipe = open_folder(folder)
    with output.held():
        heads, stems = output.heads(), []
        for name in [images] if isinstance(images, str) else images:
            if not (own := [head.stem for head in heads if name in {head.image, head.stem}]):
                raise UsageError(f'{folder} has no image "{name}". Name it as images.csv does.')
            stems += own
        for stem in stems:
            output.exclude(stem, None if undo else reason)
        publish(output, recipe, Context())


def export(folder: str | Path, /, *kinds: str, overwrite: bool = False) -> list[Path]:
    """Write ``rois`` for ImageJ, ``geojson`` for QuPath and ``panels``; return their folders."""
    if unknown := set(kinds) - set(exports.KINDS):
        raise UsageError(
            f'There is no export "{unknown.pop()}". Choose from: {", ".join(exports.KINDS)}.'
        )
    output, recipe = open_folder(folder)
    with output.held():
        return exports.export(output, recipe, kinds or exports.KINDS, overwrite, Context())


def open_folder(path: str | Path) -> tuple[OutputFolder, Recipe]:
    """Return the output of a run, and its recipe."""
    if not is_output_folder(place := existing(path)):
        raise UsageError(f'{place} holds no results. Name the folder that "cellwright run" wrote.')
    recipe = load_recipe(place / RECIPE)
    folder = OutputFolder(place, recipe.method)
    folder.manifest()
    return folder, recipe


def compare_folder(path: str | Path, sheet: Any, context: Context) -> Comparison:
    """Do the work of `compare`."""
    folder, recipe = open_folder(path)
    with folder.held():
        samples = folder.samples()
        if sheet is not None:
            stems = {head.image: Input(head.image, Path()).stem for head in folder.heads()}
            samples = load_sheet(sheet).samples(stems)
        if len({row["group"] for row in samples.values()}) < 2:
            raise UsageError(
                "A comparison needs a sample sheet with two groups or more. Give --samples."
            )
        folder.keep_samples(samples)
        comparison = publish(folder, recipe, context)
    assert comparison
    return comparison


def correct(
    folder: OutputFolder, recipe: Recipe, head: Record, marks: Annotations, context: Context
) -> None:
    """Analyse one image again with the user's corrections, and let the tables follow."""
    each = replace(input_of(folder, head), annotations=marks, complete=True)
    with folder.held():
        (record,) = analyse_input(Task(recipe, {}, folder), each, context).records
        publish(folder, recipe, context)
    if record.reason:
        raise InputError(record.reason)
