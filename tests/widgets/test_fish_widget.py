import numpy as np
import pandas as pd
import pytest
import tifffile
from matplotlib.backend_bases import MouseEvent

import cellwright
from cellwright import samples
from cellwright.widgets.samples import layers_of


@pytest.fixture
def title():
    return "Spots in nuclei"


@pytest.fixture(scope="module")
def genes():
    return samples.genes(1, (320, 400))


@pytest.fixture
def opened(user, genes):
    for data, properties, kind in layers_of(genes, "fish"):
        getattr(user.viewer, f"add_{kind}")(data, **properties)
    return user.wait()


def spots(user, channel="FITC"):
    user.wait()
    return user.widget.outcome.result.tables["spots"].query("channel == @channel")


def test_blended_layers_are_channels_and_give_the_numbers_of_python(user, genes, opened):
    expected = cellwright.run("fish", genes.image()).objects.drop(columns="image")
    pd.testing.assert_frame_equal(opened, expected)
    assert user.viewer.layers["DAPI Cy3 spots"].data == pytest.approx(
        spots(user, "Cy3")[["y", "x"]]
    )
    assert "nuclei kept" in user.widget.results.summary.text()


def test_clicks_recolour_and_show_the_accuracy(user, opened):
    outlines = user.viewer.layers["DAPI nuclei"]
    kept = opened[opened["selected"]]
    green = outlines.get_color(kept["label"].iloc[0])
    for grade, rows in (("Bad", kept[:3]), ("Good", kept[3:6])):
        user.press(grade).add(rows[["y", "x"]].to_numpy())
    assert user.wait()["class"][kept.index[:6]].tolist() == ["bad"] * 3 + ["good"] * 3
    assert not np.allclose(outlines.get_color(kept["label"].iloc[0]), green)
    assert "Cross-validated accuracy" in user.widget.accuracy.text()


def test_the_next_doubtful_nucleus_is_brought_into_view_once(user, opened):
    visited = []
    for _ in range(2):
        user.widget.next_button.click()
        visited.append(np.array(user.viewer.scene.camera.center[-2:]) / 0.16)
    order = np.argsort(-user.widget.outcome.result.details.interest)[:2]
    assert visited == pytest.approx(opened[["y", "x"]].to_numpy()[order], abs=0.6)


def test_spots_are_edited_in_their_layer_and_the_recipe_repeats_it(user, genes, opened, tmp_path):
    before, layer = spots(user), user.viewer.layers["DAPI FITC spots"]
    centre = opened.query("selected")[["y", "x"]].to_numpy()[0]
    layer.selected_data = {0}
    layer.remove_selected()
    assert len(spots(user)) == len(before) - 1
    layer.add(centre)
    after = spots(user)
    assert after["edt"][after["added"]].item() > 0.8
    assert len(layer.data) == len(before)
    user.widget.save_recipe(tmp_path / "a.cellwright")
    user.wait()
    repeated = cellwright.run(tmp_path / "a.cellwright", genes.image()).tables["spots"]
    assert repeated.query("channel == 'FITC'")["edt_p"].equals(after["edt_p"])


def test_dragging_a_threshold_moves_it_for_that_channel(user, opened):
    before, chart = len(spots(user, "Cy3")), user.widget.thresholds
    user.type("channel_thresholds", "Cy3: 4,5")
    user.widget.results.tabs.setCurrentWidget(chart)
    chart.canvas.draw()
    for name, value in (("button_press_event", 6), ("button_release_event", 35)):
        event = MouseEvent(name, chart.canvas, *chart.axes.transData.transform((value, 2)), 1)
        chart.canvas.callbacks.process(name, event)
    assert 33 < spots(user)["strength"].min() < 40
    assert len(spots(user, "Cy3")) >= before


def test_a_stack_from_a_file_with_a_channel_slider(user, tmp_path):
    specimen, path = samples.section(0, (12, 128, 128)), tmp_path / "stack.tif"
    metadata = {"axes": "ZCYX", "unit": "um", "spacing": 0.4}
    pixels = specimen.pixels.swapaxes(0, 1)
    tifffile.imwrite(path, pixels, imagej=True, resolution=(6.25, 6.25), metadata=metadata)
    user.viewer.open(path, plugin="napari")
    user.wait()
    user.widget.form.controls["spot_channels"].menu().actions()[2].trigger()
    expected = cellwright.run("fish", path, spot_channels=2).objects.drop(columns="image")
    pd.testing.assert_frame_equal(user.wait(), expected)
    assert not len(user.viewer.layers["stack channel_1 spots"].data)
