import numpy as np
import pandas as pd
import pytest
import tifffile
from skimage import segmentation

import cellwright


def measure(labels, steps, *others, **options):
    axes, size = "C" + "ZYX"[-labels.ndim :], ",".join(map(str, np.float64(steps))) + "um"
    image = np.stack([100.0 * segmentation.find_boundaries(labels), *others])
    return cellwright.run(
        "membrane", image, labels=labels, axes=axes, pixel_size=size, channel=0, **options
    )


def ellipsoid(radii, steps):
    shape = np.ceil(2 * np.divide(radii, steps)).astype(int) + 7
    places = (np.moveaxis(np.indices(shape), 0, -1) - shape / 2.07) * steps
    return (np.linalg.norm(places / radii, axis=-1) < 1).astype(int), places


@pytest.mark.parametrize("radius", [8, 15, 40])
@pytest.mark.parametrize("steps", [(1, 1, 1), (1.25, 0.5, 0.5), (1, 0.25, 0.25)])
def test_a_sphere_has_its_true_measures(radius, steps):
    radius *= steps[0]
    radius = min(radius, 60 * steps[2])
    cell = measure(ellipsoid([radius] * 3, steps)[0], steps).objects.iloc[0]
    assert cell["volume_um3"] == pytest.approx(4 / 3 * np.pi * radius**3, rel=0.015)
    assert cell["surface_area_um2"] == pytest.approx(4 * np.pi * radius**2, rel=0.02)
    assert cell["sphericity"] == pytest.approx(1, abs=0.02)
    assert cell["free_area_um2"] == cell["surface_area_um2"]
    assert not cell["on_border"]


def test_a_disc_and_an_ellipsoid_have_theirs():
    disc = measure(ellipsoid((10, 10), (0.5, 0.5))[0], (0.5, 0.5)).objects.iloc[0]
    found = disc[["area_um2", "perimeter_um", "circularity", "major_axis_um"]].tolist()
    assert found == pytest.approx([100 * np.pi, 20 * np.pi, 1, 20], rel=0.025)
    egg = measure(ellipsoid((20, 6, 11), (1, 0.5, 0.5))[0], (1, 0.5, 0.5)).objects.iloc[0]
    axes = egg[["major_axis_um", "middle_axis_um", "minor_axis_um"]].tolist()
    assert axes == pytest.approx([40, 22, 12], rel=0.01)


@pytest.mark.parametrize("normal", [(0, 0, 1), (1, 0, 0), (1, 1, 1), (1, 0.3, 0)])
def test_two_halves_of_a_sphere_touch_in_a_disc(normal):
    ball, places = ellipsoid([20] * 3, (1.5, 0.6, 0.6))
    results = measure(ball * np.where(places @ normal > 0, 7, 300), (1.5, 0.6, 0.6))
    assert results.objects[["label", "neighbours"]].to_numpy().tolist() == [[7, "300"], [300, "7"]]
    contacts = results.tables["contacts"]
    assert contacts[["label", "neighbour"]].to_numpy().tolist() == [[7, 300], [300, 7]]
    assert contacts["contact_area_um2"].tolist() == pytest.approx([400 * np.pi] * 2, rel=0.03)
    assert results.objects["free_area_um2"].sum() == pytest.approx(1600 * np.pi, rel=0.02)


def test_cut_cells_are_flagged_and_left_out_of_the_typical_size():
    cells = np.kron(np.arange(1, 10).reshape(3, 3), np.ones((20, 20), int))[10:]
    results = measure(cells, (1, 1))
    assert results.objects.query("not on_border")[["label", "neighbours"]].to_numpy().tolist() == [
        [5, "2 4 6 8"]
    ]
    assert results.objects["perimeter_um"][[0, 4]].tolist() == pytest.approx([60, 80], rel=0.01)
    assert results.images[["count", "whole_count", "median_area_um2"]].iloc[0].tolist() == [
        9,
        1,
        400,
    ]


def test_cells_parted_by_watershed_lines_are_still_neighbours():
    cells = np.kron(np.arange(1, 10).reshape(3, 3), np.ones((20, 20), int))
    cells[::20], cells[:, ::20] = 0, 0
    middle = measure(cells, (1, 1)).objects.iloc[4]
    assert {"2", "4", "6", "8"} <= set(middle["neighbours"].split())
    assert middle["contact_length_um"] == pytest.approx(80, rel=0.05)
    assert middle["area_um2"] == 19**2


def test_another_channel_is_measured_inside_and_on_the_wall(bricks):
    marker = np.where(segmentation.find_boundaries(bricks.truth), 200, bricks.truth)
    cells = measure(bricks.truth, (1, 1, 1), marker).objects
    assert cells["wall_mean_channel_1"].tolist() == pytest.approx([200] * 32)
    assert cells["inner_mean_channel_1"].tolist() == pytest.approx(range(1, 33))
    expected = pd.Series(marker.ravel()).groupby(bricks.truth.ravel()).mean()[1:]
    assert cells["mean_channel_1"].tolist() == pytest.approx(expected.tolist())


def test_real_cells_keep_their_labels_and_their_walls_add_up(data):
    labels = tifffile.imread(data / "membrane/unet3d_labels_only/cells_labels.tif")[40:100, :200]
    results = measure(labels, (1, 1, 1))
    cells = results.objects.set_index("label")
    np.testing.assert_array_equal(results.labels(), labels)
    assert cells["volume_um3"].tolist() == np.bincount(labels.ravel())[cells.index].tolist()
    shared = results.tables["contacts"].groupby("label")["contact_area_um2"].sum()
    whole = cells.query("not on_border")
    np.testing.assert_allclose(
        shared[whole.index] + whole["free_area_um2"], whole["surface_area_um2"]
    )
