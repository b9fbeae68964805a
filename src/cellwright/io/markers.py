"""Clicks as other programs save them: Fiji's Cell Counter, ImageJ's ROIs, QuPath's GeoJSON."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import roifile
import shapely

from cellwright.core.annotations import Click
from cellwright.errors import InputError
from cellwright.io import regions
from cellwright.io.files import reading
from cellwright.io.points import read_points


def read_clicks(path: Path) -> tuple[Click, ...]:
    """Read clicks from any of these, or from a table."""
    readers = {
        ".xml": _counted,
        ".roi": _rois,
        ".zip": _rois,
        ".geojson": _qupath,
        ".json": _qupath,
    }
    if path.suffix.lower() not in readers:
        return read_points(path)
    with reading(path, "clicks"):
        clicks = tuple(readers[path.suffix.lower()](path))
    if not clicks:
        raise InputError(f"{path.name} holds no points. Outlines of regions go to --regions.")
    return clicks


def _counted(path: Path) -> Iterator[Click]:
    for kind in ElementTree.parse(path).iter("Marker_Type"):
        name = (kind.findtext("Name") or "").strip() or f"Type {kind.findtext('Type')}"
        for marker in kind.iter("Marker"):
            z, y, x = (float(marker.findtext(f"Marker{axis}", "1")) for axis in "ZYX")
            yield Click((z - 1, y, x), name, in_slices=True)


def _rois(path: Path) -> Iterator[Click]:
    """Yield each point, and the middle of each outline. A name that ImageJ made up is no class."""
    for roi in regions.read_rois(path):
        name = re.sub(r"^(\d+-)+\d+$|-\d+$", "", roi.name) or (
            f"Group {roi.group}" * bool(roi.group)
        )
        if roi.roitype == roifile.ROI_TYPE.POINT:
            places = np.asarray(roi.coordinates())[:, ::-1].tolist()
        elif (outline := regions.roi_outline(roi)).area:
            places = [(outline.centroid.y - regions.CORNER, outline.centroid.x - regions.CORNER)]
        else:
            continue
        counters = [0] * len(places) if roi.counters is None else roi.counters.tolist()
        slices = (
            [roi.position] * len(places)
            if roi.counter_positions is None
            else roi.counter_positions.tolist()
        )
        for place, counter, position in zip(places, counters, slices, strict=True):
            kind = f"Counter {counter}" if any(counters) else name
            if roi.z_position > 1 and roi.counter_positions is None:
                yield Click((roi.z_position - 1.0, *place), kind)
            elif position:
                yield Click((position - 1.0, *place), kind, in_slices=True)
            else:
                yield Click(tuple(place), kind)


def _qupath(path: Path) -> Iterator[Click]:
    """Yield each point, and the middle of each detected cell. A class "A: B" has both markers."""
    for feature in regions.features_of(json.loads(path.read_bytes())):
        if feature.is_cell or shapely.get_dimensions(feature.outline) == 0:
            points = feature.outline.centroid if feature.outline.area else feature.outline
            kind = feature.kind.replace(": ", "+") or feature.name * (not feature.is_cell)
            for x, y in (shapely.get_coordinates(points) - regions.CORNER).tolist():
                yield Click((y, x), kind)
