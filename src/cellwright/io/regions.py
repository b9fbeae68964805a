"""Regions, from GeoJSON, ImageJ ROIs or a label image."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import roifile
import shapely
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from cellwright.arrays import IntArray
from cellwright.core.annotations import Region
from cellwright.errors import InputError
from cellwright.io.files import reading
from cellwright.io.images import read_labels

# QuPath and ImageJ count from the corner of the first pixel, arrays from its centre.
_CORNER = 0.5
_LEFT_OUT = ("exclude", "ignore")
_COUNTED = "Region*"


def read_regions(path: Path) -> tuple[Region, ...]:
    """Read a file's areas. A name or class that starts with exclude or ignore leaves one out."""
    suffix = path.suffix.lower()
    with reading(path, "regions"):
        if suffix in {".geojson", ".json"}:
            regions = from_geojson(json.loads(path.read_bytes()))
        elif suffix in {".roi", ".zip"}:
            rois = roifile.roiread(path)
            outlines = [
                (roi.name, _roi_outline(roi))
                for roi in (rois if isinstance(rois, list) else [rois])
            ]
            regions = _areas((name, "", outline) for name, outline in outlines)
        else:
            regions = from_labels(read_labels(path))
    if not regions:
        raise InputError(
            f"{path.name} outlines no area. Draw regions as polygons, not as points or lines."
        )
    return regions


def from_geojson(document: Any) -> tuple[Region, ...]:
    """Read a collection, a list of features, one feature or a bare geometry."""
    features = document if isinstance(document, list) else document.get("features", [document])
    found = []
    for feature in features:
        properties = feature.get("properties") or {}
        kind = properties.get("classification") or {}
        kind = str(kind.get("name", "") if isinstance(kind, dict) else kind)
        outline = shapely.geometry.shape(feature.get("geometry", feature))
        found.append((str(properties.get("name") or ""), kind, outline))
    return _areas(found)


def to_geojson(regions: Iterable[Region]) -> dict[str, Any]:
    """Return regions as QuPath reads them."""
    features = []
    for region in regions:
        properties: dict[str, Any] = {"objectType": "annotation", "name": region.name}
        properties["classification"] = {"name": "Ignore*" if region.excluded else _COUNTED}
        outline = shapely.geometry.mapping(affinity.translate(region.outline, _CORNER, _CORNER))
        features.append({"type": "Feature", "geometry": outline, "properties": properties})
    return {"type": "FeatureCollection", "features": features}


def from_labels(labels: IntArray) -> tuple[Region, ...]:
    """Return a region for each value but 0, named by that value."""
    if labels.ndim != 2:
        raise InputError("A label image of regions must be a single plane.")
    padded = np.pad(labels, ((0, 0), (1, 1)))
    rows, columns = np.nonzero(padded[:, 1:] != padded[:, :-1])
    values = padded[rows, columns + 1][:-1]
    runs = shapely.box(columns[:-1], rows[:-1], columns[1:], rows[:-1] + 1)
    return _areas(
        (str(value), "", shapely.union_all(runs[values == value]).simplify(0))
        for value in np.unique(values[values > 0])
    )


def _roi_outline(roi: roifile.ImagejRoi) -> BaseGeometry:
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
            excluded = kind != _COUNTED and any(
                word.lower().startswith(_LEFT_OUT) for word in (name, kind)
            )
            moved = affinity.translate(valid, -_CORNER, -_CORNER)
            regions.append(Region(name or kind or f"region {len(regions) + 1}", moved, excluded))
    return tuple(regions)
