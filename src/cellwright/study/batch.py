"""One recipe over many inputs. A bad input fails alone."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cellwright.arrays import Array
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context, ignore
from cellwright.core.method import Example
from cellwright.core.recipe import Recipe
from cellwright.core.result import Result
from cellwright.errors import CellwrightError, InputError, UsageError
from cellwright.io.folder import REPORT, OutputFolder
from cellwright.io.images import Scene, read_layer
from cellwright.io.records import Record, joined
from cellwright.study import pipeline
from cellwright.study.clicks import fit_clicks
from cellwright.study.inputs import Input
from cellwright.study.overlay import overlay
from cellwright.study.report import write_report


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The tables of one run, with the columns of the files of the same names.

    Attributes
    ----------
    tables : dict
        The method's further tables, such as ``contacts``, by name.
    failures : dict
        The reason for each image that could not be analysed.
    report : Path or None
        The report, if there is an output folder.
    """

    objects: pd.DataFrame
    images: pd.DataFrame
    regions: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    failures: dict[str, str]
    recipe: Recipe
    report: Path | None
    _stems: list[str]
    _layers: dict[tuple[str, str], Path | Array]

    def labels(self, image: str | int = 0, layer: str = "labels") -> Array:
        """Return a layer of an input, which is given by its name or its place in the run."""
        stem = Input(image, Path()).stem if isinstance(image, str) else self._stems[image]
        if (stem, layer) not in self._layers:
            layers = ", ".join(self.recipe.method.layers)
            raise UsageError(f'{stem} has no "{layer}". Each image that did not fail has {layers}.')
        stored = self._layers[stem, layer]
        return read_layer(stored) if isinstance(stored, Path) else stored

    def __repr__(self) -> str:
        return f"<Results: {len(self.objects)} objects in {len(self.images)} images>"


def run_batch(
    recipe: Recipe,
    inputs: Sequence[Input],
    folder: OutputFolder | None,
    context: Context,
    on_record: Callable[[Recipe, Record], None] = ignore,
) -> Results:
    """Analyse each input in turn and, given a folder, write the results as they come."""
    records: list[Record] = []
    layers: dict[tuple[str, str], Path | Array] = {}
    quiet = replace(context, on_progress=ignore)
    for index, each in enumerate(inputs):
        context.report(each.name, index / len(inputs))
        try:
            for scene in _scenes(each, recipe):
                record, found = _run_scene(recipe, each, scene, folder, quiet)
                layers |= {(record.stem, name): layer for name, layer in found.items()}
                records.append(record)
                on_record(recipe, record)
        except CellwrightError as error:
            records.append(Record.failure(each.name, each.stem, str(error)))
            on_record(recipe, records[-1])
            if folder:
                folder.add_failure(records[-1])
    if folder:
        context.report("write the report", 1.0)
        everything = folder.records()
        folder.write_tables(everything)
        write_report(folder.path / REPORT, recipe, everything)
    objects, images, regions = (joined(records, name) for name in ("objects", "images", "regions"))
    failures = {record.image: record.reason for record in records if record.reason}
    report, stems = folder.path / REPORT if folder else None, [record.stem for record in records]
    tables = {name: joined(records, name) for name in recipe.method.tables}
    return Results(objects, images, regions, tables, failures, recipe, report, stems, layers)


def _scenes(each: Input, recipe: Recipe) -> list[Scene]:
    scenes = each.scenes(recipe.settings.reading())
    if sum(len(scene.frames) for scene in scenes) > 1 and each.annotations.given().keys() - {
        "regions"
    }:
        raise InputError(
            f"{each.name} holds several scenes or time points, and strokes, points and labels "
            "belong to one. Teach on a single image, then run the recipe without them."
        )
    return scenes


def _run_scene(
    recipe: Recipe, each: Input, scene: Scene, folder: OutputFolder | None, context: Context
) -> tuple[Record, dict[str, Path | Array]]:
    """Analyse the time points of a scene; return their record, and their label images."""
    first = recipe.settings.calibrate(scene.frames[0])
    stem = each.stem if scene.index is None else f"{each.stem}_scene{scene.index}"
    fingerprint = hashlib.sha256(f"{len(scene.frames)} {first.fingerprint}".encode()).hexdigest()
    known = taught = Annotations() if scene.frames[1:] else recipe.annotations_of(first)
    if folder:
        folder.check_free(each.name, stem, fingerprint)
        known = folder.annotations(stem, fingerprint, taught)
    given = fit_clicks(recipe.method, Example(first, each.annotations)).annotations
    annotations = given if each.complete else given.over(known)
    results = []
    for time, frame in enumerate([first, *map(recipe.settings.calibrate, scene.frames[1:])]):
        own = Annotations(regions=annotations.regions) if time else annotations
        if scene.frames[
            1:
        ]:  # A time point that was corrected in the widget is one of the examples.
            own = own.over(recipe.annotations_of(frame))
        results.append(pipeline.analyse(recipe, Example(frame, own), context))
    record = Record(each.name, stem, fingerprint, _tables(each.name, scene.index, results))
    names, frames = recipe.method.layers, [result.layers for result in results]
    if not folder:
        return record, {
            name: np.stack([f[name] for f in frames]) if frames[1:] else frames[0][name]
            for name in names
        }
    record = replace(record, overlay=overlay(recipe.method, first, results[0]))
    folder.keep_annotations(stem, fingerprint, annotations, taught)
    folder.add(record, frames, first.pixel_size)
    return record, {name: folder.layer_path(name, stem) for name in names}


def _tables(image: str, scene: int | None, results: Sequence[Result]) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for time, result in enumerate(results):
        key = {"image": image, "scene": scene, "t": time if len(results) > 1 else None}
        key = {name: value for name, value in key.items() if value is not None}
        excluded = int((result.objects["excluded"] != "").sum())
        row = {"status": "ok", "reason": "", **result.summary, "excluded_count": excluded}
        remark = {"remark": result.remark} if result.remark else {}
        parts["images"].append(pd.DataFrame([{**key, **row, **result.facts, **remark}]))
        tables = {"objects": result.objects, "regions": result.regions, **result.tables}
        for name, table in tables.items():
            parts[name].append(table.assign(**key))
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
