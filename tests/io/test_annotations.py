import json

import numpy as np
import pandas as pd
import pytest
import roifile
import shapely

from cellwright import InputError
from cellwright.core.annotations import Annotations, Click, Region
from cellwright.io.annotations import digest, read_annotations, write_annotations
from cellwright.io.points import read_points
from cellwright.io.regions import from_labels, read_regions
from cellwright.io.tables import write_table

CLICKS = (Click((1.5, 20.0), "add"), Click((3.0, 4.25), "flip"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("y,x,class\n1.5,20,add\n3,4.25,flip\n", "utf-8"),
        ("y;x;class\r\n1,5;20;add\r\n3;4,25;flip\r\n", "utf-8-sig"),
        (" X \t Y \tClass\n20\t1.5\tAdd\n\n\t\t\n4.25\t3\tFLIP", "utf-16"),
        ("Zählung, für Jörg\n\ny,x,class\n1.5,20,add\n3,4.25,flip\n", "cp1252"),
        ('"y","x","class"\n"1,5","20","add"\n"3","4,25","flip"\n', "utf-8"),
        ("index,axis-0,axis-1,class\n0,1.5,20,add\n1,3,4.25,flip\n", "utf-8"),
        ("sep=;\ny;x;class\n1.5;20;add\n3;4.25;flip\n", "utf-8"),
        ("y,x,class,note\n1.5,20,add,pale; small\n3,4.25,flip,\n", "utf-8"),
    ],
)
def test_points_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_points(tmp_path / "a.csv") == CLICKS


def test_points_from_a_workbook(tmp_path):
    table = pd.DataFrame({"Y": [1.5, 3], "X": [20, 4.25], "class": ["add", "flip"]})
    table.to_excel(tmp_path / "a.xlsx", startrow=2)
    assert read_points(tmp_path / "a.xlsx") == CLICKS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,add\n", "no header"),
        ("y,x,class\n1,two,add\n", 'Line 2 of a.csv has "two"'),
        ("y,x,class\n1,5,2,5,add\n", "more cells"),
        ("y,x,x\n1,2,3\n", "two columns"),
        ("y;x;class\n1,234;5;add\n", "ambiguous"),
        ("y;x;class\n1.234;5,5;add\n", "ambiguous"),
    ],
)
def test_unclear_points_name_the_cause(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_points(tmp_path / "a.csv")


def test_text_is_never_a_formula(tmp_path):
    write_table(tmp_path / "a.csv", pd.DataFrame({"image": ["=1+1", "@a", "b", None], "od": -1.5}))
    assert (tmp_path / "a.csv").read_text() == "image,od\n'=1+1,-1.5\n'@a,-1.5\nb,-1.5\n,-1.5\n"


def filled(region, shape):
    return region.contains(*np.indices(shape))


def test_regions_of_a_label_image_hold_exactly_its_pixels():
    labels = np.random.default_rng(0).choice([0, 2, 7], (15, 17))
    for region in from_labels(labels):
        assert (filled(region, labels.shape) == (labels == int(region.name))).all()


def test_qupath_and_imagej_count_from_the_pixels_corner(tmp_path):
    corners = [[2, 1], [6, 1], [6, 4], [2, 4]]
    geometry = {"type": "Polygon", "coordinates": [[*corners, corners[0]]]}
    feature = {"geometry": geometry, "properties": {"classification": {"name": "Ignore*"}}}
    (tmp_path / "a.geojson").write_text(json.dumps([feature]))
    roifile.roiwrite(tmp_path / "a.zip", [roifile.ImagejRoi.frompoints(corners, name="tumour")])
    expected = np.zeros((8, 8), bool)
    expected[1:4, 2:6] = True
    (ignored,), (tumour,) = (read_regions(tmp_path / name) for name in ("a.geojson", "a.zip"))
    assert (filled(ignored, (8, 8)) == expected).all()
    assert (filled(tumour, (8, 8)) == expected).all()
    assert (ignored.excluded, tumour.excluded, tumour.name) == (True, False, "tumour")


def test_annotations_come_back_as_they_were_written(tmp_path):
    regions = (
        Region("=fold", shapely.box(0.1, 0.2, 5.3, 5), excluded=True),
        Region("exclude nothing", shapely.box(0, 0, 2, 2)),
    )
    annotations = Annotations(np.eye(6, dtype=np.uint8), CLICKS, regions, np.ones((6, 6), int))
    write_annotations(tmp_path, annotations)
    assert digest(read_annotations(tmp_path)) == digest(annotations) != digest(Annotations())


def test_real_region_files(data):
    rois = data / "formats/imagej_roi"
    for name in ("freehand", "oval", "polygon", "rectangle"):
        roi, (region,) = roifile.roiread(rois / f"{name}.roi"), read_regions(rois / f"{name}.roi")
        assert region.outline.bounds == pytest.approx(
            (roi.left, roi.top, roi.right, roi.bottom), abs=1.6
        )
    with pytest.raises(InputError, match="no area"):
        read_regions(rois / "multipoint.roi")
    assert len(read_regions(data / "formats/qupath_geojson/TD_01_verysmall_mIF.geojson")) == 6
