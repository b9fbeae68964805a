from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage as ndi
from scipy import stats

import cellwright
from cellwright import InputError, samples
from cellwright.algorithms.overlap import compare
from cellwright.core.image import Image
from cellwright.core.units import PixelSize
from cellwright.samples.counterstain import Culture

ALGORITHMS = pytest.mark.parametrize("algorithm", ["default", "published"])
PLAN = Culture(diameter=40, cover=0.35, defocused=0.25)


@pytest.fixture(scope="module")
def genes():
    return samples.genes(1, (400, 480), PLAN)


@pytest.fixture(scope="module")
def results(genes):
    return cellwright.run("fish", genes.image())


def discs(*centres, radius=24, shape=(128, 160), stretch=1):
    y, x = np.indices(shape)
    inside = np.any([np.hypot(y - a, (x - b) / stretch) < radius for a, b in centres], axis=0)
    return np.random.default_rng(0).poisson(ndi.gaussian_filter(200.0 * inside, 1.2) + 10)


def with_spots(light, *channels):
    """Return a calibrated image with a spot channel for each list of places."""
    grid, rng = np.moveaxis(np.indices(light.shape), 0, -1), np.random.default_rng(1)
    shine = [sum(400 * np.exp(-((grid - p) ** 2).sum(-1) / 3) for p in c) for c in channels]
    pixels = np.stack([light, *(rng.poisson(20 + each + 0 * light) for each in shine)])
    size = PixelSize((0.2,) * light.ndim)
    return Image(pixels, "cells", size, ("DAPI", "FITC", "Cy3")[: len(pixels)])


def graded(objects, good, bad):
    whole = objects[objects["excluded"] != "cut by the edge"]
    kinds = {"good": whole.query(good), "bad": whole.query(bad)}
    return pd.concat(rows[["y", "x"]].assign(**{"class": kind}) for kind, rows in kinds.items())


@ALGORITHMS
def test_two_discs_are_two_an_ellipse_is_one_and_nothing_is_none(algorithm):
    def count(image):
        return len(cellwright.run("fish", image, algorithm=algorithm, diameter="48px").objects)

    assert count(discs((64, 58), (64, 101))) == 2
    assert count(discs((64, 80), radius=20, stretch=1.6)) == 1
    assert count(np.zeros((100, 100))) == 0


@pytest.mark.parametrize("diameter", [12, 30, 120])
def test_nuclei_of_any_size_need_no_setting(diameter):
    plan = Culture(diameter, cover=0.4, clumping=0.6, variety=0.5, shading=0.4, blur=diameter / 25)
    specimen = samples.genes(2, (7 * diameter,) * 2, plan, probes={})
    found = cellwright.run("fish", specimen.image())
    assert compare(found.labels(), specimen.nuclei).object_f1() > 0.85
    assert found.images["diameter_um"][0] == pytest.approx(0.16 * diameter, rel=0.2)


@pytest.mark.parametrize("shape", [(300, 300), (12, 100, 100), (3, 5), (1, 1)])
def test_noise_holds_no_nuclei_and_says_so(shape):
    noise = np.random.default_rng(0).poisson(20, (2, *shape))
    found = cellwright.run("fish", noise, axes="C" + "ZYX"[-len(shape) :])
    assert found.objects.empty
    assert found.tables["spots"].empty
    assert "No nuclei were found" in found.images["remark"][0]


def test_positions_follow_the_truth(genes, results):
    found = results.tables["spots"].query("excluded == ''")
    pairs = found.merge(genes.spots, on="channel", suffixes=("", "_true"))
    pairs = pairs[np.hypot(pairs["y"] - pairs["y_true"], pairs["x"] - pairs["x_true"]) < 1]
    assert len(pairs) > 0.9 * len(found) > 60
    assert (pairs["edt_p"] - pairs["edt_p_true"]).abs().mean() < 0.04
    row = results.images.iloc[0]
    assert row["mean_edt_p_FITC"] < 0.4 < 0.6 < row["mean_edt_p_Cy3"]
    ranks = found["edt_p"][found["channel"] == "Cy3"]
    assert row["ks_p_Cy3"] == pytest.approx(stats.kstest(ranks, "uniform").pvalue)


def test_every_measure_of_a_spot_in_a_disc():
    image = with_spots(discs((64, 80), radius=40), [(64, 100), (64, 44)], [(64, 92)])
    spots = cellwright.run("fish", image).tables["spots"].sort_values("x")
    assert spots["edge_distance_um"].tolist() == pytest.approx([0.8, 5.6, 4], abs=0.15)
    assert spots["edt"].tolist() == pytest.approx([0.1, 0.7, 0.5], abs=0.02)
    assert spots["edt_p"].tolist() == pytest.approx([0.19, 0.91, 0.75], abs=0.03)
    assert spots["shell"].tolist()[1:] == [5, 4]
    assert spots["nearest_Cy3_um"].tolist() == pytest.approx([9.6, np.nan, 1.6], 0.02, nan_ok=True)
    shifted = cellwright.run("fish", image, offsets="Cy3: 0,-1.6um").tables["spots"].iloc[-1]
    measures = shifted[["x", "edt", "nearest_FITC_um"]].tolist()
    assert measures == pytest.approx([92, 0.5, 0], abs=0.1)


def test_the_nearest_spot_is_sought_in_the_same_nucleus_and_counts_filter():
    image = with_spots(discs((64, 45), (64, 105)), [(64, 62), (50, 45)], [(64, 88)])
    found = cellwright.run("fish", image, expected_spots="FITC: 1-2")
    assert found.tables["spots"][["nearest_Cy3_um", "nearest_FITC_um"]].isna().all(axis=None)
    objects = found.objects.sort_values("x")
    assert objects[["spots_FITC", "spots_Cy3"]].to_numpy().tolist() == [[2, 0], [0, 1]]
    assert objects["excluded"].tolist() == ["", "not 1-2 spots of FITC"]
    assert found.images[["percent_kept", "spot_count_Cy3"]].iloc[0].tolist() == [50, 0]


def test_nuclei_at_the_edge_are_never_selected(results):
    labels = results.labels()
    cut = np.unique([*labels[[0, -1]].ravel(), *labels[:, [0, -1]].ravel()])[1:]
    rows = results.objects[results.objects["label"].isin(cut)]
    assert len(rows)
    assert not rows["selected"].any()
    assert results.images["percent_kept"][0] > 50


@pytest.mark.parametrize("as_plane", [False, True])
def test_a_projected_ball_is_ranked_by_volume(as_plane):
    distance = np.linalg.norm(np.moveaxis(np.indices((60, 80, 80)), 0, -1) - (30, 40, 40), axis=-1)
    image = with_spots(ndi.gaussian_filter(200.0 * (distance < 24), 1) + 5, [(30, 40, 54)])
    if as_plane:
        image = replace(image, data=image.pixels.max(axis=1), name="MAX_cells.tif")
    found = cellwright.run("fish", image, **{} if as_plane else {"projection": "yes"})
    assert found.tables["spots"]["edt_p"][0] == pytest.approx((1 - (14 / 24) ** 2) ** 1.5, abs=0.04)
    assert "projection" in found.images["remark"][0]


@pytest.mark.parametrize("shape", [(8, 300, 300), (18, 300, 300)])
def test_uniform_spots_in_a_thin_section_are_uniform(shape):
    plan = Culture(cover=0.5, height=1, section=0.55)
    specimen = samples.genes(0, shape, plan, probes=dict.fromkeys("ABC", 1), copies=3)
    found = cellwright.run("fish", specimen.image())
    ranks = found.tables["spots"].query("excluded == ''")["edt_p"].dropna()
    assert len(ranks) > 150
    assert stats.kstest(ranks, "uniform").pvalue > 0.01
    assert found.objects["sectioned"].mean() > 0.9


@pytest.mark.parametrize("height", [0.35, 0.9])
def test_whole_nuclei_are_not_taken_for_a_section(height):
    specimen = samples.genes(0, (24, 200, 200), Culture(height=height), probes={})
    found = cellwright.run("fish", specimen.image())
    assert found.images[["first_plane", "last_plane"]].iloc[0].tolist() == [0, 23]
    assert compare(found.labels(), specimen.nuclei).object_f1() > 0.8


@ALGORITHMS
def test_clicks_teach_a_taste_that_carries_to_another_image(genes, algorithm):
    first = cellwright.run("fish", genes.image(), algorithm=algorithm).objects
    points = graded(first, "elongation < 1.25", "elongation > 1.35")
    recipe = cellwright.fit("fish", genes.image(), points=points, algorithm=algorithm)
    other = cellwright.run(recipe, samples.genes(2, (400, 480), PLAN).image())
    whole = other.objects.query("excluded != 'cut by the edge'")
    assert whole.query("elongation < 1.2")["selected"].mean() > 0.65
    assert whole.query("elongation > 1.45")["selected"].mean() < 0.35
    assert other.images["click_accuracy"][0] > 0.65


@ALGORITHMS
def test_teaching_in_two_steps_equals_teaching_at_once(genes, algorithm, tmp_path):
    images = [genes.image(), samples.genes(2, (300, 300), PLAN).image()]
    found = (cellwright.run("fish", image, algorithm=algorithm).objects for image in images)
    points = [graded(objects, "label % 2 == 0", "label % 2 == 1") for objects in found]
    points[1].iloc[:2, 2] = "Medium"
    first = tmp_path / "first.cellwright"
    cellwright.fit("fish", images[0], points=points[0], algorithm=algorithm, output=first)
    stepwise = cellwright.fit(first, images[1], points=points[1])
    at_once = cellwright.fit("fish", images, points=points, algorithm=algorithm)
    tables = (cellwright.run(recipe, images[1]).objects for recipe in (stepwise, at_once))
    pd.testing.assert_frame_equal(*tables)


@ALGORITHMS
def test_clicks_of_one_class_bind_and_teach_nothing(genes, algorithm):
    before = cellwright.run("fish", genes.image(), algorithm=algorithm).objects
    chosen = before[before["selected"]].head(3)
    background = np.argwhere(ndi.distance_transform_edt(genes.nuclei == 0) > 12)[0]
    points = pd.DataFrame([*chosen[["y", "x"]].to_numpy(), background], columns=["y", "x"])
    points["class"] = "bad"
    after = cellwright.run("fish", genes.image(), points=points, algorithm=algorithm)
    assert after.objects["label"][before["selected"] != after.objects["selected"]].equals(
        chosen["label"]
    )
    assert "1 click lies on no nucleus" in after.images["remark"][0]
    assert "No good nucleus is clicked" in after.images["remark"][0]


def test_clicks_without_z_reach_the_nuclei_of_a_stack():
    image = samples.genes(0, (20, 160, 160), Culture(height=0.6), probes={}).image()
    chosen = cellwright.run("fish", image).objects.query("selected").head(2)
    after = cellwright.run("fish", image, points=chosen[["y", "x"]].assign(**{"class": "bad"}))
    assert after.objects.query("clicked")["label"].tolist() == chosen["label"].tolist()


@pytest.mark.parametrize("counterstain", ["DAPI", "none"])
def test_given_nuclei_stand_in_and_keep_their_numbers(genes, counterstain):
    labels = genes.nuclei * 1000
    settings = {"nuclei_channel": counterstain, "spot_channels": "Cy3"}
    found = cellwright.run("fish", genes.image(), labels=labels, **settings)
    spots = found.tables["spots"].query("edt > 0.2")
    assert np.array_equal(found.labels(), labels)
    assert found.objects["label"].tolist() == np.unique(labels)[1:].tolist()
    assert (
        spots["label"].tolist() == labels[*spots[["y", "x"]].round().astype(int).T.values].tolist()
    )
    assert found.images["percent_kept"][0] > 50


def test_channels_in_another_order(genes, results):
    image, order = genes.image(), [2, 0, 1]
    named = replace(image, data=image.pixels[order], channel_names=("Cy3", "dapi", "FITC"))
    bare, swapped = (replace(each, channel_names=()) for each in (image, named))
    recipe = cellwright.fit("fish", image, nuclei_channel=0, spot_channels="1,2")
    pd.testing.assert_frame_equal(cellwright.run(recipe, named).objects, results.objects)
    assert cellwright.run("fish", swapped).images["nuclei_channel"][0] == 1
    with pytest.raises(InputError, match="channel 1 looks like the counterstain"):
        cellwright.run(recipe, swapped)
    told = cellwright.run(recipe, swapped, nuclei_channel=1, spot_channels="2,0").objects
    assert told["spots_channel_2"].equals(results.objects["spots_FITC"])
    with pytest.raises(InputError, match='no channel "FITC"'):
        cellwright.run(recipe, replace(image, channel_names=("DAPI", "GFP", "Cy3")))
    with pytest.raises(InputError, match="has 2 channels and the recipe was taught on 3"):
        cellwright.run(recipe, replace(bare, data=image.pixels[:2]))


def test_a_recipe_keeps_its_thresholds_and_spots_share_their_nucleus_s_fate(genes):
    recipe = cellwright.fit("fish", genes.image())
    probes = tuple(replace(probe, threshold=30.0) for probe in recipe.model.layout.probes)
    model = replace(recipe.model, layout=replace(recipe.model.layout, probes=probes))
    left = np.broadcast_to(np.arange(480) < 240, (400, 480))
    found = cellwright.run(replace(recipe, model=model), genes.image(), regions=left)
    spots = found.tables["spots"].merge(found.objects, on="label", suffixes=("", "_nucleus"))
    assert spots["strength"].min() == pytest.approx(31, abs=1)
    assert spots["excluded"].equals(spots["excluded_nucleus"])
    assert not found.objects.query("x > 240")["selected"].any()


def test_saturated_and_missing_pixels_leave_the_nuclei(genes):
    light = genes.pixels[0].clip(0, 230).astype(np.float32)
    light[:3, :3] = np.nan
    assert compare(cellwright.run("fish", light).labels(), genes.nuclei).object_f1() > 0.85


@pytest.mark.parametrize(("name", "least"), [("coelho2009", 0.92), ("gonuclear_3d", 0.6)])
def test_real_nuclei(data, name, least):
    path = min(data.glob(f"nuclei/{name}/*_image.tif"))
    truth = tifffile.imread(str(path).replace("_image", "_labels"))
    assert compare(cellwright.run("fish", path).labels(), truth).object_f1() > least


def test_the_counterstain_of_real_images_is_found_by_its_look(data):
    for name, channel in (("partseg_nuclei/stack", 3), ("cellprofiler_speckles/speckles", 0)):
        found = cellwright.run("fish", data / f"fish/{name}_image.tif")
        assert found.images["nuclei_channel"][0] == channel
