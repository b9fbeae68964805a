from pathlib import Path

import pandas as pd
import pytest

import cellwright

DATA = Path(__file__).parents[2] / "sample_data"


@pytest.fixture
def title():
    return "Spots in nuclei"


def dock(user, qtbot, title):
    user.viewer.window.remove_dock_widget(user.dock)
    widget = user.viewer.window.add_plugin_dock_widget("napari-cellwright", title)[1]
    return widget, lambda: qtbot.waitUntil(lambda: not widget.busy, timeout=120_000)


def test_run_on_folder_gives_the_tables_of_python_and_compare_shows_them(user, qtbot, tmp_path):
    user.widget.load_recipe(DATA / "genes.cellwright")
    user.wait()
    user.widget.run_on_folder(DATA / "genes", tmp_path / "out", DATA / "genes.csv")
    user.wait()
    assert "The groups differ" in user.status
    cellwright.run(
        DATA / "genes.cellwright",
        DATA / "genes",
        samples=DATA / "genes.csv",
        output=tmp_path / "api",
    )
    for name in ("objects.csv", "spots.csv", "comparison.csv"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "api" / name).read_bytes()
    compare, wait = dock(user, qtbot, "Compare groups")
    compare.open(tmp_path)
    wait()
    assert "holds no results" in compare.status.text()
    compare.open(tmp_path / "out")
    wait()
    assert "higher in tumour than in normal" in compare.status.text()
    assert compare.measure.value().subset == "FITC"
    assert len(compare.charts[1].axes.lines) == 2


def test_review_corrects_and_excludes_and_a_rerun_keeps_both(user, qtbot, tmp_path):
    images = sorted(DATA.glob("genes/*"))[1:4]
    before = cellwright.run("fish", images, output=tmp_path).objects
    review, wait = dock(user, qtbot, "Review a folder")
    review.open(tmp_path)
    wait()
    shown = review.tools.outcome.objects
    assert shown["selected"].equals(before.query("image == 'donor_2.ome.tif'")["selected"])
    victim = shown.query("selected").iloc[0]
    review.tools.toolbox.buttons["Bad"].click()
    user.viewer.layers.selection.active.add(victim[["y", "x"]].to_numpy(float))
    wait()
    review.next_button.click()
    wait()
    assert user.viewer.layers[0].name == "donor_3.ome.tif"
    assert not any("donor_2" in layer.name for layer in user.viewer.layers)
    review.excluded.setChecked(True)
    review.previous_button.click()
    wait()
    assert review.tools.outcome.objects["clicked"].sum() == 1
    reviewed = pd.read_csv(tmp_path / "objects.csv")
    changed = reviewed[reviewed["selected"] != before["selected"]]
    assert changed[["image", "label"]].to_numpy().tolist() == [["donor_2.ome.tif", victim["label"]]]
    assert pd.read_csv(tmp_path / "images.csv")["status"].tolist() == ["ok", "excluded", "ok"]
    cellwright.run("fish", images, output=tmp_path, overwrite=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "objects.csv"), reviewed)
