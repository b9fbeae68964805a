import threading

import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QScrollArea

import cellwright
from cellwright import samples
from cellwright.methods.stain.method import Stain
from cellwright.widgets import subject
from cellwright.widgets.demo import open_demo


def assert_same(shown, path):
    saved = pd.read_csv(path, keep_default_na=False).drop(columns="image")
    pd.testing.assert_frame_equal(saved, shown, check_dtype=False)


def centre(cell):
    return cell.y, cell.x


def test_painting_gives_the_table_of_the_command_line(user, files, cli, ki67):
    tifffile.imwrite("a.tif", ki67.rgb, imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    user.viewer.open("a.tif")
    guess = user.wait()
    assert user.widget.results.summary.text().startswith("First guess")
    assert user.widget.form.controls["pixel_size"].placeholderText() == "0.25um, from the file"
    cells = user.paint(ki67.strokes)
    assert not cells["mean_od"].equals(guess["mean_od"])
    for title, row in (("Flip +/−", 10), ("Remove", 20)):
        user.press(title).add(centre(cells.iloc[row]))
        user.wait()
    user.press("Count region").add_ellipses(np.array([[160, 200], [150, 190]]))
    user.press("Exclude region").add_rectangles(np.array([[0, 0], [150, 150]]))
    shown = user.type("mu", "80")
    assert len(shown) == len(cells) - 1
    assert shown["positive"][10] != cells["positive"][10]
    assert set(shown["excluded"]) == {"", "outside the regions", "in an excluded region"}

    user.widget.save_recipe(files / "r.cellwright")
    user.widget.export(files / "exported")
    user.wait()
    cli("run r.cellwright a.tif -o out")
    assert_same(shown, "out/objects.csv")
    assert_same(shown, "exported/objects.csv")
    assert (user.viewer.layers["a nuclei"].data == tifffile.imread("out/labels/a.ome.tif")).all()
    assert user.viewer.layers["a classes"].features["positive"].equals(shown["positive"])

    user.viewer.layers.clear()
    user.wait()
    user.widget.load_recipe(files / "r.cellwright")
    assert_same(user.wait(), "out/objects.csv")
    assert user.viewer.layers["a.tif strokes"].data.any()


def test_the_mask_follows_the_mouse_and_undo(user, ki67, qtbot):
    user.viewer.add_image(ki67.rgb, name="a")
    before = user.wait()
    mask, strokes = user.viewer.layers["a stain mask"], user.press("Stain")
    unpainted = mask.data.copy()
    canvas = user.viewer.window._qt_viewer.canvas.native
    start = canvas.rect().center()
    qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(canvas, start + QPoint(60, 0))
    user.wait()
    assert strokes.data.any()
    assert mask.data[strokes.data == 1].all(), "the button is still down"
    qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=start + QPoint(60, 0))
    user.wait()
    assert "No background" in user.status
    assert user.viewer.layers.selection.active == strokes
    strokes.undo()
    pd.testing.assert_frame_equal(user.wait(), before)
    assert (mask.data == unpainted).all()


def test_results_and_marks_sit_exactly_on_their_image(user, ki67):
    placement = {
        "scale": (1, 0.5, 0.5),
        "translate": (0, 30, -7),
        "rotate": 25,
        "shear": (0, 0, 0.2),
    }
    image = user.viewer.add_image(np.stack([ki67.rgb] * 2), rgb=True, units="um", **placement)
    cell = user.wait().iloc[7]
    user.press("Flip +/−").add(centre(cell))
    user.press("Stain")
    assert user.wait()["positive"][7] != cell.positive
    assert "nucleus_area_um2" in cell
    assert len(user.viewer.layers) == 7
    for layer in user.viewer.layers[1:]:
        np.testing.assert_allclose(
            layer.data_to_world((9, 70)), image.data_to_world((0, 9, 70))[1:]
        )
        assert layer.units == image.units[1:]


def test_a_flip_keeps_its_meaning_when_the_cutoff_moves(user, ki67):
    user.viewer.add_image(ki67.rgb)
    cell = user.wait().query("positive").iloc[2]
    user.press("Flip +/−").add(centre(cell))
    user.wait()
    assert not user.type("cutoff_1", "4,5")["positive"].any()


def test_dragging_a_cutoff_and_picking_a_row(user, ki67, qtbot):
    user.viewer.add_image(ki67.rgb, name="a")
    before, results = user.wait(), user.widget.results
    canvas = results.plot.canvas
    start, stop = (
        QPoint(round(results.plot.axes.transData.transform((od, 0))[0]), canvas.height() // 2)
        for od in (0.9, 1.4)
    )
    qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=stop)
    cells = user.wait()
    assert user.widget.outcome.recipe.settings.cutoff_3 == pytest.approx(1.4, abs=0.03)
    assert (cells["grade"] == 3).sum() < (before["grade"] == 3).sum()

    results.table.sortByColumn(list(cells).index("mean_od"), Qt.SortOrder.DescendingOrder)
    results.table.selectRow(0)
    darkest, points = cells["mean_od"].idxmax(), user.viewer.layers["a classes"]
    assert user.viewer.scene.camera.center[1:] == pytest.approx(centre(cells.loc[darkest]))
    assert set(points.selected_data) == {darkest}
    results.colour_by.setCurrentText("mean_od")
    assert points.face_color[darkest, 1] == points.face_color[:, 1].max() > 0.8


def test_a_result_that_was_edited_by_hand_is_left_alone(user, ki67):
    user.viewer.add_image(ki67.rgb, name="a")
    user.wait()
    nuclei = user.viewer.layers["a nuclei"]
    nuclei.paint((50, 50), 999)
    user.type("diameter", "30px")
    assert nuclei.name == "a nuclei (edited)"
    assert nuclei.data[50, 50] == 999 != user.viewer.layers["a nuclei"].data[50, 50]
    user.widget.own_layers["labels"].setCurrentText(nuclei.name)
    user.wait()
    nuclei.paint((250, 250), 998)
    assert len(user.wait()) == len(np.unique(nuclei.data)) - 1
    assert nuclei.name == "a nuclei (edited)"
    points = user.viewer.layers["a classes"]
    points.remove([0])
    assert points.name == "a classes (edited)"


def test_several_images_teach_even_after_one_is_closed(user, ki67, other_ki67):
    for specimen in (ki67, other_ki67):
        user.viewer.layers.clear()
        user.viewer.add_image(specimen.rgb)
        user.paint(specimen.strokes)
    assert len(user.widget.outcome.recipe.examples) == 2
    user.widget.forget_button.click()
    user.wait()
    assert len(user.widget.outcome.recipe.examples) == 1


def test_a_reopened_widget_finds_its_layers(user, ki67):
    user.viewer.add_image(ki67.rgb)
    before, count = user.paint(ki67.strokes), len(user.viewer.layers)
    user.viewer.window.remove_dock_widget(user.dock)
    user.open_widget()
    pd.testing.assert_frame_equal(user.wait(), before)
    assert len(user.viewer.layers) == count


def test_bad_input_gets_a_message_and_recovers(user, ki67):
    grey = user.viewer.add_image(ki67.rgb[..., 0])
    assert user.wait() is None
    assert "grey image" in user.status
    user.viewer.layers.remove(grey)
    user.viewer.add_image(np.moveaxis(ki67.rgb, 2, 0)[::-1], rgb=False)
    user.wait()
    user.widget.form.set_value("channels", ("2", "1", "0"))
    assert user.type("diameter", "30") is None
    assert "unit" in user.status
    expected = cellwright.run("stain", ki67.rgb, diameter="30px").objects.drop(columns="image")
    pd.testing.assert_frame_equal(user.type("diameter", "30px"), expected)
    assert not user.status


def test_a_blank_slide_is_chosen_among_the_layers(user, ki67):
    user.viewer.add_image(ki67.rgb, name="a")
    user.viewer.add_image(np.full_like(ki67.rgb, 250), name="Blank")
    user.widget.form.controls["blank"].setCurrentText("Blank")
    user.wait()
    assert user.widget.outcome.example.image.name == "a"
    user.viewer.layers.remove("Blank")
    user.type("mu", "50")
    assert user.widget.outcome.result.facts["white_red"] == 250


@pytest.mark.parametrize("interruption", ["cancel", "delete", "newer"])
def test_work_is_off_the_main_thread_and_can_be_interrupted(
    user, ki67, monkeypatch, qtbot, interruption
):
    image = user.viewer.add_image(ki67.rgb)
    before = user.wait()
    started, released, survey = threading.Event(), threading.Event(), Stain.survey

    def slow(*arguments):
        started.set()
        assert released.wait(60)
        return survey(*arguments)

    monkeypatch.setattr(Stain, "survey", slow)
    user.widget.form.set_value("reach", "3px")
    qtbot.waitUntil(started.is_set)
    if interruption == "cancel":
        qtbot.waitUntil(user.widget.cancel_button.isEnabled)
        user.widget.cancel_button.click()
        assert not user.widget.busy
    elif interruption == "delete":
        user.viewer.layers.remove(image)
    else:
        user.widget.form.set_value("reach", "40px")
    released.set()
    after = user.wait()
    if interruption == "newer":
        assert after["cell_area_px2"].sum() > before["cell_area_px2"].sum()
    else:
        assert after is (before if interruption == "cancel" else None)


def test_without_live_nothing_changes_until_run(user, ki67):
    user.viewer.add_image(ki67.rgb)
    before = user.wait()
    user.widget.live.setChecked(False)
    assert user.paint(ki67.strokes) is before
    assert "Press Run" in user.status
    user.widget.run_button.click()
    assert not user.wait()["mean_od"].equals(before["mean_od"])


def test_live_previews_a_part_of_a_large_image(user, monkeypatch):
    monkeypatch.setattr(subject, "_PREVIEW_SIDE", 200)
    rgb = samples.ki67(3, (1000, 1100)).rgb
    user.viewer.add_image([rgb, rgb[::2, ::2]], multiscale=True, name="a", scale=(2, 2))
    part = user.wait()
    assert user.widget.results.summary.text().startswith("Preview")
    points = user.viewer.layers["a classes"]
    seen = np.array(points.data_to_world(points.data[len(part) // 2]))
    user.widget.run_button.click()
    whole = user.wait()
    assert len(whole) > len(part)
    assert np.hypot(*(2 * whole[["y", "x"]].to_numpy() - seen).T).min() < 4
    assert user.viewer.layers["a nuclei"].data.shape == (1000, 1100)


def test_samples_open_with_their_strokes_and_settings(user):
    for key, location in (("ki67", "nucleus"), ("oil_red_o", "around")):
        _, truth, _, _ = user.viewer.open_sample("napari-cellwright", key)
        assert len(user.wait()) == pytest.approx(truth.data.max(), rel=0.05)
        recipe = user.widget.outcome.recipe
        assert (recipe.settings.location, len(recipe.examples)) == (location, 1)


def test_the_demo_fits_a_dock_of_400_by_800(make_napari_viewer, qtbot):
    widget = open_demo("stain", make_napari_viewer(show=True))
    qtbot.waitUntil(lambda: not widget.busy, timeout=180_000)
    widget.setFixedSize(400, 800)
    qtbot.wait(50)
    scroller = widget.findChild(QScrollArea)
    assert scroller.widget().minimumSizeHint().width() <= scroller.viewport().width()
    assert scroller.verticalScrollBar().maximum() == 0
    assert not widget.outcome.recipe.is_first_guess


def test_a_sample_leaves_no_trace_on_the_users_image(user, ki67):
    user.viewer.open_sample("napari-cellwright", "oil_red_o")
    user.wait()
    user.viewer.add_image(ki67.rgb, units="um")
    user.wait()
    assert user.widget.outcome.recipe.is_first_guess
    assert user.widget.outcome.recipe.settings.location == "nucleus"


def test_a_loaded_recipes_marks_join_those_already_made(user, tmp_path, recipe, ki67):
    cellwright.save_recipe(recipe, tmp_path / "r.cellwright")
    user.viewer.add_image(ki67.rgb, name="a")
    user.press("Remove").add(centre(user.wait().iloc[5]))
    user.widget.load_recipe(tmp_path / "r.cellwright")
    user.wait()
    (example,) = user.widget.outcome.recipe.examples
    assert (example.annotations.strokes == ki67.strokes).all()
    assert len(example.annotations.clicks) == 1
    user.viewer.layers["a strokes"].data = np.zeros_like(ki67.strokes)
    user.wait()
    assert user.widget.outcome.recipe.is_first_guess


def test_painting_does_not_discard_a_model_that_has_no_examples(user, files, recipe, other_ki67):
    cellwright.run(recipe, "b.tif", output="out")
    user.viewer.add_image(other_ki67.rgb)
    user.widget.load_recipe(files / "out/recipe.cellwright")
    user.paint(other_ki67.strokes)
    assert user.widget.outcome.recipe.model.dyes == recipe.model.dyes
    assert "teach nothing" in user.status


@pytest.mark.parametrize("closed", [slice(1), slice(None)], ids=["the image", "all layers"])
def test_an_image_opened_again_gets_its_marks_back(user, ki67, closed):
    user.viewer.add_image(ki67.rgb, name="a")
    user.paint(ki67.strokes)
    user.press("Count region").add_rectangles(np.array([[0, 0], [200, 200]]))
    before, count = user.wait(), len(user.viewer.layers)
    for layer in list(user.viewer.layers)[closed]:
        user.viewer.layers.remove(layer)
    user.wait()
    user.viewer.add_image(ki67.rgb.copy(), name="a")
    pd.testing.assert_frame_equal(user.wait(), before)
    assert (len(user.viewer.layers), len(user.widget.outcome.recipe.examples)) == (count, 1)


def test_a_copy_of_a_result_belongs_to_the_user(user, ki67):
    user.viewer.add_image(ki67.rgb, name="a")
    user.wait()
    original = user.viewer.layers.pop("a nuclei")
    backup = user.viewer.add_labels(original.data.copy(), metadata=dict(original.metadata))
    user.type("diameter", "40px")
    assert (backup.data == original.data).all()


def test_export_shows_what_it_writes(user, tmp_path, ki67):
    user.viewer.add_image(ki67.rgb, name="../a: b")
    user.wait()
    user.widget.live.setChecked(False)
    user.type("cutoff_1", "1.2")
    user.widget.export(tmp_path / "out")
    assert_same(user.wait(), tmp_path / "out/objects.csv")
    assert [path.name for path in (tmp_path / "out/labels").iterdir()] == ["__a_ b.ome.tif"]
