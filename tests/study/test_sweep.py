import numpy as np
import pandas as pd
import pytest
import tifffile
from typer.testing import CliRunner

import cellwright
from cellwright import UsageError, samples
from cellwright.cli import app
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.method import Example
from cellwright.methods import method_named
from cellwright.study import pipeline
from cellwright.study.sweep import Sweep, run_sweep, tabulate

MAP = {"axes": "CYX", "lifetime_channel": 0, "photons_channel": 1}


@pytest.fixture(scope="module")
def two():
    cells = samples.fret(0, (110, 160), lifetimes=(2.0, 2.9), photons=3000)
    return np.stack([cells.delays(), cells.photons]).astype(np.float32)


@pytest.mark.parametrize(
    ("method", "text", "values"),
    [
        ("flim", "gamma=0.1:10:3", (0.1, 1, 10)),
        ("flim", "gamma = 1 : 3 : 3 : linear", (1, 2, 3)),
        ("flim", "classes=1:3:9", (1, 2, 3)),
        ("stain", "mu=0:100:3", (0, 50, 100)),
        ("membrane", "diameter=5um:0.007mm:3", (5, 6, 7)),
    ],
)
def test_values_follow_the_settings_own_scale(method, text, values):
    assert Sweep.parse(text, method_named(method).settings_type()).values == values


@pytest.mark.parametrize(
    "text",
    [
        "merging",
        "merging=1:2",
        "merging=1:2:1",
        "merging=1:99:3",
        "merging=1:1:3",
        "merging=-1:1:3:log",
        "marging=1:2:3",
        "walls=dark:map:2",
        "diameter=5um:9px:3",
        "diameter=:9px:3",
    ],
)
def test_a_wrong_sweep_is_a_wrong_call(text):
    with pytest.raises(UsageError):
        Sweep.parse(text, method_named("membrane").settings_type())


def test_plateaus_are_runs_of_one_count_and_the_longest_with_several_objects_is_suggested():
    counts = [1, 1, 1, 1, 1, 2, 3, 3, 3, np.nan, 300, 301, 299, 302]
    table = tabulate([{"count": count} for count in counts])
    assert table["plateau"].fillna(0).tolist() == [1] * 5 + [0, 2, 2, 2, 0] + [3] * 4
    assert np.flatnonzero(table["suggested"]).tolist() == [12]


@pytest.mark.parametrize("over", ["gamma=0.001:100:16", "alpha=1:0.02:16"])
def test_the_stable_resolution_is_the_true_one(two, over):
    table = cellwright.sweep("flim", two, over, **MAP)
    (best,) = table.query("suggested").itertuples()
    assert best.large_count == 2
    assert table["count"].iloc[0] < table["count"].iloc[-1]
    assert best.nmi > 0.85
    assert best.vi < 0.3


def test_the_command_writes_the_table_the_labels_and_the_report(two, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("<b>.tif", two, imagej=True, metadata={"axes": "CYX"})
    line = "sweep flim <b>.tif --set lifetime_channel=0 --set photons_channel=1 -o out --over"
    cli(line, "gamma=0.1:10:5")
    table = pd.read_csv("out/sweep.csv")
    assert list(table)[:4] == ["gamma", "count", "nmi", "vi"]
    alone = cellwright.run("flim", two, algorithm="published", gamma=table["gamma"][3], **MAP)
    np.testing.assert_array_equal(tifffile.imread(f"out/{table['labels'][3]}"), alone.labels())
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert (page.count("image/jpeg"), page.count("image/svg"), "&lt;b&gt;.tif" in page) == (
        5,
        1,
        True,
    )
    assert "--overwrite" in cli(line, "gamma=1:2:2", status=2)
    cli(line, "gamma=1:2:2", "--overwrite")
    assert len(list(tmp_path.glob("out/labels/*"))) == 2


def test_a_value_that_fails_does_so_alone_and_neighbours_are_compared():
    table = cellwright.sweep(
        "membrane", samples.epithelium(0, (120, 140)).walls, "diameter=2px:26px:4"
    )
    assert "at least 5 pixels" in table["reason"][0]
    assert table["nmi"].isna().tolist() == [True, False, False, True]
    assert table["nmi"][2] > 0.9


@pytest.mark.parametrize(("first", "status"), [("2px", 1), ("20px", 0)])
def test_the_command_says_by_its_status_that_a_value_failed(first, status, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", samples.epithelium(0, (120, 140)).walls)
    over, folder = f"diameter={first}:26px:3", tmp_path / "out"
    done = CliRunner().invoke(
        app, ["sweep", "membrane", str(path), "--over", over, "-o", str(folder)]
    )
    assert (done.exit_code, "Failed" in done.output) == (status, bool(status))
    assert len(pd.read_csv(folder / "sweep.csv")) == 3


def test_a_cut_off_moves_the_summary(ki67):
    table = cellwright.sweep("stain", ki67.rgb, "least_fraction=0:1:3", strokes=ki67.strokes)
    assert table["percent_positive"][0] > 2 * table["percent_positive"][2]


def test_only_the_stages_that_the_setting_affects_are_redone(monkeypatch):
    method, context, stages = method_named("membrane"), Context(), []
    monkeypatch.setattr(
        Context, "report", lambda _self, activity, _done=None: stages.append(activity)
    )
    recipe = pipeline.teach(method, [], method.settings_type(), context)
    example = Example(samples.epithelium(0, (120, 140)).image(), Annotations())
    list(run_sweep(recipe, example, Sweep.parse("merging=-2:2:5", recipe.settings), context))
    assert (stages.count("find walls"), stages.count("group")) == (1, 5)
