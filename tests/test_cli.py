import subprocess
import sys

import pandas as pd
import pytest

import cellwright


def test_fit_and_run_give_pythons_table(files, cli, recipe):
    cli("fit stain a.tif --strokes strokes.tif --set diameter=28px -o r.cellwright")
    assert "% positive" in cli("run r.cellwright a.tif b.tif -o out")
    expected = cellwright.run(recipe, ["a.tif", "b.tif"]).objects
    found = pd.read_csv("out/objects.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("run stian a.tif -o out", 2, "neither a method"),
        ("run stain c.tif -o out", 2, "does not exist"),
        ("run stain a.tif --set mu -o out", 2, "NAME=VALUE"),
        ("run stain a.tif --set nu=3 -o out", 2, 'no setting "nu"'),
        ("run stain a.tif b.tif --strokes strokes.tif -o out", 2, "one for each image"),
        ("run stain . -o .", 2, "is an input"),
        ("run stain a.tif -o b.tif", 2, "is a file"),
        ("demo nothing", 2, "no method"),
        ("run stain a.tif strokes.tif -o out", 1, "grey image"),
        ("run stain a.tif --set algorithm=published -o out", 1, "needs strokes"),
        ("run a.tif b.tif -o out", 1, "cannot be read as a recipe"),
        ("fit stain a.tif -o r.cellwright", 1, "Nothing is marked"),
    ],
)
def test_exit_status_and_message(files, cli, line, status, message):
    assert message in cli(line, status=status)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_the_demo_without_a_display_says_where_its_report_is(files, cli, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    for folder in ("demo-results", "demo-results-2"):
        assert str(files / folder / "report.html") in cli("demo")
        assert (files / folder / "report.html").exists()


def test_importing_and_help_load_nothing_heavy():
    script = (
        "import sys, cellwright.cli; cellwright.cli.app(['--help'], standalone_mode=False);"
        "print(sorted({'numpy', 'numba', 'torch', 'qtpy', 'napari'} & set(sys.modules)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith("[]\n")
