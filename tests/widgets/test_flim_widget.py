import numpy as np
import pandas as pd
import ptufile
import pytest
import tifffile
from matplotlib.backend_bases import MouseEvent

import cellwright
from cellwright import samples


@pytest.fixture
def title():
    return "Regions by lifetime"


@pytest.fixture
def path(tmp_path):
    """A PTU file whose two detectors see cells of different lifetimes."""
    both = [
        samples.fret(0, (64, 110), lifetimes=x, photons=60).decays() for x in ((1.5, 2.5), (3.5,))
    ]
    ptufile.imwrite(
        tmp_path / "cells.ptu", np.transpose(both, (2, 3, 0, 1)).copy(), 12.5e-9, 12.5e-9 / 128
    )
    return tmp_path / "cells.ptu"


def test_a_dropped_file_gives_the_numbers_of_the_command(user, path, tmp_path):
    user.viewer.open(path, plugin="napari-cellwright")
    for detector, count in ((None, 2), (1, 1)):
        table = user.type("detector", str(detector or ""))
        expected = cellwright.run("flim", path, detector=detector)
        pd.testing.assert_frame_equal(table, expected.objects.drop(columns="image"))
        assert len(table) == count
    hue = user.viewer.layers["cells lifetime (ns)"]
    np.testing.assert_array_equal(hue.data, expected.labels(0, "lifetimes"))
    assert hue.colorbar.visible
    assert hue.contrast_limits[0] < 3.5 < hue.contrast_limits[1]
    assert user.widget.image.values() == [user.viewer.layers["cells"]]
    results = user.widget.results
    for page in (*results.charts.values(), results.tables["cells"]):
        results.tabs.setCurrentWidget(page)
    assert results.charts["Histogram"].axes.patches
    assert results.charts["Phasor"].axes.collections
    assert results.tables["cells"].model().rowCount() == 2
    user.widget.export(tmp_path / "out")
    user.wait()
    assert len(pd.read_csv(tmp_path / "out/cells.csv")) == 2


def test_a_saved_recipe_keeps_the_classes_for_the_next_image(user, tmp_path):
    first, second = (samples.fret(0, (64, 110), lifetimes=x) for x in ((1.5, 2.5), (2.5,)))
    user.viewer.add_image(first.delays() * (first.cells > 0), name="first")
    user.wait()
    user.widget.save_recipe(tmp_path / "r.cellwright")
    user.viewer.add_image(second.delays() * (second.cells > 0), name="second")
    assert user.wait()["label"].tolist() == [1]
    user.widget.load_recipe(tmp_path / "r.cellwright")
    assert user.wait().nlargest(1, "area_px2")["label"].tolist() == [2]
    user.widget.forget_button.click()
    assert user.wait()["label"].tolist() == [1]


def test_a_sweep_is_a_layer_with_a_slider_and_a_linked_plot(user):
    user.viewer.open_sample("napari-cellwright", "fret")
    user.wait()
    sweeps = user.widget.sweeps
    sweeps.count.setText("5")
    for symbol in "γα":
        sweeps.buttons[symbol].click()
        user.wait()
    gamma, alpha = (user.viewer.layers[f"FRET {name} sweep"] for name in ("gamma", "alpha"))
    assert gamma.data.shape == (5, 256, 256)
    sweeps.side_by_side.click()
    assert gamma.visible
    assert gamma.extent.world[0, -1] > alpha.extent.world[1, -1]
    chart = sweeps.charts[0]
    click = MouseEvent(
        "button_press_event", chart.canvas, *chart.axes.transData.transform((9, 1)), 1
    )
    chart.canvas.callbacks.process("button_press_event", click)
    assert user.viewer.dims.current_step[0] == 3
    seen = np.asarray(gamma.data[3])
    chart.use_button.click()
    user.wait()
    settings = user.widget.outcome.recipe.settings
    assert (settings.algorithm, settings.gamma) == ("published", 10)
    np.testing.assert_array_equal(user.viewer.layers["FRET classes"].data, seen)
    assert gamma not in user.viewer.layers
    assert user.viewer.layers["FRET classes"].opacity == 1


@pytest.mark.parametrize("title", ["Cells from membranes"])
def test_a_sweep_of_one_time_point_gets_a_slider_of_its_own(user):
    frames = np.stack([samples.epithelium(seed, (100, 120)).walls for seed in range(3)])
    user.viewer.add_image(frames, name="movie", scale=(1, 2, 2), translate=(0, 5, 7))
    user.type("axes", "TYX")
    subject = user.widget.outcome.example.image
    user.widget.sweep("merging=-3:3:3")
    user.wait()
    user.viewer.dims.set_current_step(0, 1)
    user.wait()
    assert user.widget.outcome.example.image is subject
    layer = user.viewer.layers[-1]
    labels = user.widget.outcome.result.layers["labels"]
    assert layer.get_value((*user.viewer.dims.point[:2], 105, 107), world=True) == labels[50, 50]
    user.widget.sweep("merging=1")
    assert "NAME=FROM:TO:COUNT" in user.status


def test_a_sweep_goes_when_it_is_out_of_date_and_names_what_failed(user):
    user.viewer.open_sample("napari-cellwright", "fret")
    user.wait()
    user.widget.sweep("least_photons=0:2000:3")
    user.wait()
    assert "2 values failed, from least_photons = 1000" in user.status
    user.type("classes", "2")
    assert "FRET least_photons sweep" not in user.viewer.layers
    assert user.viewer.layers["FRET classes"].opacity == 1


def test_one_of_leicas_files_brings_the_other(user, tmp_path):
    cells = samples.fret(0, (64, 110), lifetimes=(2.5,))
    for channel, plane in enumerate((cells.photons, 100 * cells.delays())):
        tifffile.imwrite(tmp_path / f"a_ch{channel}.tif", plane.round().astype(np.uint16))
    user.viewer.open(tmp_path / "a_ch0.tif", plugin="napari")
    user.type("lifetime_unit", "0.01ns")
    assert "set lifetime_channel" in user.status
    for name, title in (("lifetime_channel", "ch1"), ("photons_channel", "ch0")):
        user.widget.form.controls[name].setCurrentText(title)
    assert user.wait()["lifetime_ns"].tolist() == pytest.approx([2.5], rel=0.01)
