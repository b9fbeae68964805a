import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage as ndi
from skimage import feature

from cellwright.algorithms import level_set, wavelets
from cellwright.algorithms.envelope import depths_in
from cellwright.algorithms.peaks import local_maxima, summits, values_around, values_at
from cellwright.algorithms.resample import resize_labels


def radii(side, ndim, spacing=1):
    offsets = np.moveaxis(np.indices((side,) * ndim), 0, -1) - (side - 1) / 2
    return np.linalg.norm(offsets * spacing, axis=-1)


def ways(ndim):
    vectors = np.random.default_rng(0).normal(size=(200, ndim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@given(st.integers(0, 1000), st.sampled_from([(30, 40), (9, 12, 14)]), st.integers(1, 2))
def test_maxima_are_those_of_scikit_image(seed, shape, radius):
    relief = np.random.default_rng(seed).random(shape, np.float32)
    theirs = feature.peak_local_max(relief, radius, 0.6, exclude_border=False)
    assert local_maxima(relief, 0.6, radius=radius).tolist() == sorted(theirs.tolist())


def test_a_summit_is_the_top_of_a_parabola():
    y, x = np.indices((9, 9))
    relief = -((y - 4.3) ** 2) - 2 * (x - 2.8) ** 2
    assert summits(relief, local_maxima(relief, -9)) == pytest.approx(np.array([[4.3, 2.8]]))


def test_labels_of_a_stack_are_enlarged_along_their_cover():
    cover = (5.5 - radii(16, 3)).clip(0, 1)
    large = resize_labels(7 * (cover > 0), cover, (32, 64, 64))
    assert set(np.unique(large)) == {0, 7}
    assert np.count_nonzero(large) / 32 == pytest.approx(4 / 3 * np.pi * 5**3, rel=0.03)


def test_wavelet_gains_of_one_return_the_image_and_others_scale_one_band():
    image = np.random.default_rng(0).random((40, 50))
    assert wavelets.enhance(image, [1] * 5) == pytest.approx(image, abs=1e-6)
    spline = np.outer(*[np.array([1, 4, 6, 4, 1]) / 16] * 2)
    assert wavelets.enhance(image, [0]) == pytest.approx(ndi.convolve(image, spline), abs=1e-6)


@pytest.mark.parametrize("ndim", [2, 3])
def test_the_level_set_ends_within_a_pixel_of_a_blurred_edge(ndim):
    distance = radii(56, ndim)
    edges = level_set.edge_indicator(ndi.gaussian_filter(200.0 * (distance < 16), 1.5))
    inside = level_set.tighten((distance < 19).astype(int), edges)
    radius = (inside.sum() / (np.pi * (ndim + 1) / 3)) ** (1 / ndim)
    assert radius == pytest.approx(16, abs=1)
    assert np.abs(distance[inside != (distance < radius)] - radius).max(initial=0) < 0.6


@pytest.mark.parametrize(("ndim", "radius"), [(2, 10.3), (2, 60.3), (3, 10.3), (3, 30.3)])
def test_depths_in_a_disc_and_a_ball(ndim, radius):
    side = 2 * int(radius) + 13
    depths = depths_in(radii(side, ndim) < radius, (1,) * ndim)
    shares = np.array([0.2, 0.5, 0.8, 0.95])
    deep = np.array([depths.at((side - 1) / 2 + s * radius * ways(ndim)).mean() for s in shares])
    assert deep == pytest.approx(radius * (1 - shares), abs=0.15 + 0.012 * radius)
    assert deep / depths.deepest == pytest.approx(1 - shares, abs=0.04)
    assert depths.ranks(deep) == pytest.approx(1 - shares**ndim, abs=0.025)


def test_planes_that_lie_far_apart_count_as_far():
    inside = radii(61, 3, (3, 1, 1))[20:41] < 25.5
    depths = depths_in(inside, (3, 1, 1))
    assert depths.at(np.array([[14, 30, 30], [10, 30, 42]])) == pytest.approx(13.5, abs=0.5)


@pytest.mark.parametrize("drawn", [28.5, 30.3, 32])
def test_the_envelope_is_at_half_height_wherever_the_outline_was_drawn(drawn):
    distance = radii(91, 2)
    light = ndi.gaussian_filter(100 * (30.5 - distance).clip(0, 1), 1.2) + 20
    depths = depths_in(distance < drawn, (1, 1), light=light)
    assert depths.at(45 + 25 * ways(2)).mean() == pytest.approx(5, abs=0.3)


def test_a_cut_face_is_no_envelope():
    slab = (radii(71, 3) < 30)[32:39]
    depths = depths_in(slab, (1, 1, 1))
    deep = depths.at(np.array([[0, 35, 50], [3, 35, 50]]))
    assert deep == pytest.approx(15, abs=0.6)
    assert depths.ranks(deep) == pytest.approx(0.75, abs=0.02)


def test_a_nucleus_that_fills_its_box_has_no_envelope():
    assert depths_in(np.ones((9, 9), bool), (1, 1)) is None


@pytest.mark.parametrize("shape", [(9, 7), (4, 9, 7)])
def test_values_around_are_those_that_indexing_gives(shape):
    rng = np.random.default_rng(0)
    image = rng.random(shape, np.float32)
    pixels, offsets = (rng.integers(-4, 9, (count, len(shape))) for count in (20, 6))
    places = pixels[:, None] + offsets
    expected = np.pad(image, 20, "edge")[*np.moveaxis(places + 20, -1, 0)]
    assert np.array_equal(values_at(image, places), expected)
    assert np.array_equal(values_around(image, pixels, offsets), expected)
