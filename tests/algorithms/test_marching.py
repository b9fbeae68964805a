import numpy as np
import pytest
import skfmm
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage as ndi
from skimage.segmentation import watershed

from cellwright.algorithms import marching
from cellwright.algorithms.drainage import basins
from cellwright.algorithms.flooding import flood
from cellwright.algorithms.marching import march


def scatter(shape, count, rng):
    seeds = np.zeros(shape, int)
    seeds.put(rng.choice(seeds.size, count, replace=False), np.arange(1, count + 1))
    return seeds


def test_known_times_on_level_ground():
    seeds = np.zeros((5, 5, 5), int)
    seeds[0, 0, 0] = 1
    times = march(np.ones(seeds.shape), seeds).times
    assert [times[0, 0, 4], times[0, 1, 1], times[1, 1, 1]] == pytest.approx(
        [4, 1.7071, 2.2845], abs=1e-4
    )
    times = march(np.ones(seeds.shape), seeds, spacing=(2.5, 0.5, 1)).times
    assert [times[4, 0, 0], times[0, 4, 0], times[0, 0, 4]] == pytest.approx([10, 2, 4])


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [
        ((700, 600), (1, 1)),
        ((50, 90), (0.3, 2)),
        ((70, 80, 66), (1, 1, 1)),
        ((9, 70, 40), (5, 1, 0.7)),
    ],
)
@pytest.mark.parametrize("count", [1, 40])
def test_times_are_those_of_scikit_fmm(shape, spacing, count):
    rng = np.random.default_rng(count)
    cost, seeds = np.exp(rng.uniform(-5, 1, shape)).astype(np.float32), scatter(shape, count, rng)
    expected = skfmm.travel_time(1.0 * (seeds == 0), 1 / cost.astype(float), spacing, order=1)
    np.testing.assert_allclose(march(cost, seeds, spacing=spacing).times, expected, rtol=1e-5)


def test_a_voxel_takes_the_label_of_its_earliest_neighbour():
    rng = np.random.default_rng(0)
    seeds = scatter((20, 30, 30), 9, rng)
    times, labels = march(rng.uniform(0.1, 1, seeds.shape), seeds)
    shifts = [(step, axis) for axis in range(3) for step in (-1, 1)]
    around = [
        np.array([np.roll(np.pad(x, 1, constant_values=99), *s)[1:-1, 1:-1, 1:-1] for s in shifts])
        for x in (times, labels)
    ]
    earliest = around[0] == around[0].min(axis=0)  # Two may tie.
    assert ((around[1] == labels) & earliest).any(axis=0)[seeds == 0].all()


def test_a_channel_that_winds_through_many_tiles_is_followed(monkeypatch):
    cost = np.full((41, 60), 1000.0)
    cost[::2], cost[1::4, -1], cost[3::4, 0] = 1, 1, 1
    seeds = np.zeros(cost.shape, int)
    seeds[0, 0] = 1
    monkeypatch.setattr(marching, "_TILE", 64)
    assert march(cost, seeds, threads=3).times[-1, -1] == pytest.approx(21 * 59 + 40)


def test_threads_do_not_change_a_bit():
    rng = np.random.default_rng(1)
    cost, seeds = rng.uniform(0.01, 1, (70, 140, 140)), scatter((70, 140, 140), 30, rng)
    for one, many in zip(march(cost, seeds), march(cost, seeds, threads=4), strict=True):
        np.testing.assert_array_equal(one, many)


def test_what_is_walled_off_is_never_reached():
    times, labels = march(np.array([[1, 1, np.inf, 1]]), np.array([[5, 0, 0, 0]]))
    assert (times.tolist(), labels.tolist()) == ([[0, 1, np.inf, np.inf]], [[5, 5, 0, 0]])


def test_labels_cross_cheap_ground_behind_a_dear_wall():
    cost = np.full((9, 60), 1e-4)
    cost[:, 5] = 1e5
    seeds = np.zeros(cost.shape, int)
    seeds[4, 0] = 3
    assert (march(cost, seeds).labels == 3).all()


@given(st.lists(st.integers(1, 14), min_size=2, max_size=3), st.integers(0, 99))
def test_each_basin_hangs_together_around_one_minimum(shape, seed):
    heights = np.random.default_rng(seed).random(shape, np.float32)
    labels, cross = basins(heights), ndi.generate_binary_structure(len(shape), 1)
    minima = heights == ndi.minimum_filter(heights, footprint=cross, mode="nearest")
    assert sorted(labels[minima]) == list(range(1, labels.max() + 1))
    assert all(ndi.label(labels == label)[1] == 1 for label in np.unique(labels))


@pytest.mark.parametrize("shape", [(90, 120), (20, 40, 40), (1, 50)])
def test_the_flood_is_the_watershed_of_scikit_image(shape):
    heights = ndi.gaussian_filter(np.random.default_rng(2).random(shape), 2)
    markers = ndi.label(heights == ndi.minimum_filter(heights, 3))[0]
    assert (flood(heights, markers) == watershed(heights, markers)).mean() > 0.99


def test_the_flood_stops_at_barred_voxels():
    assert flood(np.zeros((1, 4)), np.array([[2, 0, -1, 0]])).tolist() == [[2, 2, -1, 0]]
