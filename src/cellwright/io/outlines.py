"""Objects for other programs: ImageJ's ROI sets and QuPath's GeoJSON, along the pixels' edges."""

import json
import math
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import roifile

from cellwright.algorithms.rings import Polygon
from cellwright.io.files import replacing


@dataclass(frozen=True)
class Outline:
    """One plane of an object. Its coordinates are (x, y), with whole numbers at pixels' corners."""

    label: int
    kind: str
    parts: list[Polygon]
    z: int | None
    t: int | None
    measurements: Mapping[str, float]


def write_geojson(path: Path, outlines: Iterable[Outline]) -> None:
    """Write detections that QuPath imports, with their classes and measurements."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for index, each in enumerate(outlines):
            parts = [[[*r.tolist(), r[0].tolist()] for r in part] for part in each.parts]
            geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": parts}
            if len(parts) == 1:
                geometry = {"type": "Polygon", "coordinates": parts[0]}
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
        zipfile.ZipFile(temporary, "w") as archive,
    ):
        for each in outlines:
            places = (
                f"-{axis}{at}" for axis, at in (("t", each.t), ("z", each.z)) if at is not None
            )
            name = f"{each.label}{''.join(places)}"
            archive.writestr(f"{name}.roi", _roi(each, name).tobytes())


def _roi(outline: Outline, name: str) -> roifile.ImagejRoi:
    rings = [ring for part in outline.parts for ring in part]
    corners = np.vstack(rings) if rings[1:] else rings[0]
    roi = roifile.ImagejRoi.frompoints(corners, name=name, z=outline.z, t=outline.t)
    roi.right, roi.bottom = roi.right - 1, roi.bottom - 1  # It takes the corners for pixels.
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
