"""A run's objects for ImageJ and QuPath, and its overlays for figures."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import PIL.Image

from cellwright.algorithms.rings import Polygon, polygons_of
from cellwright.core.context import Context
from cellwright.core.method import AnyMethod
from cellwright.core.recipe import Recipe
from cellwright.core.result import Result
from cellwright.errors import OccupiedError
from cellwright.io import outlines
from cellwright.io.files import replacing
from cellwright.io.folder import OutputFolder
from cellwright.io.records import Record
from cellwright.study import overlay
from cellwright.study.inputs import input_of
from cellwright.study.overview import look_over

KINDS = ("rois", "geojson", "panels")
_TILE, _RIM = 2048, 512  # For a slide. No object reaches farther than the rim from its centre.


def export(
    folder: OutputFolder, recipe: Recipe, kinds: Sequence[str], overwrite: bool, context: Context
) -> list[Path]:
    """Write a file of each kind for each image, into a subfolder named by the kind."""
    places = {kind: folder.path / kind for kind in kinds}
    if not overwrite and (taken := [place for place in places.values() if place.exists()]):
        raise OccupiedError(f"{taken[0]} exists. Move it, or replace its files with --overwrite.")
    heads = [head for head in folder.heads() if not head.reason]
    ranges = _common_ranges([head for head in heads if head.status == "ok"] or heads)
    for index, head in enumerate(heads):
        context.report(head.stem, index / len(heads))
        record = folder.record(head.stem)
        if "rois" in places:
            outlines.write_rois(
                places["rois"] / f"{head.stem}.zip", _outlines(folder, recipe.method, record)
            )
        if "geojson" in places:
            path = places["geojson"] / f"{head.stem}.geojson"
            outlines.write_geojson(path, _outlines(folder, recipe.method, record))
        if "panels" in places:
            with replacing(places["panels"] / f"{head.stem}.png") as path:
                _panel(folder, recipe, record, ranges, context).save(path, compress_level=1)
    return list(places.values())


def _common_ranges(heads: Sequence[Record]) -> list[list[float]]:
    """Return, for each channel, the range that holds those of all images."""
    channels = itertools.zip_longest(*(head.ranges for head in heads))
    known = ([ends for ends in channel if ends] for channel in channels)
    return [[min(low for low, _ in own), max(high for _, high in own)] for own in known]


def _panel(
    folder: OutputFolder,
    recipe: Recipe,
    record: Record,
    ranges: list[list[float]],
    context: Context,
) -> PIL.Image.Image:
    method, scene = (
        recipe.method,
        input_of(folder, record).scenes(recipe.settings.reading())[record.scene or 0],
    )
    image = recipe.settings.calibrate(scene.frames[0])
    first = {n: t[t["t"] == 0] if "t" in t else t for n, t in record.tables.items()}
    result = Result(first["objects"], {}, tables={name: first[name] for name in method.tables})
    if image.is_large:
        overview = look_over(image, context)
        picture = overlay.draw_overview(method, overview, result, ranges)
        return overlay.with_scale_bar(picture, image.spacing[-1] * overview.shrinkage, image.unit)
    stored = {name: np.asarray(folder.layer(name, record.stem)) for name in method.layers}
    layers = {name: a[0] if a.ndim > len(image.shape) else a for name, a in stored.items()}
    result = Result(result.objects, layers, tables=result.tables)
    picture = overlay.draw(method, image, result, ranges, side=max(image.shape))
    return overlay.with_scale_bar(picture, image.spacing[-1], image.unit)


def _outlines(
    folder: OutputFolder, method: AnyMethod, record: Record
) -> Iterator[outlines.Outline]:
    objects = record.tables["objects"]
    if objects.empty:
        return
    kinds = np.where(objects["excluded"] == "", method.classes(objects), "excluded")
    objects, names = objects.assign(_kind=kinds), list(objects.select_dtypes(["number", "bool"]))
    labels = folder.layer("labels", record.stem) if method.layers else None
    for time, own in objects.groupby("t") if "t" in objects else [(None, objects)]:
        numbers = own[names].to_numpy(float, na_value=np.nan).tolist()
        rows = dict(zip(own["label"], zip(own["_kind"], numbers, strict=True), strict=True))
        t = None if time is None else int(str(time))
        if labels is None:
            traced = _boxes(own)
        else:
            traced = _traced(labels[t] if labels.ndim > 2 + ("z" in own) else labels, own)
        for label, z, parts in traced:
            kind, values = rows[label]
            measurements = dict(zip(map(str, names), values, strict=True))
            yield outlines.Outline(label, kind, parts, z, t, measurements)


def _boxes(objects: pd.DataFrame) -> Iterator[tuple[int, int | None, list[Polygon]]]:
    for row in objects.to_dict("records"):
        centre, half = (
            np.array([row["x"], row["y"]]) + 0.5,
            np.array([row["box_width"], row["box_height"]]) / 2,
        )
        corners = (centre + half * ((-1, -1), (1, -1), (1, 1), (-1, 1))).round().astype(int)
        yield row["label"], round(row["z"]) if "z" in row else None, [[corners]]


def _traced(labels: Any, objects: pd.DataFrame) -> Iterator[tuple[int, int | None, list[Polygon]]]:
    """Trace each plane of each object. A lazy label image is read tile by tile."""
    side = max(labels.shape) if isinstance(labels, np.ndarray) else _TILE
    for _, own in objects.groupby([objects["y"] // side, objects["x"] // side]):
        top, left = (max(int(own[axis].iloc[0] // side) * side - _RIM, 0) for axis in "yx")
        wanted, reach = set(own["label"]), side + 2 * _RIM
        for z in range(len(labels)) if labels.ndim == 3 else [None]:
            plane = np.asarray(
                (labels if z is None else labels[z])[top : top + reach, left : left + reach]
            )
            for label, parts in sorted(polygons_of(plane, top=top, left=left).items()):
                if label in wanted:
                    yield label, z, parts
