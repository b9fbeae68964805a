from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from skimage import draw, io

import cellwright
from cellwright import InputError, samples
from cellwright.algorithms.labels import shapes_of
from cellwright.samples import microscope
from cellwright.samples.stain import TUMOUR

SHAPE = (320, 400)
NEGATIVE = replace(TUMOUR, positive=0)


def f1(objects, points, radius=8):
    distances, nearest = KDTree(points).query(objects[["y", "x"]], distance_upper_bound=radius)
    return 2 * len(set(nearest[np.isfinite(distances)])) / (len(objects) + len(points))


def lower_f1(objects, specimen):
    """The worse of the F1 scores of positive and of negative nuclei."""
    scores = []
    for state in (True, False):
        shapes = shapes_of(specimen.nuclei * (specimen.stained == state))
        scores.append(
            f1(objects[objects["positive"] == state], shapes.centroids[shapes.areas > 150])
        )
    return min(scores)


def discs(amounts, radius=14):
    """A row of nuclei with known amounts of DAB on pure white, and strokes on the outer two."""
    stain, counterstain = np.zeros((2, 120, 60 * len(amounts)), np.float32)
    strokes = np.zeros(stain.shape, np.uint8)
    for index, amount in enumerate(amounts):
        disc = draw.disk((60, 30 + 60 * index), radius)
        stain[disc], counterstain[disc] = amount, 0.4 * (amount == 0)
    strokes[58:62, 26:34], strokes[58:62, -34:-26], strokes[5:12, 10:90] = 3, 1, 2
    dyes = [(stain, microscope.DAB), (counterstain, microscope.HAEMATOXYLIN)]
    return microscope.photograph(dyes, np.random.default_rng(0), blur=0.3, noise=1), strokes


@pytest.mark.parametrize(("algorithm", "least"), [("default", 0.95), ("published", 0.8)])
def test_a_recipe_carries_over_to_another_image(ki67, other_ki67, algorithm, least):
    recipe = cellwright.fit("stain", ki67.rgb, strokes=ki67.strokes, algorithm=algorithm)
    assert lower_f1(cellwright.run(recipe, other_ki67.rgb).objects, other_ki67) > least


def test_the_first_guess_needs_no_strokes_and_no_diameter(ki67):
    results = cellwright.run("stain", ki67.rgb)
    assert lower_f1(results.objects, ki67) > 0.95
    assert results.images["diameter_px"][0] == pytest.approx(TUMOUR.diameter, rel=0.15)


@pytest.mark.parametrize("diameter", [10, 60])
def test_the_diameter_is_found_at_other_magnifications(diameter):
    specimen = samples.ki67(3, (9 * diameter,) * 2, tissue=replace(TUMOUR, diameter=diameter))
    found = cellwright.run("stain", specimen.rgb).images["diameter_px"][0]
    assert found == pytest.approx(diameter, rel=0.15)


def test_crowded_black_nuclei_are_parted(recipe):
    crowd = replace(TUMOUR, crowding=5, spacing=0.85, nests=2, positive=0.75, stain=2.5)
    specimen = samples.ki67(4, SHAPE, tissue=crowd)
    assert lower_f1(cellwright.run(recipe, specimen.rgb).objects, specimen) > 0.88


def test_the_first_guess_holds_without_counterstain():
    tissue = replace(TUMOUR, positive=1, counterstain=0, stain=1.2, unevenness=0.15)
    specimen = samples.ki67(3, SHAPE, tissue=tissue)
    objects = cellwright.run("stain", specimen.rgb).objects
    assert objects["positive"].all()
    assert len(objects) == pytest.approx(specimen.nuclei.max(), rel=0.07)


@pytest.mark.parametrize("taught", [True, False])
@pytest.mark.parametrize(
    ("tissue", "wash"),
    [
        (NEGATIVE, 0),
        (replace(NEGATIVE, counterstain=1.0), 0),
        (NEGATIVE, 0.4),
        (replace(NEGATIVE, holes=-0.6), 0.8),
    ],
    ids=["control", "deep counterstain", "wash", "deep wash on torn tissue"],
)
def test_no_nucleus_is_positive_without_its_own_stain(recipe, taught, tissue, wash):
    specimen = samples.ki67(3, SHAPE, tissue=tissue, wash=wash)
    image = cellwright.run(recipe if taught else "stain", specimen.rgb).images.iloc[0]
    assert image["positive_count"] == 0
    assert image["count"] == pytest.approx(specimen.nuclei.max(), rel=0.1)
    assert image["percent_of_field_stained"] < 1


def test_a_wash_on_lacy_tissue_makes_hardly_a_nucleus_positive():
    specimen = samples.ki67(5, tissue=replace(NEGATIVE, holes=0.6), wash=0.5)
    assert cellwright.run("stain", specimen.rgb).images["percent_positive"][0] < 2


def test_a_wash_hides_no_positive_nucleus(recipe):
    specimen = samples.ki67(3, SHAPE, wash=0.4)
    assert lower_f1(cellwright.run(recipe, specimen.rgb).objects, specimen) > 0.93


@pytest.mark.parametrize("kinds", [(1, 2, 3), (1, 2)])
def test_a_blue_marker_on_a_red_counterstain(kinds):
    colours = (microscope.PRUSSIAN_BLUE, microscope.FAST_RED)
    lesson, exam = (samples.ki67(seed, SHAPE, colours=colours) for seed in (1, 2))
    recipe = cellwright.fit(
        "stain", lesson.rgb, strokes=lesson.strokes * np.isin(lesson.strokes, kinds)
    )
    assert lower_f1(cellwright.run(recipe, exam.rgb).objects, exam) > 0.93


def test_oil_red_o_area_per_cell_is_within_five_percent():
    lesson, exam = samples.oil_red_o(1), samples.oil_red_o(2)
    recipe = cellwright.fit("stain", lesson.rgb, strokes=lesson.strokes, location="around")
    cells = cellwright.run(recipe, exam.rgb).objects
    labels = exam.cells[cells["y"].round().astype(int), cells["x"].round().astype(int)]
    truth = np.bincount(exam.cells.ravel(), exam.stained.ravel())[labels]
    assert sorted(labels) == list(range(1, exam.nuclei.max() + 1))
    np.testing.assert_allclose(cells["stained_area_px2"], truth, rtol=0.05, atol=3)
    assert (cells["positive"] == (truth > 0))[(truth == 0) | (truth > 400)].all()


@pytest.mark.parametrize("decomposition", ["cut", "nmf"])
def test_published_cell_scores_add_up_to_the_whole_masks(decomposition):
    specimen = samples.oil_red_o(1, SHAPE)
    settings = {"algorithm": "published", "location": "around", "decomposition": decomposition}
    results = cellwright.run("stain", specimen.rgb, strokes=specimen.strokes, **settings)
    mask = results.labels(layer="masks") > 0
    assert results.objects["stained_area_px2"].sum() == mask.sum()
    assert results.objects["red_sum"].sum() == pytest.approx(specimen.rgb[mask, 0].sum(), rel=2e-3)
    assert (mask != specimen.stained).mean() < 0.02
    assert results.objects["stained_area_px2"].max() > 0


def test_optical_density_grades_and_h_score_are_true():
    rgb, strokes = discs([0, 0.3, 0.5, 0.5, 0.9])
    cutoffs = {"cutoff_1": 0.2, "cutoff_2": 0.4, "cutoff_3": 0.7}
    results = cellwright.run("stain", rgb, strokes=strokes, pixel_size="0.5um", **cutoffs)
    cells, image = results.objects.sort_values("x"), results.images.iloc[0]
    np.testing.assert_allclose(cells["mean_od"], [0, 0.3, 0.5, 0.5, 0.9], rtol=0.07, atol=0.02)
    np.testing.assert_allclose(cells["nucleus_area_um2"], np.pi * 7**2, rtol=0.08)
    np.testing.assert_allclose(cells["integrated_od_um2"].iloc[-1], 0.9 * np.pi * 7**2, rtol=0.07)
    assert cells["grade"].tolist() == [0, 1, 2, 2, 3]
    assert image[["percent_positive", "percent_grade_2", "h_score"]].tolist() == [80, 40, 160]


def test_reach_limits_a_cell():
    rgb, strokes = discs([0, 0.9])
    cells = cellwright.run("stain", rgb, strokes=strokes, reach="10px", diameter="28px").objects
    np.testing.assert_allclose(cells["cell_area_px2"], np.pi * 24**2, rtol=0.06)


@pytest.mark.parametrize(
    "convert",
    [
        lambda rgb: rgb.astype(np.uint16) * 16,
        lambda rgb: rgb / 255,
        lambda rgb: rgb.astype(">u2") * np.array(256, ">u2"),
        lambda rgb: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
        lambda rgb: rgb * [0.6, 0.5, 0.7],
    ],
    ids=["12-bit", "float", "big-endian", "alpha", "tinted lamp"],
)
def test_the_white_level_is_not_the_data_types(recipe, other_ki67, convert):
    plain, converted = (
        cellwright.run(recipe, rgb).objects for rgb in (other_ki67.rgb, convert(other_ki67.rgb))
    )
    columns = ["y", "x", "grade", "mean_od"]
    pd.testing.assert_frame_equal(plain[columns], converted[columns], atol=0.02, rtol=0.01)


def test_a_vignetted_image_with_its_blank_gives_the_flat_images_table(recipe, other_ki67):
    y, x = np.indices(SHAPE) / 400 - 0.3
    lamp, glass = np.exp(-1.2 * (y**2 + x**2))[..., None], np.full((*SHAPE, 3), 236.0)
    flat = cellwright.run(recipe, other_ki67.rgb, blank=glass).objects
    shaded = cellwright.run(recipe, other_ki67.rgb * lamp, blank=glass * lamp).objects
    unshaded = cellwright.run(recipe, other_ki67.rgb * lamp).objects
    assert shaded["grade"].tolist() == flat["grade"].tolist()
    np.testing.assert_allclose(shaded["mean_od"], flat["mean_od"], atol=0.01)
    assert unshaded["mean_od"].mean() > flat["mean_od"].mean() + 0.01


def test_pixels_that_are_not_square_give_true_areas():
    rgb, strokes = discs([0, 0.9])
    cells = cellwright.run(
        "stain", rgb[::2], strokes=strokes[::2], pixel_size="1,0.5um", diameter="14um"
    ).objects
    np.testing.assert_allclose(cells["nucleus_area_um2"], np.pi * 7**2, rtol=0.1)
    np.testing.assert_allclose(cells["elongation"], 1, atol=0.12)


@pytest.mark.parametrize("algorithm", ["default", "published"])
@pytest.mark.parametrize("noise", [0, 3])
def test_an_empty_slide_has_no_cells(ki67, algorithm, noise):
    recipe = cellwright.fit("stain", ki67.rgb, strokes=ki67.strokes, algorithm=algorithm)
    glass = np.random.default_rng(0).normal(225, noise, (*SHAPE, 3)).astype(np.uint8)
    image = cellwright.run(recipe, glass).images.iloc[0]
    assert (image["count"], image["percent_of_field_stained"]) == (0, 0)
    assert np.isnan(image["percent_positive"])


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (9, 9)])
def test_a_tiny_image_has_no_cells(shape):
    assert cellwright.run("stain", np.full((*shape, 3), 200, np.uint8)).objects.empty


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rgb, strokes: (rgb[..., 0], strokes, {}), "grey image"),
        (lambda rgb, strokes: (rgb[..., [0, 0, 0]], strokes, {}), "grey image saved as colour"),
        (lambda rgb, strokes: ((255 - rgb) // 4 * (rgb < 150), strokes, {}), "fluorescence"),
        (lambda rgb, strokes: (rgb, None, {}), "Nothing is marked"),
        (lambda rgb, strokes: (rgb, 0 * strokes, {}), "Nothing is marked"),
        (lambda rgb, strokes: (rgb, strokes * (strokes == 1), {}), "No background"),
        (lambda rgb, strokes: (rgb, strokes * (strokes == 2), {}), "No stain"),
        (lambda rgb, strokes: (rgb, np.array([0, 2, 1, 3])[strokes], {}), "swapped"),
        (lambda rgb, strokes: (rgb, strokes[:-1], {}), "319 x 400 pixels"),
        (lambda rgb, strokes: (rgb, strokes * 85, {}), "value 255"),
        (lambda rgb, strokes: (0 * rgb + 220, strokes, {}), "shows the stain"),
        (lambda rgb, strokes: (rgb, strokes, {"blank": rgb}), "not an empty"),
        (lambda rgb, strokes: (rgb, strokes, {"blank": 0 * rgb + 90}), "brighter than the blank"),
        (lambda rgb, strokes: (rgb, strokes, {"blank": rgb[:9]}), "same camera"),
    ],
)
def test_what_cannot_teach_gets_a_message(ki67, spoil, message):
    rgb, strokes, settings = spoil(ki67.rgb, ki67.strokes)
    with pytest.raises(InputError, match=message):
        cellwright.fit("stain", rgb, strokes=strokes, **settings)


@pytest.mark.parametrize(
    ("diameter", "message"), [("8um", "no pixel size"), ("2px", "at least 5"), ("900px", "fit the")]
)
def test_an_impossible_diameter_is_refused(ki67, diameter, message):
    with pytest.raises(InputError, match=message):
        cellwright.run("stain", ki67.rgb, diameter=diameter)


def test_the_first_guess_on_real_ki67_images(data):
    scores = []
    for path in sorted((data / "stain/bcdata").glob("*_image.png")):
        marked = pd.read_csv(str(path).replace("image.png", "points.csv"))
        cells = cellwright.run("stain", path).objects
        scores.append(
            [
                f1(
                    cells[cells["positive"] == state],
                    marked.loc[marked["class"] == name, ["y", "x"]],
                    10,
                )
                for state, name in ((True, "positive"), (False, "negative"))
            ]
        )
    assert (np.mean(scores, axis=0) > [0.79, 0.62]).all()


def test_real_images_without_dab_are_negative(data):
    paths = sorted((data / "stain/dsb2018_he").glob("*_image.png"))
    images = cellwright.run("stain", paths).images
    assert images["count"].min() > 5
    assert images["positive_count"].sum() == 0


def test_real_oil_red_o_is_cut_out_from_a_few_strokes(data):
    rgb = io.imread(data / "stain/oil_red_o_worms/fat_orig.png")[..., :3]
    redness = rgb[..., 0].astype(int) - rgb[..., 1]
    strokes = np.zeros(redness.shape, np.uint8)
    strokes[200:300, 280:380][redness[200:300, 280:380] > 60] = 1
    strokes[350:360, 250:500] = 2
    mask = cellwright.run("stain", rgb, strokes=strokes, location="around").labels(layer="masks")
    assert mask[redness > 70].mean() > 0.97
    assert mask[rgb.min(axis=2) > 235].mean() < 0.001


@pytest.mark.parametrize("margin", [((40, 40), (40, 40)), ((0, 0), (0, 25)), ((3, 0), (0, 0))])
def test_a_black_margin_holds_no_nuclei(recipe, other_ki67, margin):
    framed = np.pad(other_ki67.rgb, [*margin, (0, 0)])
    plain, found = (cellwright.run(recipe, rgb).images.iloc[0] for rgb in (other_ki67.rgb, framed))
    assert found["positive_count"] == pytest.approx(plain["positive_count"], abs=2)
