import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cellwright

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/commands.md", "docs/membrane.md", "docs/flim.md", "docs/sweeps.md"]
)
def test_the_commands_run(clone, cli, page):
    lines = re.findall(r"^cellwright (.*)", "".join(blocks(page, "sh")), re.MULTILINE)
    assert lines
    for line in lines:
        assert Path(cli(line).split(": ")[-1].strip()).exists()


def test_the_python_example_finds_the_true_percentages(clone):
    names = {}
    exec(*blocks("docs/commands.md", "python"), names)
    truth = pd.read_csv("sample_data/samples.csv")["true_percent_positive"].tolist()
    assert names["results"].images["percent_positive"].tolist() == pytest.approx(truth, abs=3)


def test_the_settings_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_settings_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"]()


def test_every_column_is_explained(recipe, ki67):
    results = cellwright.run(recipe, ki67.rgb, regions=ki67.strokes, pixel_size="1um")
    explained = set(re.findall(r"`(\w+)`", (ROOT / "docs/files.md").read_text("utf-8")))
    assert {*results.objects, *results.images, *results.regions} <= explained


@pytest.mark.parametrize("plane", [..., 20])
def test_every_column_of_membrane_is_explained(bricks, plane):
    pixels, truth = np.stack([bricks.image()[plane]] * 2), bricks.truth[plane]
    given = {"axes": "C" + "ZYX"[-truth.ndim :], "pixel_size": "1,1,1um", "channel": 0}
    results = cellwright.run("membrane", pixels, truth=truth, **given)
    explained = set(re.findall(r"`(\w+)`", (ROOT / "docs/files.md").read_text("utf-8")))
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
    pages = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("files", "sweeps"))
    swept = cellwright.sweep("flim", path, "classes=1:2:2")
    columns = {*results.objects, *results.images, *results.tables["cells"], *swept}
    assert columns - set(re.findall(r"`(\w+)`", pages)) == {"classes"}


def test_the_stored_recipe_of_membrane_still_finds_the_cells():
    image, truth = (ROOT / f"sample_data/embryo{end}.tif" for end in ("", "_truth"))
    results = cellwright.run(ROOT / "sample_data/embryo.cellwright", image, truth=truth)
    assert results.images["object_f1"][0] > 0.9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
