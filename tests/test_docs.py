import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import case_of

import cellwright

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)


def commands(page):
    return re.findall(r"^cellwright (.*)", "".join(blocks(page, "sh")), re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_the_commands_run(clone, cli, page):
    for line in commands(page):
        assert Path(cli(line).split(": ")[-1].strip()).exists()


def test_the_python_example_finds_the_true_percentages(clone):
    names = {}
    exec(*blocks("docs/python.md", "python"), names)
    truth = pd.read_csv("sample_data/samples.csv")["true_percent_positive"].tolist()
    assert names["results"].images["percent_positive"].tolist() == pytest.approx(truth, abs=3)


def test_the_settings_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_settings_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"]()


def test_every_column_is_explained(recipe, ki67):
    results = cellwright.run(recipe, ki67.rgb, regions=ki67.strokes, pixel_size="1um")
    explained = set(re.findall(r"`(\w+)`", (ROOT / "docs/columns.md").read_text("utf-8")))
    assert {*results.objects, *results.images, *results.regions} <= explained


@pytest.mark.parametrize("plane", [..., 20])
def test_every_column_of_membrane_is_explained(bricks, plane):
    pixels, truth = np.stack([bricks.image()[plane]] * 2), bricks.truth[plane]
    given = {"axes": "C" + "ZYX"[-truth.ndim :], "pixel_size": "1,1,1um", "channel": 0}
    results = cellwright.run("membrane", pixels, truth=truth, **given)
    explained = set(re.findall(r"`(\w+)`", (ROOT / "docs/columns.md").read_text("utf-8")))
    columns = {*results.objects, *results.images, *results.tables["contacts"]}
    assert columns - explained == {"wall_mean_channel_1"}


def test_the_stored_recipe_of_flim_keeps_its_classes_and_every_column_is_explained():
    path = ROOT / "sample_data/fret/control.ptu"
    results = cellwright.run(
        ROOT / "sample_data/fret.cellwright", path, donor_lifetime="3ns", pixel_size="1um"
    )
    assert results.objects[["label", "lifetime_ns"]].to_numpy().tolist() == [
        [2, pytest.approx(2.5, rel=0.02)]
    ]
    pages = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("columns", "sweeps"))
    swept = cellwright.sweep("flim", path, "classes=1:2:2")
    columns = {*results.objects, *results.images, *results.tables["cells"], *swept}
    assert columns - set(re.findall(r"`(\w+)`", pages)) == {"classes"}


@pytest.mark.parametrize("method", ["fish", "coloc"])
def test_every_column_of_a_study_is_explained(tmp_path, method):
    case = case_of(method)
    sheet = {"image": [case.save(tmp_path / f"{n}.tif").name for n in "ab"], "group": ["a", "b"]}
    results = case.run(tmp_path, samples=sheet, output=tmp_path / "out")
    tables = (results.objects, results.images, results.comparison, *results.tables.values())
    words = re.findall(r"`([\w+]+)`", (ROOT / "docs/columns.md").read_text("utf-8"))
    words += ["group", "specimen", "m2_A_B", "pearson_A_B"]
    explained = re.compile(
        "|".join(
            re.sub("NAME|CLASS|[AB+]+", ".+", word)
            for word in words
            if "_" in word or word.islower()
        )
    )
    assert [name for table in tables for name in table if not explained.fullmatch(name)] == []


def test_the_stored_recipe_of_membrane_still_finds_the_cells():
    image, truth = (ROOT / f"sample_data/embryo{end}.tif" for end in ("", "_truth"))
    results = cellwright.run(ROOT / "sample_data/embryo.cellwright", image, truth=truth)
    assert results.images["object_f1"][0] > 0.9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
