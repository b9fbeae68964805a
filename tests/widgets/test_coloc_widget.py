import numpy as np
import pandas as pd
import pytest

import cellwright
from cellwright import samples
from cellwright.widgets.samples import layers_of


@pytest.fixture
def title():
    return "Cells by marker"


@pytest.fixture(scope="module")
def neurons():
    return samples.neurons(7, (320, 400))


@pytest.fixture
def opened(user, neurons):
    for data, properties, kind in layers_of(neurons, "coloc"):
        getattr(user.viewer, f"add_{kind}")(data, **properties)
    return user.wait()


def draw_region(user, right=300):
    user.press("Teach region").add_polygons([[0, 0], [0, right], [319, right], [319, 0]])
    user.wait()


def test_the_boxes_make_way_for_a_3d_view(user, opened, qtbot):
    layers = user.viewer.layers
    qtbot.waitUntil(lambda: "cFos boxes" in layers and len(layers["cFos boxes"].data) > 0)
    user.viewer.dims.ndisplay = 3
    qtbot.waitUntil(lambda: len(layers["cFos boxes"].data) == 0)
    user.viewer.dims.ndisplay = 2
    qtbot.waitUntil(lambda: len(layers["cFos boxes"].data) == len(opened))


def test_the_first_guess_shows_as_points_and_boxes_and_the_slider_filters(user, opened, qtbot):
    layers = user.viewer.layers
    qtbot.waitUntil(lambda: "cFos boxes" in layers and len(layers["cFos boxes"].data) > 0)
    assert len(layers["cFos boxes"].data) == len(layers["cFos classes"].data) == len(opened)
    assert {"cFos", "PV", "cFos+PV", "Not a cell"} <= user.widget.toolbox.buttons.keys()
    user.widget.score.setValue(90)
    assert 0 < len(user.wait()) < len(opened)
    assert {*user.type("markers", "Fos,Parv")["class"]} >= {"Fos", "Parv", "SST"}


def test_correct_accept_train_and_repeat_on_the_command_line(user, neurons, opened, tmp_path):
    user.type("epochs", "3")
    user.press("PV").add([20, 20])
    user.wait()
    user.widget.train_button.click()
    assert "Draw a Teach region" in user.status
    draw_region(user)
    cells = user.viewer.layers["cFos classes"]
    gone, cells.selected_data = cells.data[3], {3}
    cells.remove_selected()
    assert np.linalg.norm(user.wait()[["y", "x"]] - gone, axis=1).min() > 5
    user.widget.accept_button.click()
    accepted = user.wait()
    assert accepted["clicked"].equals(accepted["x"] <= 300)
    assert "First guess" in user.widget.results.summary.text()
    user.widget.train_button.click()
    shown = user.wait()
    assert "Trained: F1" in user.status
    assert len(user.widget.curve.axes.lines[0].get_xdata()) > 20
    assert (shown["excluded"] == "").all()
    user.widget.save_recipe(tmp_path / "a.cellwright")
    user.wait()
    repeated = cellwright.run(tmp_path / "a.cellwright", neurons.image()).objects
    pd.testing.assert_frame_equal(shown, repeated.drop(columns="image"))


def test_cancel_keeps_the_best_weights_so_far(user, neurons, opened, qtbot, tmp_path):
    neurons.cells.to_csv(tmp_path / "clicks.csv", index=False)
    user.widget.load_clicks(tmp_path / "clicks.csv")
    assert user.wait()["clicked"].sum() == len(neurons.cells)
    user.widget.train_button.click()
    qtbot.waitUntil(lambda: user.widget._best is not None, timeout=60_000)
    user.widget.cancel_button.click()
    user.wait()
    assert "Trained in part" in user.status
    assert not user.widget.outcome.recipe.is_first_guess
    assert user.widget.train_button.isEnabled()


def test_a_failed_training_keeps_the_clicks(user, opened, tmp_path):
    user.widget.train_button.click()
    assert "Too little is clicked" in user.status
    draw_region(user)
    user.press("PV").add([20, 20])
    user.widget.train_button.click()
    user.wait()
    assert '"PV" is clicked on 1 cell' in user.status
    user.widget.save_recipe(tmp_path / "a.cellwright")
    user.wait()
    (example,) = cellwright.load_recipe(tmp_path / "a.cellwright").examples
    assert [click.spelling for click in example.annotations.clicks] == ["PV"]
    assert example.annotations.regions[0].clicked


def test_a_loaded_recipe_is_not_trained_again_by_a_correction(user, opened, trained):
    user.widget.adopt(trained)
    before = user.wait()
    user.viewer.layers["cFos classes"].add([3, 3])
    assert len(user.wait()) == len(before) + 1
    assert user.widget.outcome.recipe.model is trained.model


def test_a_closed_widget_takes_no_update_for_a_correction(user, opened):
    closed = user.widget
    user.viewer.window.remove_dock_widget(user.dock)
    user.open_widget()
    user.wait()
    for score in (90, 50):
        user.widget.score.setValue(score)
        shown = user.wait()
    assert closed is not user.widget
    assert shown.equals(opened)


def test_loaded_clicks_add_to_those_there_are(user, opened, tmp_path):
    draw_region(user)
    user.widget.accept_button.click()
    accepted = user.wait()["clicked"].sum()
    (tmp_path / "one.csv").write_text("y,x,class\n2,398,PV\n")
    user.widget.load_clicks(tmp_path / "one.csv")
    assert user.wait()["clicked"].sum() == accepted + 1
    assert "Fos" not in user.type("markers", "Fos")["class"].tolist()
