"""Objects for other programs: ImageJ's ROI sets and QuPath's GeoJSON, along the pixels' edges."""

import json
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import roifile
import shapely
from shapely.geometry.base import BaseGeometry

from cellwright.arrays import Array
from cellwright.io.files import replacing


@dataclass(frozen=True)
class Outline:
    """One plane of an object. Its coordinates are (x, y), with whole numbers at pixels' corners."""

    label: int
    kind: str
    shape: BaseGeometry
    z: int | None
    t: int | None
    measurements: Mapping[str, float]


def trace(inside: Array, top: int = 0, left: int = 0) -> BaseGeometry:
    """Return the exact outline of some pixels, with holes and islands."""
    padded = np.pad(inside != 0, ((0, 0), (1, 1)))
    rows, columns = np.nonzero(padded[:, 1:] != padded[:, :-1])
    y, starts, stops = rows[::2] + top, columns[::2] + left, columns[1::2] + left
    return shapely.union_all(shapely.box(starts, y, stops, y + 1)).simplify(0)


def write_geojson(path: Path, outlines: Iterable[Outline]) -> None:
    """Write detections that QuPath imports, with their classes and measurements."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for index, each in enumerate(outlines):
            geometry: dict[str, Any] = dict(shapely.geometry.mapping(each.shape))
            if each.z is not None or each.t is not None:
                geometry["plane"] = {"c": -1, "z": each.z or 0, "t": each.t or 0}
            properties = {
                "objectType": "detection",
                "name": str(each.label),
                "classification": {"name": each.kind},
                "measurements": {k: v for k, v in each.measurements.items() if math.isfinite(v)},
            }
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write("," * bool(index) + "\n" + json.dumps(feature))
        file.write("]}\n")


def write_rois(path: Path, outlines: Iterable[Outline]) -> None:
    """Write a set for ImageJ's ROI Manager. Each ROI is named by its label."""
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for each in outlines:
            places = (
                f"-{axis}{at}" for axis, at in (("t", each.t), ("z", each.z)) if at is not None
            )
            name = f"{each.label}{''.join(places)}"
            archive.writestr(f"{name}.roi", _roi(each, name).tobytes())


def _roi(outline: Outline, name: str) -> roifile.ImagejRoi:
    rings = list(_rings(outline.shape))
    roi = roifile.ImagejRoi.frompoints(
        np.vstack(rings).astype(np.int32), name=name, z=outline.z, t=outline.t
    )
    roi.left, roi.top, roi.right, roi.bottom = map(round, outline.shape.bounds)
    roi.roitype = roifile.ROI_TYPE.POLYGON
    if rings[1:]:  # Java's path: move to (0), line to (1) and close (4), filled even-odd.
        steps = (np.append(np.column_stack([np.arange(len(r)) > 0, r]), 4) for r in rings)
        roi.roitype, roi.multi_coordinates = (
            roifile.ROI_TYPE.RECT,
            np.concatenate([*steps]).astype("f4"),
        )
        roi.shape_roi_size, roi.n_coordinates, roi.integer_coordinates = (
            len(roi.multi_coordinates),
            0,
            None,
        )
    return roi


def _rings(shape: BaseGeometry) -> Iterator[Array]:
    for ring in shapely.get_rings(shapely.get_parts(shape)):
        yield shapely.get_coordinates(ring)[:-1]
