import numpy as np
import pandas as pd
import pytest
from scipy import ndimage as ndi

import cellwright
from cellwright import UsageError

PLACES = np.array([[20.3, 30.6], [50.0, 90.25], [100.7, 40.1], [90.5, 100.5]])


def shine(places, shape=(128, 128), sigma=1.2, height=200):
    grid = np.moveaxis(np.indices(shape), 0, -1)
    return sum(height * np.exp(-0.5 * (((grid - p) / sigma) ** 2).sum(axis=-1)) for p in places)


def counts(light, seed=0):
    return np.random.default_rng(seed).poisson(light).astype(np.uint16)


def spots_of(image, **settings):
    axes = "ZYX"[-image.ndim :]
    results = cellwright.run("fish", image, nuclei_channel="none", axes=axes, **settings)
    return results.tables["spots"].sort_values("y", ignore_index=True)


def places_of(image, **settings):
    return spots_of(image, **settings)[list("zyx"[-image.ndim :])].to_numpy()


def in_order(places):
    return places[places[:, -2].argsort()]


@pytest.mark.parametrize("algorithm", ["default", "published"])
@pytest.mark.parametrize("sigma", [0.8, 1.2, 2.5])
def test_spots_of_any_width_are_placed_within_a_pixel(sigma, algorithm):
    found = places_of(counts(20 + shine(PLACES, sigma=sigma)), algorithm=algorithm)
    assert found == pytest.approx(in_order(PLACES), abs=0.25)


def test_spots_above_each_other_are_two():
    places = np.array([[5.3, 30, 30.4], [14.6, 30.2, 30.4]])
    found = places_of(
        counts(20 + shine(places, (20, 64, 64), np.array([1.3, 1.2, 1.2]))), z_ratio=3
    )
    assert found[found[:, 0].argsort()] == pytest.approx(places, abs=0.25)


def test_the_intensity_is_the_light_above_the_background():
    found = spots_of(counts(300 + shine(PLACES, height=2000)))
    assert found["intensity"].to_numpy() == pytest.approx(2000 * 2 * np.pi * 1.2**2, rel=0.08)


@pytest.mark.parametrize("algorithm", ["default", "published"])
@pytest.mark.parametrize("shape", [(700, 700), (16, 200, 200)])
@pytest.mark.parametrize("level", [0.01, 0.1, 1, 10, 1000])
def test_photon_noise_holds_no_spots(level, shape, algorithm):
    assert spots_of(counts(np.full(shape, level)), algorithm=algorithm, z_ratio=3).empty


def test_other_kinds_of_nothing_hold_no_spots():
    rng = np.random.default_rng(0)
    noise, glow = rng.normal(size=(500, 500)), np.zeros((500, 500))
    glow[100:200, 100:220] = 200
    hot = 100 + noise + 500 * (rng.random(noise.shape) < 1e-4)
    smooth, uneven = ndi.gaussian_filter(noise, 2), counts(10 + ndi.gaussian_filter(glow, 3))
    images = (noise, noise.clip(0), smooth, hot, uneven, 0 * noise, 0 * noise + 7.5)
    assert [len(spots_of(image)) for image in images] == [0] * len(images)


def test_the_rim_of_a_mask_is_no_spot():
    image = counts(300 + shine(PLACES[:1], height=400))
    image[np.hypot(*(np.indices(image.shape) - 35)) > 25] = 0
    assert places_of(image) == pytest.approx(PLACES[:1], abs=0.25)


def test_spots_without_any_background_are_found():
    assert places_of(shine(PLACES).round()) == pytest.approx(in_order(PLACES), abs=0.1)


def test_a_saturated_spot_is_one_spot_and_says_so():
    light = 20 + shine(PLACES[:3], height=150) + shine(PLACES[3:], sigma=2.2, height=9000)
    found = spots_of(counts(light).clip(0, 255))
    assert found[["y", "x"]].to_numpy() == pytest.approx(in_order(PLACES), abs=0.3)
    assert found["saturated"].tolist() == [False, False, True, False]


def test_the_threshold_can_be_moved_for_all_channels_or_for_one():
    light = 20 + shine(PLACES[:2], height=60) + shine(PLACES[2:], height=600)
    image = np.stack([counts(light), counts(light, 1)])

    def found(**settings):
        results = cellwright.run("fish", image, axes="CYX", nuclei_channel="none", **settings)
        return results.tables["spots"]["channel"].value_counts(sort=False).tolist()

    assert found() == [4, 4]
    assert found(spot_threshold=50) == [2, 2]
    assert found(channel_thresholds={1: 50}) == found(channel_thresholds="channel_1: 50") == [4, 2]
    with pytest.raises(UsageError, match=r"from 3\.5 to"):
        found(channel_thresholds="1: 2")


def test_edits_apply_in_order():
    rows = [(20, 31, "remove spot 0"), (70, 70, "add spot 0"), (50, 90, "remove spot 0")]
    points = pd.DataFrame([*rows, (51, 90, "add spot 0")], columns=["y", "x", "class"])
    found = spots_of(counts(20 + shine(PLACES)), points=points)
    expected = in_order(np.vstack([PLACES[1:], (70, 70)]))
    assert found[["y", "x"]].to_numpy() == pytest.approx(expected, abs=0.25)
    assert found["added"].tolist() == [False, True, False, False]


def test_real_dna_fish(data):
    found = true = matched = 0
    for path in sorted(data.glob("fish/spotlearn_dnafish/*_image.tif")):
        truth = pd.read_csv(str(path).replace("image.tif", "spots.csv")).to_numpy()
        ours = cellwright.run("fish", path, nuclei_channel="none").tables["spots"][["y", "x"]]
        gaps = np.linalg.norm(ours.to_numpy()[:, None] - truth, axis=2)
        found, true, matched = (
            found + len(ours),
            true + len(truth),
            matched + (gaps < 3).any(0).sum(),
        )
    assert 2 * matched / (found + true) > 0.9
