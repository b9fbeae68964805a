import json

import numpy as np
import pytest
import roifile

from cellwright import InputError
from cellwright.core.annotations import Annotations
from cellwright.core.image import Image
from cellwright.core.method import Example
from cellwright.io.markers import read_clicks
from cellwright.methods import method_named
from cellwright.study.clicks import fit_clicks

XML = """<CellCounter_Marker_File><Marker_Data>
<Marker_Type><Type>1</Type><Name>cFos</Name>
<Marker><MarkerX>7</MarkerX><MarkerY>3</MarkerY><MarkerZ>6</MarkerZ></Marker></Marker_Type>
<Marker_Type><Type>2</Type>
<Marker><MarkerX>1</MarkerX><MarkerY>2</MarkerY><MarkerZ>1</MarkerZ></Marker></Marker_Type>
</Marker_Data></CellCounter_Marker_File>"""


def listed(clicks):
    return [(*click.position, click.spelling) for click in clicks]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((6, 9, 9), [(3, 7, "cFos"), (2, 1, "Type 2")]),
        ((2, 4, 9, 9), [(2, 3, 7, "cFos"), (0, 2, 1, "Type 2")]),
    ],
)
def test_cell_counter_counts_channels_among_its_slices(tmp_path, shape, expected):
    (path := tmp_path / "counted.xml").write_text(XML)
    example = Example(Image(np.zeros(shape)), Annotations(clicks=read_clicks(path)))
    assert listed(fit_clicks(method_named("coloc"), example).annotations.clicks) == expected


def test_a_set_of_rois(tmp_path):
    points = roifile.ImagejRoi.frompoints([[4, 9], [20, 30]], name="PV")
    points.roitype = roifile.ROI_TYPE.POINT
    oval = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, left=10, right=15, top=20, bottom=27)
    oval.name = "0023-0012"
    roifile.roiwrite(path := tmp_path / "RoiSet.zip", [points, oval])
    clicks = read_clicks(path)
    assert listed(clicks[:2]) == [(9, 4, "PV"), (30, 20, "PV")]
    assert (clicks[2].position, clicks[2].kind) == (pytest.approx((23, 12)), "")


def test_points_and_cells_of_qupath_but_not_its_regions(tmp_path):
    ring = [[[0, 0], [9, 0], [9, 5], [0, 5], [0, 0]]]
    features = [
        ("MultiPoint", [[1.5, 2.5]], {"classification": {"name": "cFos"}}),
        ("Polygon", ring, {"objectType": "cell", "classification": {"names": ["cFos", "PV"]}}),
        ("Polygon", ring, {"objectType": "annotation"}),
    ]
    document = [
        {"geometry": {"type": t, "coordinates": c}, "properties": p} for t, c, p in features
    ]
    (path := tmp_path / "cells.geojson").write_text(json.dumps(document))
    assert listed(read_clicks(path)) == [(2, 1, "cFos"), (2, 4, "cFos+PV")]
    path.write_text(json.dumps(document[2:]))
    with pytest.raises(InputError, match="holds no points"):
        read_clicks(path)


def test_files_of_those_programs(data):
    counted = read_clicks(next(data.glob("formats/cell_counter_xml/*.xml")))
    assert (len(counted), listed(counted)[0]) == (48, (40, 59, 97, "Type 3"))
    expected = json.loads((data / "formats/imagej_roi/multipoint.json").read_text())["multipoint"]
    ours = [
        click.position[-2:] for click in read_clicks(data / "formats/imagej_roi/multipoint.roi")
    ]
    assert ours == list(zip(expected["y"], expected["x"], strict=True))
    assert len(read_clicks(next(data.glob("formats/qupath_geojson/*.geojson")))) == 3
