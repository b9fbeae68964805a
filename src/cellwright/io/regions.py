"""Regions, from GeoJSON, ImageJ ROIs or a label image."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import roifile
import shapely
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from cellwright.algorithms.rings import polygons_of
from cellwright.arrays import IntArray
from cellwright.core.annotations import Region
from cellwright.errors import InputError
from cellwright.io.files import reading
from cellwright.io.labels import read_labels

# QuPath and ImageJ count from the corner of the first pixel, arrays from its centre.
CORNER = 0.5
_LEFT_OUT = ("exclude", "ignore")
_COUNTED, _CLICKED = "Region*", "Clicked*"


def read_regions(path: Path) -> tuple[Region, ...]:
    """Read a file's areas. A name or class that starts with exclude or ignore leaves one out."""
    suffix = path.suffix.lower()
    with reading(path, "regions"):
        if suffix in {".geojson", ".json"}:
            regions = from_geojson(json.loads(path.read_bytes()))
        elif suffix in {".roi", ".zip"}:
            regions = _areas((roi.name, "", roi_outline(roi)) for roi in read_rois(path))
        else:
            regions = from_labels(read_labels(path))
    if not regions:
        raise InputError(
            f"{path.name} outlines no area. Draw regions as polygons, not as points or lines."
        )
    return regions


def from_geojson(document: Any) -> tuple[Region, ...]:
    """Read a collection, a list of features, one feature or a bare geometry."""
    features = list(features_of(document))
    return _areas(each[:3] for each in [f for f in features if not f.is_cell] or features)


class Feature(NamedTuple):
    """An object of QuPath's. A detection `is_cell`; an annotation is not."""

    name: str
    kind: str
    outline: BaseGeometry
    is_cell: bool


def features_of(document: Any) -> Iterator[Feature]:
    """Yield the objects of a GeoJSON document."""
    for feature in document if isinstance(document, list) else document.get("features", [document]):
        properties = feature.get("properties") or {}
        kind = properties.get("classification") or {}
        if isinstance(kind, dict):
            kind = kind.get("name") or ": ".join(kind.get("names", ()))
        outline = shapely.geometry.shape(feature.get("geometry", feature))
        is_cell = properties.get("objectType") in {"cell", "detection"}
        yield Feature(str(properties.get("name") or ""), str(kind), outline, is_cell)


def to_geojson(regions: Iterable[Region]) -> dict[str, Any]:
    """Return regions as QuPath reads them."""
    features = []
    for region in regions:
        properties: dict[str, Any] = {"objectType": "annotation", "name": region.name}
        kind = "Ignore*" if region.excluded else _CLICKED if region.clicked else _COUNTED
        properties["classification"] = {"name": kind}
        outline = shapely.geometry.mapping(affinity.translate(region.outline, CORNER, CORNER))
        features.append({"type": "Feature", "geometry": outline, "properties": properties})
    return {"type": "FeatureCollection", "features": features}


def from_labels(labels: IntArray) -> tuple[Region, ...]:
    """Return a region for each value but 0, named by that value."""
    if labels.ndim != 2:
        raise InputError("A label image of regions must be a single plane.")
    shapes = (
        (str(value), "", shapely.union_all([shapely.Polygon(rim, holes) for rim, *holes in parts]))
        for value, parts in sorted(polygons_of(labels).items())
    )
    return _areas(shapes)


def read_rois(path: Path) -> list[roifile.ImagejRoi]:
    """Read one of ImageJ's ROIs, or a set."""
    rois = roifile.roiread(path)
    return rois if isinstance(rois, list) else [rois]


def roi_outline(roi: roifile.ImagejRoi) -> BaseGeometry:
    """Return the area of a ROI; that of a point or a line is empty."""
    box, kinds = shapely.box(roi.left, roi.top, roi.right, roi.bottom), roifile.ROI_TYPE
    if roi.composite:
        rings = [shapely.make_valid(shapely.Polygon(ring)) for ring in roi.coordinates(multi=True)]
        outline: BaseGeometry = rings[0]
        for ring in rings[1:]:
            outline = outline.symmetric_difference(ring)
        return outline
    if roi.roitype == kinds.RECT:
        return box
    if roi.roitype == kinds.OVAL:
        return affinity.scale(
            box.centroid.buffer(0.5, 32), roi.right - roi.left, roi.bottom - roi.top
        )
    closed = roi.roitype in {kinds.POLYGON, kinds.FREEHAND, kinds.TRACED}
    return shapely.Polygon(roi.coordinates() if closed else None)


def _areas(outlines: Iterable[tuple[str, str, BaseGeometry]]) -> tuple[Region, ...]:
    """Make regions of (name, class, outline), passing over points and lines."""
    regions: list[Region] = []
    for name, kind, outline in outlines:
        if (valid := shapely.make_valid(outline)).area:
            excluded = kind not in {_COUNTED, _CLICKED} and any(
                word.lower().startswith(_LEFT_OUT) for word in (name, kind)
            )
            moved = affinity.translate(valid, -CORNER, -CORNER)
            regions.append(
                Region(
                    name or kind or f"region {len(regions) + 1}", moved, excluded, kind == _CLICKED
                )
            )
    return tuple(regions)
