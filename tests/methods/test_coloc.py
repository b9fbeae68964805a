from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cellwright
from cellwright import InputError, samples
from cellwright.algorithms.detections import hits
from cellwright.core.image import Image
from cellwright.core.units import PixelSize

SINGLES = {"cFos": 2, "PV": 1, "SST": 1}


def f1(found, true, cell=(16, 16)):
    """Return the F1 of cells that have the right class."""
    axes, right = list("zyx"[-len(cell) :]), 0
    for name, rows in found.groupby("class"):
        ours, theirs = (t[axes].to_numpy() * 2 / cell for t in (rows, true[true["class"] == name]))
        right += hits(ours, rows["score"].to_numpy(), theirs).sum()
    return 2 * right / (len(found) + len(true))


def clicks(*rows):
    return pd.DataFrame(rows, columns=["y", "x", "class"])


@pytest.fixture(scope="module")
def field():
    return samples.neurons(1, (700, 700), {**SINGLES, "cFos+PV": 1})


@pytest.fixture(scope="module")
def results(trained, field):
    return cellwright.run(trained, field.image())


def test_what_lies_outside_the_region_is_not_background_and_is_counted(trained):
    specimen = samples.neurons(0, (512, 1024), SINGLES)
    found = cellwright.run(trained, specimen.image())
    right = found.objects.query("x > 520")
    assert f1(right, specimen.cells.query("x > 520")) > 0.9
    assert (right["excluded"] == "").all()
    assert found.objects.query("x < 505")["clicked"].mean() > 0.95
    assert found.images["diameter_um"][0] == pytest.approx(12.8, rel=0.25)
    assert trained.model.detector.record.f1s[-1][1] > 0.8


def test_double_positives_are_found_though_none_was_clicked(results, field):
    assert f1(results.objects, field.cells) > 0.88
    doubles = (table[table["class"] == "cFos+PV"] for table in (results.objects, field.cells))
    assert f1(*doubles) > 0.85


@pytest.mark.parametrize("second", ["ghost", "noise", "zeros"])
def test_a_control_without_the_second_marker_has_no_double_positives(trained, second):
    image = samples.neurons(2, (700, 700), {"cFos": 1}).image()
    pixels, noise = image.pixels.copy(), np.random.default_rng(0).poisson(3, image.pixels[1:].shape)
    pixels[1:] = {"ghost": pixels[1:], "noise": noise, "zeros": 0}[second]
    found = cellwright.run(trained, replace(image, data=pixels))
    assert found.images["count_cFos"][0] > 300
    assert found.images[["count_cFos+PV", "count_cFos+SST"]].sum(axis=None) == 0
    assert (second == "zeros") == ("remark" in found.images)


def test_cells_that_touch_are_not_one(trained):
    specimen = samples.neurons(3, (900, 900), SINGLES)
    found = cellwright.run(trained, specimen.image()).objects
    assert found["class"].str.contains("+", regex=False).mean() < 0.02


def test_bit_depth_order_and_magnification_change_little(trained, field, results):
    image = field.image()
    variants = (
        replace(image, data=(image.pixels - 100) / 4096),
        replace(image, data=image.pixels[::-1], channel_names=("sst", "PV", "cFos")),
    )
    for variant in variants:
        found = cellwright.run(trained, variant).objects
        assert found["class"].equals(results.objects["class"])
    finer = replace(
        image, data=image.pixels.repeat(2, 1).repeat(2, 2), pixel_size=PixelSize((0.4, 0.4))
    )
    assert len(cellwright.run(trained, finer).objects) == pytest.approx(
        len(results.objects), rel=0.03
    )


def test_other_channels_than_the_recipe_s(trained, field):
    image = field.image()
    for variant, message in (
        (replace(image, channel_names=("cFos", "NeuN", "SST")), 'no channel "PV"'),
        (Image(image.pixels[:2]), "has 2 channels and the recipe was taught on 3"),
        (Image(image.pixels[:, None, :99].repeat(4, 1)), "is a stack"),
    ):
        with pytest.raises(InputError, match=message):
            cellwright.run(trained, variant)


def test_channels_without_names_in_another_order_are_told(trained, field, results):
    swapped = Image(field.pixels[::-1], pixel_size=field.image().pixel_size)
    found = cellwright.run(trained, swapped, channels="2,1,0").objects
    assert found["class"].equals(results.objects["class"])


def test_the_score_only_filters(trained, field, results):
    strict = cellwright.run(trained, field.image(), least_score=0.7).objects
    assert 0 < len(strict) < len(results.objects)
    assert strict["score"].min() >= 0.7
    assert len(strict.merge(results.objects, on=["y", "x", "moc"])) == len(strict)


def test_counts_densities_and_chance_by_region(trained, field):
    regions = np.zeros((700, 700), int)
    regions[:250], regions[350:, :500] = 1, 2
    found = cellwright.run(trained, field.image(), regions=regions)
    row, own = found.regions.iloc[1], found.objects.query("region == '2'")
    assert row["area_mm2"] == pytest.approx(350 * 500 * 0.8**2 / 1e6)
    assert row["count_cFos+PV"] == (own["class"] == "cFos+PV").sum()
    assert row["density_all_PV_per_mm2"] == pytest.approx(own["has_PV"].sum() / row["area_mm2"])
    assert row["percent_PV_with_cFos"] == pytest.approx(
        100 * own.query("has_PV")["has_cFos"].mean()
    )
    assert 2 < row["chance_PV_with_cFos"] < 10 < row["percent_PV_with_cFos"]
    assert found.images["area_mm2"][0] == pytest.approx(found.regions["area_mm2"].sum())


def test_measures_of_clicked_cells(tmp_path):
    y, x = np.indices((120, 160))
    a, b, c = (1.0 * (np.hypot(y - 60, x - at) < 7.2) for at in (40, 113, 128))
    image = np.array([100 * (a + b), 300 * (a + c)]) + np.array([50, 20])[:, None, None]
    points = clicks((60, 40, "A+B"), (60, 113, "A"))
    first_guess = cellwright.load_recipe(
        cellwright.demo("coloc", output=tmp_path).report.with_name("recipe.cellwright")
    )
    found = cellwright.run(first_guess, image, points=points, axes="CYX", diameter="17px").objects
    both, single = (row for _, row in found.query("clicked").iterrows())
    assert both[["intensity_channel_0", "intensity_channel_1"]].tolist() == pytest.approx(
        [100, 300]
    )
    assert both[["moc", "m1", "m2", "pearson"]].tolist() == pytest.approx([1] * 4)
    assert single[["intensity_channel_1", "moc", "m1", "m2"]].tolist() == pytest.approx(
        [0] * 4, abs=1e-5
    )
    assert single["pearson"] == pytest.approx(
        stats.pearsonr(*image[:, 52:69, 105:122].reshape(2, -1))[0]
    )


def test_the_first_guess_needs_no_setting(field):
    found = cellwright.run("coloc", field.image())
    assert f1(found.objects, field.cells) > 0.65
    assert found.recipe.is_first_guess
    noise = np.random.default_rng(0).poisson(30, (2, 400, 400))
    assert cellwright.run("coloc", noise, axes="CYX").objects.empty


def test_clicks_correct_their_image_in_order(trained, field, results):
    (y, x), (v, u) = results.objects.query("`class` == 'cFos'")[["y", "x"]].to_numpy()[:2]
    points = clicks((y, x, "PV"), (y, x + 1, "background"), (v, u, "pv"), (v + 1, u, "SST"))
    found = cellwright.run(trained, field.image(), points=points).objects
    assert len(found) == len(results.objects) - 1
    assert found.query("clicked")["class"].tolist() == ["PV+SST"]


def test_deleting_debris_once_removes_most_of_it_elsewhere(trained):
    taught, other = (samples.neurons(seed, (600, 600), SINGLES, debris=0.25) for seed in (4, 5))

    def on_debris(recipe, specimen):
        found = cellwright.run(recipe, specimen.image()).objects
        gaps = np.linalg.norm(found[["y", "x"]].to_numpy()[:, None] - specimen.debris, axis=2)
        return found[gaps.min(axis=1) < 6], found

    deleted = on_debris(trained, taught)[0][["y", "x"]].assign(**{"class": "background"})
    mended = cellwright.fit(trained, taught.image(), points=deleted, epochs=10)
    (before, _), (after, found) = on_debris(trained, other), on_debris(mended, other)
    assert mended.model.detector.record.resumed
    assert len(after) < 0.3 * len(before) > 6
    assert f1(found, other.cells) > 0.85


@pytest.mark.slow
def test_a_stack_counts_each_cell_once():
    taught, other = (samples.neurons(seed, (16, 256, 256), SINGLES) for seed in (0, 1))
    recipe = cellwright.fit("coloc", taught.image(), points=taught.cells, diameter="16px", epochs=8)
    found = cellwright.run(recipe, other.image())
    assert f1(found.objects, other.cells, (16 / 3, 16, 16)) > 0.85
    assert found.images["count"][0] == pytest.approx(len(other.cells), rel=0.1)
    assert found.images["volume_mm3"][0] == pytest.approx(16 * 2.4 * (256 * 0.8) ** 2 / 1e9)


def test_the_same_seed_gives_the_same_model():
    specimen = samples.neurons(0, (200, 200), SINGLES)
    first, again, other = (
        cellwright.fit(
            "coloc", specimen.image(), points=specimen.cells, epochs=1, seed=seed, device="cpu"
        ).model.detector.weights["head.weight"]
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_classes_of_a_colour_picture_exclude_each_other(ki67):
    found = cellwright.run("stain", ki67.rgb, strokes=ki67.strokes).objects
    points = found[["y", "x"]].assign(**{"class": np.where(found["positive"], "Brown", "Blue")})
    recipe = cellwright.fit("coloc", ki67.rgb, points=points, epochs=2)
    assert recipe.model.detector.design.bright_field
    assert {*cellwright.run(recipe, ki67.rgb[::-1]).objects["class"]} == {"Brown", "Blue"}


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (None, "Nothing is marked.*--points"),
        (clicks((9, 9, "background")), "No cell is clicked"),
        (clicks(*((9, x, "add A") for x in (9, 39, 69))), "Corrections alone"),
        (clicks((9, 900, "A")), r"\(9, 900\) lies outside"),
        (clicks(*((9, x, "A") for x in (9, 39, 69)), (50, 50, "B")), '"B" is clicked on 1 cell,'),
    ],
)
def test_clicks_that_cannot_teach(field, points, message):
    with pytest.raises(InputError, match=message):
        cellwright.fit("coloc", field.image(), points=points)


def test_names_stay_text_in_the_output(trained, field, tmp_path):
    points = clicks((50, 50, "=1<script>$x$"))
    cellwright.run(trained, field.image(), points=points, output=tmp_path)
    assert "'=1<script>" in (tmp_path / "objects.csv").read_text()
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert (
        "=1<script>$x$"
        in cellwright.run(trained, field.image(), output=tmp_path).objects["class"].tolist()
    )


def test_clicks_on_nuclei_train_stain_too(ki67, other_ki67, tmp_path, monkeypatch):
    monkeypatch.setattr("cellwright.methods.detector.training._STEPS_IN_AN_EPOCH", 12)

    def centres(specimen):
        table = cellwright.run(
            "stain", specimen.rgb, labels=specimen.nuclei, diameter="28px"
        ).objects
        return table[["y", "x"]].assign(
            **{"class": np.where(table["positive"], "positive", "negative")}
        )

    brown, path = centres(ki67).query("`class` == 'positive'"), tmp_path / "a.cellwright"
    flips = cellwright.fit("stain", ki67.rgb, strokes=ki67.strokes, points=brown[:12])
    assert flips.model.detector is None
    everywhere = np.ones(ki67.nuclei.shape, int)
    with pytest.raises(InputError, match="Draw a Teach region"):
        cellwright.fit("stain", ki67.rgb, points=brown[:12].assign(**{"class": "nucleus"}))
    points = brown.assign(**{"class": "nucleus"})
    cellwright.fit(
        "stain", ki67.rgb, points=points, regions=everywhere, diameter="28px", output=path
    )
    found = cellwright.run(path, other_ki67.rgb).objects.assign(score=1.0, **{"class": "positive"})
    assert f1(found, centres(other_ki67).query("`class` == 'positive'"), (28, 28)) > 0.85
