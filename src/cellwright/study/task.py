"""The work on one input of a batch, wherever it is done."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from cellwright.core.annotations import Annotations
from cellwright.core.context import Context, ignore
from cellwright.core.image import Image
from cellwright.core.method import Example
from cellwright.core.recipe import Recipe
from cellwright.core.result import Result
from cellwright.errors import (
    Cancelled,
    CellwrightError,
    InputError,
    WriteError,
    first_line,
    plain_interrupts,
)
from cellwright.io.annotations import digest
from cellwright.io.files import PARTIAL, writing
from cellwright.io.folder import OutputFolder
from cellwright.io.images import Scene
from cellwright.io.records import Record
from cellwright.io.sources import channel_files
from cellwright.study import blocks, overlay, pipeline, quality
from cellwright.study.clicks import fit_clicks
from cellwright.study.inputs import Input
from cellwright.study.overview import Overview, look_over

Layers = dict[tuple[str, str], Any]
"""By stem and name."""


@dataclass(frozen=True, eq=False)
class Task:
    """What all inputs of a batch share.

    Attributes
    ----------
    taught : mapping
        The annotations of the recipe's examples, by the fingerprints of their images.
    block : int, optional
        The side of the blocks in which images are analysed; else only the largest are cut up.
    """

    recipe: Recipe
    taught: Mapping[str, Annotations]
    folder: OutputFolder | None
    block: int | None = None

    def signature(self, each: Input, stem: str) -> str:
        """Return a digest of all that a stored result came from; nothing if that is not files."""
        if not isinstance(each.source, Path) or not self.folder:
            return ""
        channels = channel_files(each.source, self.recipe.settings.reading()).values()
        files = [path for path in channels if path.exists()] or [each.source]
        if each.source.is_dir():
            files = sorted(path for path in each.source.rglob("*") if path.is_file())
        stats = (
            path.stat()
            for path in (*files, *each.files.values(), *self.folder.annotation_files(stem))
        )
        times = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
        marks = digest(each.annotations), each.complete, sorted(each.files)
        return hashlib.sha256(repr((times, marks, self.block)).encode()).hexdigest()

    def source(self, each: Input) -> str:
        """Return where an input's file lies, from the output folder if there is such a path."""
        if not (path := each.path) or not self.folder:
            return ""
        here = self.folder.path.resolve()
        same_drive = path.resolve().anchor == here.anchor
        return Path(
            os.path.relpath(path.resolve(), here) if same_drive else path.resolve()
        ).as_posix()

    def failure(self, each: Input, reason: str) -> Record:
        """Return the record of an input that failed, and note it in the folder."""
        record = replace(Record.failure(each.name, each.stem, reason), source=self.source(each))
        if self.folder:
            self.folder.add_failure(record)
        return record


@dataclass(frozen=True, eq=False)
class Done:
    """An input's records: only their heads if a folder holds the rest, else with their layers."""

    records: list[Record] = field(default_factory=list)
    layers: Layers = field(default_factory=dict)


def analyse_input(task: Task, each: Input, context: Context) -> Done:
    """Analyse every scene of an input. It fails alone, unless nothing can be written any more."""
    done = Done()
    try:
        each = each.loaded()
        scenes = _scenes(each, task.recipe)
        if task.folder:
            task.folder.drop_failure(each.stem)
        for scene in scenes:
            with plain_interrupts(), ExitStack() as scratch:
                _analyse_scene(task, each, scene, len(scenes), done, scratch, context)
    except (WriteError, Cancelled):
        raise
    except CellwrightError as error:
        done.records.append(task.failure(each, str(error)))
    except Exception as error:  # A fault of ours, or too little memory, must not end the batch.
        logging.getLogger(__name__).debug("%s failed", each.name, exc_info=True)
        reason = f"{each.name} could not be analysed ({type(error).__name__}: {first_line(error)})."
        done.records.append(task.failure(each, reason))
    return done


def _scenes(each: Input, recipe: Recipe) -> list[Scene]:
    scenes = [s for s in each.scenes(recipe.settings.reading()) if each.scene in {None, s.index}]
    marks = each.annotations.given().keys() - {"regions"}
    if sum(len(scene.frames) for scene in scenes) > 1 and marks:
        raise InputError(
            f"{each.name} holds several scenes or time points, and strokes, points and labels "
            "belong to one. Teach on a single image, then run the recipe without them."
        )
    return scenes


def _analyse_scene(
    task: Task,
    each: Input,
    scene: Scene,
    count: int,
    done: Done,
    scratch: ExitStack,
    context: Context,
) -> None:
    """Analyse the time points of a scene, and store their record and their label images."""
    recipe, folder = task.recipe, task.folder
    first = recipe.settings.calibrate(scene.frames[0])
    large = bool(task.block or first.is_large) and not recipe.method.finds_classes
    overview = look_over(first, context) if large else None
    pixels = overview.fingerprint if overview and first.is_large else first.fingerprint
    stem = each.stem if scene.index is None else f"{each.stem}_scene{scene.index}"
    fingerprint = hashlib.sha256(f"{len(scene.frames)} {pixels}".encode()).hexdigest()
    record = Record(each.name, stem, fingerprint, source=task.source(each), scenes=count)
    known = taught = Annotations() if scene.frames[1:] else task.taught.get(pixels, Annotations())
    if folder:
        folder.check_free(record)
        known = folder.annotations(stem, fingerprint, taught)
    given = fit_clicks(recipe.method, Example(first, each.annotations)).annotations
    annotations, results = given if each.complete else given.over(known), []
    for time in range(len(scene.frames)):
        frame = recipe.settings.calibrate(scene.frames[time]) if time else first
        own = Annotations(regions=annotations.regions) if time else annotations
        if scene.frames[1:] and not large:  # One that was corrected in the widget is an example.
            own = own.over(task.taught.get(frame.fingerprint, Annotations()))
        if overview:
            seen, example = look_over(frame, context) if time else overview, Example(frame, own)
            place = _scratch(folder, scratch)
            results.append(blocks.analyse(recipe, example, seen, task.block, place, context))
        else:
            results.append(
                pipeline.analyse(recipe, Example(frame, own), replace(context, on_progress=ignore))
            )
    checks = overview.checks if overview else quality.check(first.pixels)
    tables = _tables(each.name, scene.index, results, checks.numbers)
    remarks = dict.fromkeys(result.remark for result in results if result.remark)
    headline = ". ".join([recipe.method.describe(tables), *remarks])
    record = replace(record, tables=tables, headline=headline, ranges=checks.ranges)
    if folder:
        record = _with_pictures(record, recipe, first, results[0], overview)
        folder.keep_annotations(stem, fingerprint, annotations, taught)
        record = replace(record, signature=task.signature(each, stem) if each.scene is None else "")
        layers = [
            {n: getattr(a, "folder", a) for n, a in result.layers.items()} for result in results
        ]
        folder.add(record, layers, first.pixel_size)
    else:
        for name in recipe.method.layers:
            arrays = [np.asarray(result.layers[name]) for result in results]
            done.layers[stem, name] = np.stack(arrays) if arrays[1:] else arrays[0]
    done.records.append(record.head() if folder else record)


def _scratch(folder: OutputFolder | None, stack: ExitStack) -> Path:
    """Return a folder for label images that are still being filled, on the disk where they stay."""
    with writing(folder.path if folder else Path()):
        return Path(
            stack.enter_context(
                TemporaryDirectory(prefix=PARTIAL, dir=folder.path if folder else None)
            )
        )


def _with_pictures(
    record: Record, recipe: Recipe, image: Image, result: Result, overview: Overview | None
) -> Record:
    if overview:
        picture = overlay.draw_overview(recipe.method, overview, result, record.ranges)
    else:
        picture = overlay.draw(recipe.method, image, result, record.ranges, side=800)
    return replace(
        record, overlay=overlay.as_jpeg(picture), thumbnail=overlay.as_jpeg(picture, 144)
    )


def _tables(
    image: str, scene: int | None, results: Sequence[Result], checks: Mapping[str, float]
) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for time, result in enumerate(results):
        key = {"image": image, "scene": scene, "t": time if len(results) > 1 else None}
        key = {name: value for name, value in key.items() if value is not None}
        excluded = int((result.objects["excluded"] != "").sum())
        row = {"status": "ok", "reason": "", **result.summary, "excluded_count": excluded}
        remark = {"remark": result.remark} if result.remark else {}
        facts = {**result.facts, **({} if time else checks), **remark}
        parts["images"].append(pd.DataFrame([{**key, **row, **facts}]))
        tables = {"objects": result.objects, "regions": result.regions, **result.tables}
        for name, table in tables.items():
            parts[name].append(table.assign(**key))
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
