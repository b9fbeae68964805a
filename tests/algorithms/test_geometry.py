import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage as ndi
from skimage import draw, measure

from cellwright.algorithms import labels
from cellwright.algorithms.elliptic import dark_elliptic_regions
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.resample import resize_labels
from cellwright.algorithms.tessellation import tessellate

seeds = st.integers(0, 10**6)


@given(seed=seeds, shape=st.lists(st.integers(1, 40), min_size=1, max_size=3))
def test_gaussian_equals_scipys(seed, shape):
    rng = np.random.default_rng(seed)
    image, sigma = rng.random(shape), rng.choice([0, 0.7, 3, 9], len(shape))
    expected = ndi.gaussian_filter(image, sigma, mode="nearest", truncate=3)
    np.testing.assert_allclose(gaussian(image, sigma), expected, atol=1e-5)


@given(
    seed=seeds, reach=st.sampled_from([0, 3.3, 11.1, np.inf]), aspect=st.sampled_from([1, 0.4, 2.5])
)
def test_each_pixel_goes_to_a_nearest_region(seed, reach, aspect):
    rng = np.random.default_rng(seed)
    regions, count = ndi.label(rng.random(rng.integers(1, 45, 2)) < 0.01)
    cells = tessellate(regions, reach=reach, aspect=aspect)
    distances = np.array(
        [np.full(regions.shape, 1e9)]
        + [ndi.distance_transform_edt(regions != n, (aspect, 1)) for n in range(1, count + 1)]
    )
    within = distances.min(axis=0) <= min(reach, 1e8)
    assert ((cells > 0) == within).all()
    own = np.take_along_axis(distances, cells[None], 0)[0]
    np.testing.assert_allclose(own[within], distances.min(axis=0)[within])


def test_cells_meet_halfway_between_edges_not_centres():
    regions = np.zeros((41, 110), int)
    regions[draw.disk((20, 10), 5.5)], regions[draw.disk((20, 70), 15.5)] = 1, 2
    assert tessellate(regions)[20, [10 + 24, 10 + 26]].tolist() == [1, 2]


@pytest.mark.parametrize(("width", "sigma"), [(6, 4), (10, 3), (5, 9)])
def test_a_dark_blob_gives_a_disc_of_known_radius(width, sigma):
    y, x = np.indices((121, 121)) - 60
    regions = dark_elliptic_regions(
        200 - 100 * np.exp(-(y**2 + x**2) / (2 * width**2)), sigma=sigma
    )
    radius = np.sqrt((regions == regions[60, 60]).sum() / np.pi)
    assert radius == pytest.approx(np.hypot(width, sigma), rel=0.04)


def test_a_bright_centre_and_a_flat_image_give_nothing():
    y, x = np.indices((61, 61)) - 30
    assert not dark_elliptic_regions(100 * np.exp(-(y**2 + x**2) / 72), sigma=4)[24:37, 24:37].any()
    assert not dark_elliptic_regions(np.full((30, 30), 173.3), sigma=4).any()


def test_shapes_and_sums_equal_scikit_images():
    image = np.zeros((90, 120), int)
    image[draw.ellipse(30, 40, 10, 25, rotation=0.6)], image[70:, 90:] = 1, 2
    theirs, ours = measure.regionprops(image), labels.shapes_of(image)
    assert ours.areas.tolist() == [region.area for region in theirs]
    np.testing.assert_allclose(ours.centroids, [region.centroid for region in theirs])
    np.testing.assert_allclose(ours.elongations, [2.5, 1.5], rtol=0.02)
    index, values = (
        np.random.default_rng(0).integers(0, 9, image.shape),
        np.arange(9.0)[:, None] ** 2,
    )
    expected = ndi.sum_labels(index**2, image, [1, 2])
    np.testing.assert_allclose(labels.sums_over(image, index, values, count=2)[:, 0], expected)
    assert labels.on_border(image, count=2).tolist() == [False, True]


def test_enlarged_labels_follow_the_true_outline():
    disc = np.hypot(*(np.indices((120, 120)) - 60.3)) < 33
    cover = disc.reshape(20, 6, 20, 6).mean(axis=(1, 3))
    smooth = resize_labels(np.full((20, 20), 7), cover, disc.shape)
    stepped = np.kron(cover > 0.5, np.ones((6, 6)))
    assert set(np.unique(smooth)) == {0, 7}
    assert ((smooth > 0) != disc).sum() < (stepped != disc).sum() / 2
