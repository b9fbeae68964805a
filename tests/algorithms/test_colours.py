import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from cellwright.algorithms import white
from cellwright.algorithms.dyes import WHITE, Dyes, optical_density, transmitted, unit
from cellwright.algorithms.mixture import fit_mixture
from cellwright.algorithms.nmf import stain_coefficients
from cellwright.algorithms.palette import palette_of

DYES = Dyes((0.27, 0.57, 0.78), (0.35, 0.32, 0.15))


@pytest.fixture
def colours():
    rng = np.random.default_rng(0)
    clusters = [
        rng.uniform(40, 200, 3) + rng.normal(size=(600, 3)) @ rng.normal(0, 6, (3, 3))
        for _ in range(4)
    ]
    return np.vstack(clusters)


def test_mixture_density_equals_scipys(colours):
    mixture = fit_mixture(colours)
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    expected = np.log(sum(w * multivariate_normal(m, c).pdf(colours) for w, m, c in parts))
    np.testing.assert_allclose(mixture.log_density(colours), expected, atol=1e-4)


def test_mixture_fits_as_well_as_scikit_learns(colours):
    theirs = GaussianMixture(10, reg_covar=1, random_state=0).fit(colours).score(colours)
    assert fit_mixture(colours).log_density(colours).mean() > theirs - 0.03


@pytest.mark.parametrize("count", [1, 500])
def test_a_flat_stroke_gives_one_gaussian_with_the_least_spread(count):
    mixture = fit_mixture(np.full((count, 3), 90))
    np.testing.assert_allclose(mixture.covariances, [np.eye(3)], atol=1e-9)
    assert np.isfinite(mixture.log_density(np.array([[255, 0, 255]]))).all()


def test_palette_rebuilds_the_image_from_distinct_colours():
    rgb = np.random.default_rng(0).choice([0, 1, 128, 255], (40, 50, 3)).astype(np.uint8)
    palette = palette_of(rgb)
    assert (palette.colours[palette.index] == rgb).all()
    assert len(palette.colours) == len(np.unique(rgb.reshape(-1, 3), axis=0))


def test_a_tenth_of_the_light_is_a_density_of_one():
    values = np.array([WHITE, round(WHITE / 10)], np.uint8)
    np.testing.assert_allclose(optical_density(values), [0, 1], atol=0.01)
    np.testing.assert_allclose(transmitted(optical_density(values)), values, atol=1e-3)


def test_unmixing_recovers_amounts():
    amounts = np.random.default_rng(0).uniform(0, 0.9, (50, 2))
    np.testing.assert_allclose(DYES.unmix(amounts @ DYES.directions), amounts, atol=2e-3)


def test_black_is_stain_and_deep_counterstain_is_not():
    black, deep = DYES.unmix(np.array([[2.3, 2.0, 1.5], 1.8 * DYES.directions[1]]))[:, 0]
    assert black > 2
    assert abs(deep) < 0.01


def test_nmf_measures_in_units_of_the_typical_stain():
    density = np.array([[0, 1], [0.5, 0], [1, 0], [1, 1]]) @ np.array(
        [DYES.stain, DYES.counterstain]
    )
    found = stain_coefficients(density, np.array([90, 3, 3, 4]), DYES)
    np.testing.assert_allclose(found, [0, 0.5, 1, 1], atol=0.01)


@pytest.mark.parametrize("level", [0.8, 140, 3000])
def test_the_white_level_is_the_backgrounds_whatever_the_range(level):
    rgb = np.full((200, 300, 3), level) * [1, 0.9, 0.8]
    rgb[:150] *= unit(np.ones(3))
    found = white.white_level(white.thumbnail(rgb))
    np.testing.assert_allclose(found, rgb[-1, -1], rtol=1e-5)
    assert (white.balance(rgb, found)[150:] == WHITE).all()


def test_tissue_is_not_mistaken_for_the_glass_beside_it():
    small = np.full((120, 120, 3), WHITE, np.uint8)
    small[:, :40] = 150
    small[::5, :40] = 60
    np.testing.assert_allclose(white.tissue_density(small), optical_density(small[1, 0]), atol=1e-6)
