"""Every widget, in a real viewer, under the habits and accidents of real use."""

import gc
import threading
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from napari.layers import Labels, Points
from qtpy.QtCore import QLocale, Qt
from qtpy.QtWidgets import QAbstractSpinBox
from user import User

import cellwright
from cellwright.io.annotations import digest
from cellwright.study import pipeline
from cellwright.widgets.roles import is_result

CORRECTIONS = {"stain": "Remove", "fish": "Bad", "coloc": "Not a cell"}


def add(viewer, case, pixels=None, wrap=np.asarray, **options):
    """Add the picture as one layer with a slider for its channels."""
    pixels = case.pixels if pixels is None else pixels
    sliders = pixels.ndim - len(case.steps)
    options = {"scale": (1,) * sliders + case.steps, "units": "um", "rgb": False} | options
    return viewer.add_image(wrap(pixels), name="picture", **options)


def adopt(user, case, axes=None):
    user.widget.adopt(cellwright.load_recipe(case.recipe))
    for name, value in case.settings(axes).items():
        if name != "pixel_size":
            user.widget.form.set_value(name, value)
    return user.wait()


def started(user, case, **options):
    layer = add(user.viewer, case, **options)
    assert_expected(case, adopt(user, case))
    return layer


def assert_expected(case, objects):
    expected = case.expected.drop(columns="image")
    pd.testing.assert_frame_equal(objects[expected.columns], expected, check_dtype=False)


def results(user, kind):
    return [each for each in user.viewer.layers if is_result(each) and isinstance(each, kind)]


def mark(user, case, row=0, *, wait=True):
    """Make a method's usual correction at an object, and return the layer that holds it."""
    place = case.centres(case.expected)[row].round()
    if case.method == "flim":
        layer = user.press("Exclude region")
        layer.add_rectangles([place - 8, place + 8])
    elif case.method == "membrane":
        layer = user.press("Outside")
        layer.paint(place, 1)
    else:
        (layer := user.press(CORRECTIONS[case.method])).add(place)
    if wait:
        user.wait()
    return layer


@pytest.fixture
def held(monkeypatch):
    """Hold each analysis back until the event is set."""
    go, entered, analyse = threading.Event(), threading.Event(), pipeline.analyse

    def waiting(*arguments):
        entered.set()
        go.wait(60)
        return analyse(*arguments)

    def hold():
        monkeypatch.setattr(pipeline, "analyse", waiting)
        return go, entered

    yield hold
    go.set()


def test_a_file_gives_the_tables_of_the_command_line(user, case, cli):
    user.viewer.open(case.save(Path("a.tif")), plugin="napari")
    adopt(user, case) if case.told else user.widget.adopt(cellwright.load_recipe(case.recipe))
    assert_expected(case, user.wait())
    mark(user, case)
    user.widget.save_recipe(Path("saved.cellwright"))
    user.widget.export(Path("widget"))
    user.wait()
    regions = ["--regions", "widget/annotations/a/regions.geojson"] * case.counts_photons
    cli("run saved.cellwright a.tif -o command", *regions)
    for table in Path("command").glob("*.csv"):
        assert table.read_text() == Path("widget", table.name).read_text()


@pytest.mark.parametrize("kind", ["dask", "zarr", "multiscale", "channels last"])
@pytest.mark.slow_beyond("stain")
def test_kinds_of_array(user, case, kind):
    if kind == "channels last":
        pixels, steps = np.moveaxis(case.pixels, 0, -1), (*case.steps, 1)
        user.viewer.add_image(pixels, rgb=False, scale=steps, units="um")
        assert_expected(case, adopt(user, case, f"{case.space}C"))
    else:
        ways = {"dask": da.from_array, "zarr": zarr.array}
        started(user, case, wrap=ways.get(kind, lambda each: [each, each[..., ::2, ::2]]))


def test_channels_as_layers_of_their_own(user, case):
    if case.method in {"membrane", "flim"}:
        pytest.skip("The one has a single channel, and those of the other are the bins of a decay")
    names = list(case.names) or None
    user.viewer.add_image(case.pixels, channel_axis=0, name=names, scale=case.steps, units="um")
    user.widget.adopt(cellwright.load_recipe(case.recipe))
    assert case.share_found(user.wait(), 0) == 1


@pytest.mark.slow_beyond("stain", "coloc")
def test_a_zarr_store_and_a_stack_that_names_no_axes(user, case):
    group = zarr.open_group("a.zarr", mode="w")
    group.create_array("0", data=case.pixels)
    axes = [{"name": "c"}, *({"name": a, "unit": "micrometer"} for a in case.space.lower())]
    scale = [{"type": "scale", "scale": [1, *case.steps]}]
    group.attrs["multiscales"] = [
        {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": scale}]}
    ]
    user.viewer.open("a.zarr", plugin="napari")
    adopt(user, case) if case.told else user.widget.adopt(cellwright.load_recipe(case.recipe))
    assert_expected(case, user.wait())
    if case.method in {"stain", "flim"}:  # They take the plane in view.
        return
    user.viewer.layers.clear()
    tifffile.imwrite("plain.tif", case.pixels.squeeze(), photometric="minisblack")
    user.viewer.open("plain.tif", plugin="napari")
    assert user.type("pixel_size", case.settings()["pixel_size"]) is None
    assert "does not say what its axes are" in user.status
    answer = "Planes" if case.method == "membrane" else "Channels"
    next(each for each in user.widget.answers.buttons if each.text() == answer).click()
    assert user.wait() is not None, user.status
    assert_expected(case, user.wait())


@pytest.mark.slow_beyond("stain", "coloc")
def test_results_sit_on_a_moved_image_in_every_view(user, case):
    viewer = user.viewer
    image = started(user, case, rotate=25, translate=(0, 3, -40, 7)[: case.pixels.ndim])
    image.translate = image.translate + np.append(0, np.ones(len(case.steps)))
    marks = mark(user, case)
    before = user.wait()
    viewer.dims.roll()
    viewer.dims.transpose()
    viewer.dims.ndisplay = 3
    user.widget.run()
    pd.testing.assert_frame_equal(user.wait(), before)
    user.widget.results.table.selectRow(1)
    viewer.dims.ndisplay = 2
    for layer in (marks, *results(user, object)):
        for pixel in ((0, 0, 0), (5, 17, 60)):
            there = image.data_to_world((0, *pixel[-len(case.steps) :]))[-layer.ndim :]
            assert layer.data_to_world(pixel[-layer.ndim :]) == pytest.approx(there), layer.name
        assert layer.units == image.units[-layer.ndim :]


@pytest.mark.slow_beyond("stain", "coloc")
def test_a_time_series_follows_its_slider(user, case):
    add(user.viewer, case, np.stack([case.pixels[..., ::-1], case.pixels]))
    user.viewer.dims.set_point(0, 0)
    assert case.share_found(adopt(user, case, f"TC{case.space}")) < 1
    user.viewer.dims.set_point(0, 1)
    assert_expected(case, user.wait())
    assert {each.name.split(" ")[1] for each in results(user, object) if each.visible} == {"[1]"}


@pytest.mark.slow_beyond("stain", "coloc")
def test_reopened_and_twice_at_once(user, case, qtbot):
    started(user, case)
    mark(user, case)
    marks, count = digest(user.widget.marks_on_show()), len(user.viewer.layers)
    user.viewer.window.remove_dock_widget(user.dock)
    user.open_widget()
    first = adopt(user, case)
    assert digest(user.widget.marks_on_show()) == marks
    second = User(user.viewer, qtbot, case.title)
    second.widget = type(user.widget)(user.viewer)
    user.viewer.window.add_dock_widget(second.widget, name="Second")
    pd.testing.assert_frame_equal(adopt(second, case), first)
    mark(user, case, 1)
    assert digest(second.widget.marks_on_show()) == digest(user.widget.marks_on_show()) != marks
    assert len(second.wait()) == len(user.wait())
    assert not [each for each in user.viewer.layers[count:] if "edited" in each.name]


@pytest.mark.parametrize("accident", ["renamed", "swapped", "deleted", "all deleted", "cancelled"])
@pytest.mark.slow_beyond("stain")
def test_accidents_in_mid_run(user, case, held, qtbot, accident):
    image = started(user, case, pixels=case.pixels.copy())
    go, entered = held()
    image.data = case.pixels[..., ::-1].copy()
    qtbot.waitUntil(entered.is_set)
    if accident == "renamed":
        image.name = "another name"
    elif accident == "deleted":
        user.viewer.layers.remove(image)
    elif accident == "all deleted":
        user.viewer.layers.clear()
    elif accident == "cancelled":
        user.widget.cancel()
        assert not user.widget.busy
    if "deleted" in accident:
        add(user.viewer, case)
    else:
        image.data = case.pixels
    qtbot.wait(30)
    go.set()
    assert_expected(case, user.wait())
    for layer in results(user, Labels):
        if layer.visible and layer.name.endswith(("nuclei", "cells", "classes")):
            assert any(
                np.array_equal(layer.data, a) for a in user.widget.outcome.result.layers.values()
            )


def test_undo_and_redo(user, case):
    started(user, case)
    before = user.widget.outcome.result
    layer = mark(user, case)
    marked = user.wait()
    assert not marked.equals(before.objects)
    if isinstance(layer, Labels):
        layer.undo()
        assert_expected(case, user.wait())
        layer.redo()
        pd.testing.assert_frame_equal(user.wait(), marked)
    else:  # napari has no undo for points and shapes; they are deleted.
        layer.selected_data = {len(layer.data) - 1}
        layer.remove_selected()
        assert_expected(case, user.wait())


@pytest.mark.slow_beyond("stain")
def test_fifty_quick_marks_leave_the_right_result_and_no_growth(user, case, qtbot):
    started(user, case)

    def burst():
        for n in range(25):
            layer = mark(user, case, n % 2, wait=False)
            qtbot.wait(1)
            if isinstance(layer, Labels):
                layer.undo()
            else:
                layer.selected_data = {len(layer.data) - 1}
                layer.remove_selected()
        assert_expected(case, user.wait())
        gc.collect()
        held = (part for each in gc.get_objects() for part in gc.get_referents(each))
        arrays = {id(part): part for part in held if type(part) is np.ndarray}
        return sum(array.nbytes for array in arrays.values() if array.base is None)

    assert -burst() + burst() < 2 * case.pixels.size


def test_marks_come_back_with_the_recipe(user, case):
    if case.method == "flim":
        pytest.skip("Nothing is taught by marks")
    started(user, case)
    mark(user, case)
    marks, before = digest(user.widget.marks_on_show()), user.wait()
    user.widget.save_recipe(Path("saved.cellwright"))
    user.wait()
    user.viewer.window.remove_dock_widget(user.dock)
    user.viewer.layers.clear()
    add(user.viewer, case)
    user.open_widget()
    user.widget.load_recipe(Path("saved.cellwright"))
    pd.testing.assert_frame_equal(user.wait(), before)
    assert digest(user.widget.marks_on_show()) == marks


def test_hand_edits_outlive_a_rerun(user, case):
    started(user, case)
    if layers := results(user, Labels):
        (layer := layers[-1]).paint(np.array(layer.data.shape) // 2, 999)
        user.widget.run()
        user.wait()
        assert layer in user.viewer.layers
        assert 999 in layer.data
    for layer in results(user, Points):
        gone, layer.selected_data = layer.data[0].copy(), {0}
        layer.remove_selected()
        user.wait()
        user.widget.run()
        user.wait()
        assert not (layer.data == gone).all(axis=1).any()


def test_a_row_its_label_and_its_point_are_one_object(user, case):
    image, table = started(user, case), user.widget.results.table
    column = list(user.widget.outcome.objects).index("x")
    table.sortByColumn(column, Qt.SortOrder.DescendingOrder)
    user.widget.results.filter.setText(f"x < {case.expected['x'].max() - 0.01:f}".replace(".", ","))
    assert table.model().rowCount() == len(case.expected) - 1
    table.selectRow(0)
    wanted = case.expected.sort_values("x").iloc[-2]
    place, layer = case.centres(wanted.to_frame().T)[0], user.viewer.layers.selection.active
    assert table.model().index(0, 0).data() == str(wanted["label"])
    centre = image.data_to_world((0, *place))[-2:]
    assert user.viewer.scene.camera.center[-2:] == pytest.approx(centre, abs=case.steps[-1])
    if isinstance(layer, Points):
        (row,) = layer.selected_data
        assert layer.features["label"][row] == wanted["label"]
        assert layer.data[row] == pytest.approx(place)
    else:
        assert layer.selected_label == wanted["label"]
        assert layer.features["x"][wanted["label"]] == wanted["x"]


@pytest.mark.slow_beyond("stain", "coloc")
def test_numbers_in_a_german_locale(user, case):
    usual = QLocale()
    QLocale.setDefault(QLocale("de_DE"))
    try:
        user.viewer.window.remove_dock_widget(user.dock)
        user.open_widget()
        started(user, case)
        model = type(user.widget.outcome.recipe.settings)
        assert not user.widget.findChildren(QAbstractSpinBox)
        user.widget.live.setChecked(False)
        for name in model.model_fields:
            if model.value_type(name) is float:
                value = model.limits(name)[0] + 0.25
                for typed in (str(value), str(value).replace(".", ",")):
                    user.type(name, typed)
                    assert (
                        getattr(model().changed({name: user.widget.form.values()[name]}), name)
                        == value
                    )
        user.type("pixel_size", "0,5 µm")
        assert user.widget.form.values()["pixel_size"] == "0.5 µm"
    finally:
        QLocale.setDefault(usual)
