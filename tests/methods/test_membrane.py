from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage as ndi

import cellwright
from cellwright import InputError, samples
from cellwright.algorithms.interfaces import seams
from cellwright.algorithms.marching import march
from cellwright.algorithms.overlap import compare
from cellwright.methods.membrane import published
from cellwright.methods.membrane.grid import Grid, Scale
from cellwright.samples.membrane import EMBRYO, EPITHELIUM, paint_cells
from cellwright.samples.packing import Packing

CLEAR = Packing(26, photons=40)


@pytest.fixture(scope="module")
def embryo():
    return samples.embryo(1, (40, 130, 150), CLEAR)


@pytest.fixture(scope="module")
def sheet():
    return samples.epithelium(1, (220, 260), replace(CLEAR, span=np.inf))


def find(image, **options):
    return cellwright.run("membrane", image, **options)


def f1(results, truth):
    return compare(results.labels(), truth).object_f1()


@pytest.mark.parametrize("diameter", [None, "6.5um", "5um", "8.5um"])
def test_an_embryo_needs_no_strokes_and_at_most_a_rough_diameter(embryo, diameter):
    results = find(embryo.image(), diameter=diameter, truth=embryo.cells)
    row = results.images.iloc[0]
    assert row["object_f1"] == f1(results, embryo.cells) > 0.95
    assert row["mean_f_measure"] > 0.88
    assert results.objects["label"].tolist() == list(range(1, row["count"] + 1))
    assert results.labels()[0, 0, 0] == 0


@pytest.mark.parametrize("zoom", [0.4, 1, 3])
def test_the_diameter_is_estimated_at_any_magnification(sheet, zoom):
    results = find(ndi.zoom(sheet.walls, zoom, order=1))
    assert results.images["diameter_px"][0] == pytest.approx(26 * zoom, rel=0.15)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: (x.astype(">u2") * 3, {}),
        lambda x: (x / 1e6, {}),
        lambda x: (x.astype(np.int32) - 5000, {}),
        lambda x: (x.max() - x, {"walls": "dark"}),
        lambda x: (np.dstack([x] * 3), {}),
        lambda x: (x[None], {"axes": "ZYX"}),
    ],
)
def test_the_same_picture_gives_the_same_cells(sheet, change):
    pixels, settings = change(sheet.walls)
    assert f1(find(pixels, **settings), find(sheet.walls).labels()) > 0.995


def test_hot_and_missing_pixels_do_little_harm(sheet):
    pixels = sheet.walls.astype(float)
    pixels[50, 50], pixels[100, 100], pixels[150, 150] = 65535, np.nan, np.inf
    assert f1(find(pixels), find(sheet.walls).labels()) > 0.97


def test_an_uncalibrated_stack_is_told_its_anisotropy(embryo):
    plain = find(embryo.walls, axes="ZYX", z_ratio=2, diameter="26px")
    calibrated = find(embryo.image(), diameter="6.5um")
    np.testing.assert_array_equal(plain.labels(), calibrated.labels())
    np.testing.assert_allclose(plain.objects["volume_px3"] / 64, calibrated.objects["volume_um3"])


@pytest.mark.parametrize("walls", ["map", "bright"])
def test_a_boundary_map_stands_in_for_the_image(embryo, walls):
    probability = ndi.gaussian_filter(1.0 * seams(embryo.cells), (0.3, 0.8, 0.8))
    results = find(probability, axes="ZYX", z_ratio=2, walls=walls)
    assert f1(results, embryo.cells) > 0.97


def test_nuclei_part_the_cells_whose_walls_are_lost():
    faint = samples.epithelium(2, (260, 260), replace(EPITHELIUM, faintness=1.6))
    both = {"axes": "CYX", "diameter": "24px"}
    alone = find(np.stack([faint.nuclei, faint.walls]), **both)
    seeded = find(np.stack([faint.nuclei, faint.walls]), nuclei_channel=0, **both)
    assert alone.images["channel"][0] == seeded.images["channel"][0] == 1
    assert 1 - f1(seeded, faint.cells) < (1 - f1(alone, faint.cells)) * 2 / 3


def test_a_stack_of_three_planes_is_cut_into_columns(sheet):
    assert (
        f1(find(np.stack([sheet.walls] * 3), axes="ZYX", z_ratio=2), np.stack([sheet.cells] * 3))
        > 0.9
    )


@pytest.mark.parametrize("diameter", [None, "20px"])
@pytest.mark.parametrize("shape", [(120, 130), (30, 60, 70)])
@pytest.mark.parametrize("photons", [0, 0.05, 3, 200])
def test_an_image_without_walls_has_no_cells(shape, photons, diameter, tmp_path):
    noise = np.random.default_rng(0).poisson(photons, shape) + 7
    results = find(noise, axes="ZYX"[-len(shape) :], diameter=diameter, output=tmp_path)
    assert results.objects.empty
    assert "No walls were found" in results.images["remark"][0]
    assert pd.read_csv(tmp_path / "contacts.csv").empty


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"diameter": "151px"}, "must be at least 5 pixels across and fit"),
        ({"diameter": "1.5px"}, "must be at least 5 pixels across and fit"),
        ({"diameter": "9px", "pixel_size": "5,1,1um"}, "less than two steps between its planes"),
        ({"pixel_size": "0.2um"}, "z step is not known"),
        ({"nuclei_channel": 0}, "cannot show both walls and nuclei"),
        ({"channel": "GFP"}, 'has no channel "GFP"'),
        ({"algorithm": "published"}, "needs examples of true and false walls"),
        ({"seeds": "marked"}, "none marks a cell"),
    ],
)
def test_what_cannot_work_is_explained(embryo, settings, message):
    with pytest.raises(InputError, match=message):
        find(embryo.walls, axes="ZYX", **settings)


def test_too_many_cells_are_refused_at_once():
    with pytest.raises(InputError, match="the limit is"):
        find(np.zeros((100, 300, 300), np.uint8), axes="ZYX", diameter="5px")


def test_a_lumen_is_shown_and_does_not_count():
    cells = np.kron(np.arange(1, 101).reshape(10, 10), np.ones((20, 20), int))
    cells[60:140, 60:160] = 200
    image = np.random.default_rng(0).poisson(ndi.gaussian_filter(200.0 * seams(cells), 1) + 9)
    results = find(image, diameter="22px")
    assert results.images["count"][0] == 80
    assert results.objects.query("excluded != ''")["area_px2"].tolist() == pytest.approx(
        [8000], rel=0.03
    )


def test_pruning_leaves_a_seed_in_each_valley_and_their_labels_meet_on_the_wall():
    cost = np.full((24, 49), 0.001, np.float32)
    cost[:, 24] = 1
    dense = published.darkest_in_cubes(cost, 8)
    assert np.count_nonzero(dense) == 3 * 7
    seeds = published.prune(march(cost, dense).times, cost, 0.1)
    labels = march(cost, seeds).labels
    assert np.count_nonzero(seeds) == 2
    assert (labels[:, :24] == 1).all()
    assert (labels[:, 25:] == 2).all()


@pytest.mark.parametrize(
    ("row", "f1", "f2"),
    [([0.1] * 999 + [1, 1] + [0.3] * 999, 0.9, None), ([0.2, 1, 1, 0.2], 0.4, -1)],
)
def test_the_papers_features_have_their_known_values(row, f1, f2):
    image = np.float32([row])
    segments = 1 + (np.arange(len(row)) >= len(row) // 2)[None]
    graph = published.describe(segments, Grid(image, image, 0 * image, Scale(5, (1, 1), 5)))
    ((first, second),) = published.features(graph)
    assert first == pytest.approx(f1, abs=0.001)
    assert f2 is None or second == pytest.approx(f2)


@pytest.mark.parametrize("classifier", ["linear", "quadratic", "polynomial", "rbf", "gentleboost"])
def test_each_published_classifier_carries_over_to_another_image(sheet, classifier, tmp_path):
    strokes = paint_cells(sheet.cells, 40, 26, np.random.default_rng(0))
    chosen = {"algorithm": "published", "classifier": classifier, "diameter": "26px"}
    recipe = cellwright.fit(
        "membrane", sheet.walls, strokes=strokes, output=tmp_path / "r", **chosen
    )
    other = samples.epithelium(2, (220, 260), replace(CLEAR, span=np.inf))
    results = cellwright.run(tmp_path / "r", other.walls)
    assert f1(results, other.cells) > 0.85  # The fragments alone reach 0.72.
    np.testing.assert_array_equal(results.labels(), cellwright.run(recipe, other.walls).labels())


@pytest.mark.parametrize("algorithm", ["default", "published"])
def test_cells_grow_from_the_users_points_in_their_order(embryo, algorithm):
    centres = ndi.center_of_mass(embryo.cells > 0, embryo.cells, np.unique(embryo.cells)[1:])
    points = pd.DataFrame([*centres, (0, 0, 0)], columns=list("zyx"))
    points["class"] = [""] * len(centres) + ["outside"]
    results = find(
        embryo.image(), points=points, seeds="marked", algorithm=algorithm, truth=embryo.cells
    )
    assert results.objects["true_label"].tolist() == list(range(1, len(centres) + 1))
    assert results.images["mean_f_measure"][0] > (0.88 if algorithm == "default" else 0.7)


def test_the_demonstration_leaves_something_to_correct():
    embryo = samples.embryo(plan=EMBRYO)
    assert 0.85 < f1(find(embryo.image(), strokes=embryo.strokes), embryo.cells) < 1


@pytest.mark.parametrize(
    ("stem", "kind", "least"),
    [
        ("celegans_3dmms/t054", "algolabels", 0.93),
        ("mcstracker_epithelia/embryo1", "labels", 0.95),
        ("unet3d_root_patch/root", "labels", 0.5),
    ],
)
def test_real_cells_are_found_without_any_setting(data, stem, kind, least):
    truth = tifffile.imread(data / f"membrane/{stem}_{kind}.tif")
    labels = find(data / f"membrane/{stem}_image.tif").labels()
    assert compare(labels * (truth > 0), truth).best_for_true()[1].mean() > least
