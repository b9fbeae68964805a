"""One image's annotations, as the files that the command line takes."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cellwright.core.annotations import LABEL_IMAGES, Annotations, Click, Region
from cellwright.io import regions as region_files
from cellwright.io.files import existing, write_text
from cellwright.io.labels import as_labels, read_labels, write_labels
from cellwright.io.markers import read_clicks
from cellwright.io.points import points_from_table, write_points

FILES = {
    "points": "points.csv",
    "regions": "regions.geojson",
    **{kind: f"{kind}.ome.tif" for kind in LABEL_IMAGES},
}


def load_annotations(*, points: Any = None, regions: Any = None, **images: Any) -> Annotations:
    """Gather annotations, each from a file, or from an array or a table in memory."""

    def is_file(source: object) -> bool:
        return isinstance(source, str | Path)

    def label_image(source: Any, name: str) -> Any:
        if source is None:
            return None
        return (
            read_labels(existing(source))
            if is_file(source)
            else as_labels(np.asarray(source), name)
        )

    clicks: tuple[Click, ...] = ()
    if points is not None:
        clicks = (
            read_clicks(existing(points))
            if is_file(points)
            else points_from_table(pd.DataFrame(points))
        )
    areas: tuple[Region, ...] = ()
    if is_file(regions):
        areas = region_files.read_regions(existing(regions))
    elif regions is not None:
        areas = region_files.from_labels(label_image(regions, "The array of regions"))
    arrays = {kind: label_image(source, f"The array of {kind}") for kind, source in images.items()}
    return Annotations(clicks=clicks, regions=areas, **arrays)


def read_annotations(folder: Path) -> Annotations:
    """Read what `write_annotations` wrote."""
    paths = {kind: folder / name for kind, name in FILES.items()}
    return load_annotations(**{kind: path for kind, path in paths.items() if path.exists()})


def write_annotations(folder: Path, annotations: Annotations) -> None:
    """Write a file for each kind of annotation that is present."""
    for kind, array in annotations.label_images().items():
        write_labels(folder / FILES[kind], [array], None)
    if annotations.clicks:
        write_points(folder / FILES["points"], annotations.clicks)
    if annotations.regions:
        write_text(
            folder / FILES["regions"], json.dumps(region_files.to_geojson(annotations.regions))
        )


def digest(annotations: Annotations) -> str:
    """Return a digest that is the same before annotations are written and after they are read."""
    clicks = [
        (click.pixel, click.kind, click.other_end().pixel)[: 3 if click.partner else 2]
        for click in annotations.clicks
    ]
    regions = [
        (r.name, r.excluded, np.round(r.outline.bounds, 3).tolist(), round(r.outline.area, 1))
        + ("clicked",) * r.clicked
        for r in annotations.regions
    ]
    result = hashlib.sha256(repr((clicks, regions)).encode())
    for array in (annotations.strokes, annotations.labels):
        result.update(b"-" if array is None else np.ascontiguousarray(array, np.uint32).data)
    for kind, array in (("locked", annotations.locked), ("truth", annotations.truth)):
        if array is not None:
            result.update(kind.encode() + np.ascontiguousarray(array, np.uint32).data)
    return result.hexdigest()
