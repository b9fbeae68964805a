"""Points and sample sheets as people save them give the clean file's result, or a message."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

import cellwright
from cellwright.io.markers import read_clicks
from cellwright.io.sheets import load_sheet

POINTS = [["y", "x", "class"], [10.5, 20.25, "Körper"], [30, 4.5, "good"]]
SHEET = [["image", "group", "specimen"], ["ü 1.tif", "NA", "001"], ["b.tif", "None", "1.10"]]


def text(rows, separator=",", end="\n"):
    csv.writer(out := io.StringIO(), delimiter=separator, lineterminator=end).writerows(rows)
    return out.getvalue()


def german(rows):
    return [[str(c).replace(".", ",") if isinstance(c, float) else c for c in row] for row in rows]


def workbook(rows):
    pd.DataFrame(rows).to_excel(out := io.BytesIO(), header=False, index=False)
    return out.getvalue()


HABITS = {
    "semicolons.csv": lambda rows: text(german(rows), ";").encode(),
    "quoted commas.csv": lambda rows: text(german(rows)).encode(),
    "tabs.txt": lambda rows: text(rows, "\t").encode(),
    "mark.csv": lambda rows: text(rows).encode("utf-8-sig"),
    "windows.csv": lambda rows: text(rows, end="\r\n").encode("cp1252"),
    "unicode text.txt": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "old mac.csv": lambda rows: text(rows, end="\r").encode(),
    "case.CSV": lambda rows: text([[f" {name.upper()} " for name in rows[0]], *rows[1:]]).encode(),
    "spaces.csv": lambda rows: text([[f" {cell} " for cell in row] for row in rows]).encode(),
    "gaps.csv": lambda rows: text([rows[0], [], rows[1], ["", "", ""], rows[2], []]).encode(),
    "title.csv": lambda rows: text([["Experiment 3; March, 2024"], [], *rows]).encode(),
    "excel hint.csv": lambda rows: text([["sep=", ""], *german(rows)], ";").encode(),
    "order.csv": lambda rows: text([[row[1], row[2], row[0]] for row in rows]).encode(),
    "book.xlsx": lambda rows: workbook([["A title"], [], *rows]),
}


@pytest.mark.parametrize("name", HABITS)
def test_habits(tmp_path, name):
    (path := tmp_path / name).write_bytes(HABITS[name](POINTS))
    assert [[*click.position, click.spelling] for click in read_clicks(path)] == POINTS[1:]
    path.write_bytes(HABITS[name](SHEET))
    rows = load_sheet(path).rows.values()
    assert [[row[column] for column in SHEET[0]] for row in rows] == SHEET[1:]


@pytest.mark.parametrize(
    "content",
    [
        " ,Area,Mean,X,Y\n1,0,88,20.250,10.500\n2,0,97,4.500,30.000\n",
        " \tLabel\tX\tY\tSlice\n1\ta.tif\t20.250\t10.500\t1\n2\ta.tif\t4.500\t30.000\t1\n",
        "index,axis-0,axis-1\n0,10.5,20.25\n1,30.0,4.5\n",
    ],
    ids=["Fiji", "Fiji with tabs", "napari"],
)
def test_the_tables_of_other_programs(tmp_path, content):
    (path := tmp_path / "Results.csv").write_text(content)
    assert [click.position[-2:] for click in read_clicks(path)] == [(10.5, 20.25), (30, 4.5)]


@pytest.mark.parametrize("group", ["Fië Föré-Fiçfîsô", "仓荆氦库", "Rara ✅", "34 ℃"])
def test_rare_words_in_utf_8_and_the_accents_of_macos(tmp_path, group):
    (path := tmp_path / "sheet.csv").write_text(f"image,group\né.tif,{group}\n", "utf-8")
    decomposed = "e\u0301.tif"
    assert load_sheet(path).samples({decomposed: decomposed[:-4]})[decomposed]["group"] == group


def test_names_stay_text_through_a_run(case):
    for name, *_ in SHEET[1:]:
        case.save(Path("in", name))
    Path("sheet.xlsx").write_bytes(workbook(SHEET))
    results = case.run("in", samples="sheet.xlsx", output="out")
    cellwright.compare("out")
    written = pd.read_csv("out/images.csv", dtype=str, keep_default_na=False)
    for table in (results.images, written):
        assert sorted(table[SHEET[0]].to_numpy().tolist()) == sorted(SHEET[1:])
    compared = pd.read_csv("out/comparison.csv", dtype=str, keep_default_na=False)
    assert {*compared["group_a"], *compared["group_b"]} == {"NA", "None"}
