import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtCore import Qt

import cellwright
from cellwright import samples
from cellwright.algorithms.overlap import compare
from cellwright.samples.packing import Packing


@pytest.fixture
def title():
    return "Cells from membranes"


@pytest.fixture
def faulty(user, bricks):
    """Cells 1 and 2 look like one, and cell 11 like two."""
    pixels = bricks.image(fused=[(1, 2)], cut=[11])
    user.viewer.add_image(pixels, name="stack", scale=(0.5,) * 3, units="um", translate=(3, 9, -4))
    user.type("diameter", "15um")
    return user


def shown(user, name="stack"):
    return user.viewer.layers[f"{name} cells"].data.copy()


def wrong(user, bricks):
    measures = compare(shown(user), bricks.truth).best_for_true()[1]
    return (np.flatnonzero(measures < 0.8) + 1).tolist()


def across(bricks, cell):
    return np.add(bricks.centre(cell), [[0, 0, -7], [0, 0, 0], [0, 0, 7]])


def test_one_stroke_mends_each_fault_and_one_undo_takes_it_back(faulty, bricks):
    first = shown(faulty)
    assert wrong(faulty, bricks) == [1, 2, 11]
    faulty.press("Merge")
    faulty.drag(*across(bricks, 11))
    assert wrong(faulty, bricks) == [1, 2]
    merged, strokes = shown(faulty), faulty.press("Split")
    faulty.drag(bricks.centre(1), bricks.centre(2))
    assert wrong(faulty, bricks) == []
    strokes.undo()
    faulty.wait()
    np.testing.assert_array_equal(shown(faulty), merged)
    faulty.widget.quiz.undo_button.click()
    faulty.wait()
    np.testing.assert_array_equal(shown(faulty), first)


def test_a_later_stroke_overrules_an_earlier_one(faulty, bricks):
    ends = bricks.centre(6), bricks.centre(7)
    for tool, faults in (("Merge", {6, 7}), ("Split", set()), ("Merge", {6, 7})):
        faulty.press(tool)
        faulty.drag(*ends)
        assert set(wrong(faulty, bricks)) - {1, 2, 11} == faults
        assert faulty.status == ""


def test_each_painted_stroke_is_a_cell_of_its_own(faulty, bricks):
    faulty.press("Paint cell")
    for cell in (1, 2):
        faulty.drag(bricks.centre(cell))
    faulty.press("Outside")
    faulty.drag(bricks.centre(32))
    assert wrong(faulty, bricks) == [11, 32]


def test_a_dab_with_the_split_tool_is_explained_and_leaves_no_mark(faulty, bricks):
    strokes = faulty.press("Split")
    faulty.drag(bricks.centre(1))
    assert "A dab splits nothing" in faulty.widget.toolbox.advice.text()
    assert not strokes.data.any()


def test_a_click_locks_a_cell_and_another_frees_it(faulty, bricks):
    faulty.press("Lock")
    label = shown(faulty)[bricks.centre(6)]
    assert faulty.drag(bricks.centre(6)).query("locked")["label"].tolist() == [label]
    cell = shown(faulty) == label
    faulty.type("merging", "10")
    np.testing.assert_array_equal(shown(faulty) == label, cell)
    assert not faulty.drag(bricks.centre(6))["locked"].any()


def test_a_doubtful_wall_is_shown_and_answered_with_one_key(user, qtbot):
    user.viewer.open_sample("napari-cellwright", "embryo")
    user.wait()
    user.widget.window().activateWindow()
    user.widget.quiz.next_button.click()
    user.wait()
    asked = []
    for key, same in ((Qt.Key.Key_Y, True), (Qt.Key.Key_N, False), (Qt.Key.Key_K, None)):
        question, marker = user.widget.question, user.viewer.layers["Embryo question"]
        assert user.viewer.dims.order[0] == question.view
        assert user.viewer.dims.current_step[question.view] == question.first[question.view]
        assert marker.data.tolist() == [list(question.first), list(question.second)]
        assert marker.get_value(marker.data_to_world(question.second), world=True) == 1
        cells = user.viewer.layers["Embryo cells"]
        assert cells.get_value(question.first) == cells.data[question.first] > 0
        qtbot.keyClick(user.widget, key)
        user.wait()
        labels = shown(user, "Embryo")
        assert (labels[question.first] == labels[question.second]) == (
            question.joined if same is None else same
        )
        asked.append(question)
    assert user.widget.question not in asked
    assert [c.kind for c in user.widget.outcome.example.annotations.clicks] == ["same", "different"]
    user.widget.results.tabs.setCurrentWidget(user.widget.results.charts["Pairs"])
    drawn = [
        len(dots.get_offsets())
        for dots in user.widget.results.charts["Pairs"].axes.collections[1:3]
    ]
    assert sum(drawn) == len(user.widget.outcome.recipe.model.pairs.real) > 2
    user.widget.undo()
    user.wait()
    assert user.widget.question.first == asked[1].first
    qtbot.keyClick(user.widget, Qt.Key.Key_Escape)
    assert user.widget.question is None
    assert user.viewer.dims.order == (0, 1, 2)


def test_the_work_is_taken_up_another_day_and_repeated_by_the_command(
    faulty, bricks, tmp_path, cli
):
    faulty.press("Split")
    faulty.drag(bricks.centre(1), bricks.centre(2))
    faulty.press("Lock")
    faulty.drag(bricks.centre(1))
    faulty.widget.next_wall()
    faulty.wait()
    faulty.widget.quiz.buttons["Y"].click()
    faulty.press("Count region").add_polygons([[(0, 0), (0, 127), (64, 127), (64, 0)]])
    table, labels = faulty.wait(), shown(faulty)
    assert 0 < (table["excluded"] == "").sum() < len(table)
    faulty.widget.save_recipe(tmp_path / "work.cellwright")
    faulty.wait()
    size = {"axes": "ZYX", "PhysicalSizeZ": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
    tifffile.imwrite(tmp_path / "stack.ome.tif", faulty.viewer.layers["stack"].data, metadata=size)
    cli("run", tmp_path / "work.cellwright", tmp_path / "stack.ome.tif", "-o", tmp_path / "out")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/labels/stack.ome.tif"), labels)
    written = pd.read_csv(tmp_path / "out/objects.csv")
    np.testing.assert_allclose(written["surface_area_um2"], table["surface_area_um2"])
    faulty.viewer.window.remove_dock_widget(faulty.dock)
    faulty.viewer.layers.clear()
    faulty.open_widget()
    faulty.widget.load_recipe(tmp_path / "work.cellwright")
    pd.testing.assert_frame_equal(faulty.wait(), table)
    np.testing.assert_array_equal(shown(faulty), labels)


def test_another_tools_labels_own_points_and_a_truth_are_taken_from_layers(faulty, bricks):
    theirs = faulty.viewer.add_labels(np.where(bricks.truth == 6, 7, bricks.truth) * 10)
    truth = faulty.viewer.add_labels(bricks.truth)
    place = {"scale": (0.5,) * 3, "units": "um", "translate": (3, 9, -4)}
    seeds = faulty.viewer.add_points([bricks.centre(6), bricks.centre(7)], **place)
    faulty.wait()
    for role, layer in (("labels", theirs), ("truth", truth), ("clicks", seeds)):
        picker = faulty.widget.own_layers[role]
        picker.setCurrentIndex(picker.values().index(layer))
        table = faulty.wait()
    assert table["f_measure"].min() > 0.9
    assert shown(faulty)[bricks.centre(32)] == 320


def test_a_hyperstack_from_imagej_gives_the_numbers_of_its_file(user, tmp_path):
    embryo = samples.embryo(1, (24, 90, 100), Packing(24))
    path, names = tmp_path / "stack.tif", {"axes": "ZCYX", "spacing": 0.5, "unit": "um"}
    pixels = np.stack([embryo.nuclei, embryo.walls], axis=1)
    tifffile.imwrite(path, pixels, imagej=True, resolution=(4, 4), metadata=names)
    user.viewer.open(path, plugin="napari")
    table = user.wait()
    assert user.viewer.layers["stack"].data.shape[1:] == shown(user).shape == embryo.walls.shape
    expected = cellwright.run("membrane", path).objects.drop(columns="image")
    pd.testing.assert_frame_equal(table, expected)


def test_other_layers_can_be_channels_and_a_scale_without_units_is_honoured(user):
    embryo = samples.embryo(1, (24, 90, 100), Packing(24))
    for name, pixels in (("DAPI", embryo.nuclei), ("walls", embryo.walls)):
        user.viewer.add_image(pixels, name=name, scale=(2, 1, 1))
    user.wait()
    user.widget.other_channels.menu().actions()[0].trigger()
    user.wait()
    user.widget.form.controls["nuclei_channel"].setCurrentText("DAPI")
    table, both = user.wait(), np.stack([embryo.nuclei, embryo.walls])
    expected = cellwright.run("membrane", both, axes="CZYX", nuclei_channel=0, z_ratio=2).objects
    assert table["volume_px3"].tolist() == expected["volume_px3"].tolist()
    assert table["mean_DAPI"].tolist() == expected["mean_channel_0"].tolist()


def test_a_row_leads_to_its_cell_and_a_column_colours_the_cells(faulty):
    results, layer, table = (
        faulty.widget.results,
        faulty.viewer.layers["stack cells"],
        faulty.wait(),
    )
    own = layer.get_color(5)
    results.table.selectRow(20)
    assert layer.selected_label == table["label"][20]
    assert faulty.viewer.dims.point[0] == 3 + 0.5 * round(table["z"][20])
    results.colour_by.setCurrentText("volume_um3")
    largest, smallest = table["label"][[table["volume_um3"].idxmax(), table["volume_um3"].idxmin()]]
    assert layer.get_color(largest)[1] > 0.8 > 0.1 > layer.get_color(smallest)[1]
    results.colour_by.setCurrentText("label")
    np.testing.assert_array_equal(layer.get_color(5), own)


def test_ctrl_z_and_the_button_share_one_history(faulty, bricks):
    faulty.press("Merge")
    faulty.drag(*across(bricks, 11))
    faulty.press("Lock")
    faulty.drag(bricks.centre(6))
    strokes = faulty.press("Split")
    faulty.drag(bricks.centre(1), bricks.centre(2))
    (undo_by_key,) = strokes.keymap.values()
    undo_by_key(strokes)
    faulty.widget.undo()
    assert not faulty.wait()["locked"].any()
    assert wrong(faulty, bricks) == [1, 2]


def test_merging_half_of_a_split_leaves_the_other_half(faulty, bricks):
    faulty.press("Split")
    faulty.drag(bricks.centre(1), bricks.centre(2))
    for half, neighbour, other in ((1, 5, 2), (2, 6, 1)):
        before = shown(faulty)
        faulty.press("Merge")
        faulty.drag(np.add(bricks.centre(half), (0, -6, 0)), bricks.centre(neighbour))
        after, label = shown(faulty), before[bricks.centre(other)]
        assert after[bricks.centre(half)] == after[bricks.centre(neighbour)]
        np.testing.assert_array_equal(after == label, before == label)


def test_merges_add_up_with_live_off(faulty, bricks):
    faulty.widget.live.setChecked(False)
    faulty.press("Merge")
    for pair in ((5, 6), (6, 7)):
        faulty.drag(*(np.add(bricks.centre(cell), (0, 4 * pair[0] - 22, 0)) for cell in pair))
    assert len({shown(faulty)[bricks.centre(cell)] for cell in (5, 6, 7)}) == 1


def test_loading_a_recipe_replaces_later_strokes_and_keeps_them_aside(faulty, bricks, tmp_path):
    faulty.press("Merge")
    faulty.drag(*across(bricks, 11))
    faulty.widget.save_recipe(tmp_path / "work.cellwright")
    faulty.wait()
    saved, later = shown(faulty), faulty.press("Merge")
    faulty.drag(bricks.centre(5), bricks.centre(6))
    faulty.widget.load_recipe(tmp_path / "work.cellwright")
    faulty.wait()
    np.testing.assert_array_equal(shown(faulty), saved)
    assert later in faulty.viewer.layers
    assert later.data.max() == 3
