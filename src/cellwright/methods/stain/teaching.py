"""From strokes to colours: the mixtures of the graph cut, the dyes and the cut-off."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms import dye_estimation as estimate
from cellwright.algorithms.blending import fit_implied_mixtures
from cellwright.algorithms.dyes import Dyes, optical_density, transmitted, unit
from cellwright.algorithms.mixture import MOST_SAMPLES, fit_mixture
from cellwright.arrays import ByteArray, FloatArray, IntArray
from cellwright.errors import UntaughtError
from cellwright.methods.stain.light import Light
from cellwright.methods.stain.marks import BACKGROUND, COUNTERSTAIN, STAIN
from cellwright.methods.stain.model import StainModel

DAB, HAEMATOXYLIN = unit(np.array([[0.27, 0.57, 0.78], [0.70, 0.65, 0.29]]))
_FAST_RED = unit(np.array([0.21, 0.85, 0.48]))
# The default's mixtures meet, so their ratio is gentler than the paper's. It weighs more, lest
# the same μ smooth small droplets away; but only up to the noise of a clean image, in grey levels.
_FULL_WEIGHT, _CLEAN = 3.0, 8.0
_SEARCH_RADII = (4, 8, 16, 32, 64)
_NEIGHBOURS = np.indices((3, 3)).reshape(2, -1).T - 1


@dataclass(frozen=True, eq=False)
class Swatches:
    """Optical densities (N, 3) sampled from one image, above its background.

    Attributes
    ----------
    painted, smoothed : dict
        The pixels under each kind of stroke, as they are and with their noise averaged out.
    surroundings : list
        Pixels ever farther from the stain's strokes.
    everywhere : array
        Pixels from all over the image.
    background : (3,) array
        What was subtracted from them all.
    """

    painted: dict[int, FloatArray]
    smoothed: dict[int, FloatArray]
    surroundings: list[FloatArray]
    everywhere: FloatArray
    background: FloatArray


def sample_strokes(
    balanced: ByteArray, strokes: IntArray, light: Light, *, nuclear: bool, seed: int
) -> Swatches:
    """Collect what the strokes of one image have to teach."""
    rng = np.random.default_rng(seed)

    def at(points: IntArray) -> FloatArray:
        y, x = (points[..., axis].clip(0, strokes.shape[axis] - 1) for axis in (0, 1))
        return light.density(
            balanced.reshape(-1, 3).take(y * strokes.shape[1] + x, 0), nuclear=nuclear
        )

    marked = np.flatnonzero(strokes != 0)
    places = {}
    for value in (STAIN, BACKGROUND, COUNTERSTAIN):
        pixels = marked[strokes.ravel()[marked] == value]
        pixels = pixels[:: len(pixels) // MOST_SAMPLES + 1]
        places[value] = np.column_stack(np.divmod(pixels, strokes.shape[1]))
    stain = places[STAIN]
    return Swatches(
        {value: at(points) for value, points in places.items()},
        {value: at(points + _NEIGHBOURS[:, None]).mean(axis=0) for value, points in places.items()},
        [at(stain + rng.integers(-radius, radius + 1, stain.shape)) for radius in _SEARCH_RADII],
        light.density(light.thumbnail, nuclear=nuclear).reshape(-1, 3),
        light.tissue if nuclear else np.zeros(3, np.float32),
    )


def first_guess(*, components: int, seed: int) -> StainModel:
    """Return a model of DAB with haematoxylin.

    It looks at no image, so it is the same for all of them, and holds where a dye is missing.
    """
    rng = np.random.default_rng(seed)

    def pixels(stain: tuple[float, float], counterstain: tuple[float, float]) -> FloatArray:
        amounts = np.column_stack([rng.uniform(*each, 2000) for each in (stain, counterstain)])
        hues = np.array([DAB, HAEMATOXYLIN]) * rng.normal(1, 0.12, (2000, 2, 3))
        density: FloatArray = np.einsum("nd,ndc->nc", amounts, hues)
        return density + rng.normal(0, 0.01, density.shape)

    dyes = Dyes(tuple(DAB.tolist()), tuple((0.3 * HAEMATOXYLIN).tolist()))
    stained, unstained = fit_implied_mixtures(
        transmitted(pixels((0.4, 1.8), (0, 0.4))),
        transmitted(pixels((-0.03, 0.06), (-0.03, 0.15))),
        transmitted(pixels((-0.03, 0.08), (0.15, 0.7))),
        dyes,
        components=components,
        seed=seed,
    )
    return StainModel(stained, unstained, dyes, cutoff=0.3, weight=_FULL_WEIGHT)


def learn_colours(
    images: tuple[Swatches, ...], *, published: bool, components: int, seed: int
) -> StainModel:
    """Fit the two mixtures, the dyes and the cut-off to the strokes of one or several images."""
    painted, smoothed = (
        {value: np.vstack([each[value] for each in sampled]) for value in sampled[0]}
        for sampled in ([i.painted for i in images], [i.smoothed for i in images])
    )
    if not len(painted[STAIN]):
        raise UntaughtError("No stain is painted yet. Paint on some stain (label 1).")
    if not len(painted[BACKGROUND]):
        raise UntaughtError(
            "No background is painted yet. Paint on some unstained tissue (label 2)."
        )
    surroundings = map(np.vstack, zip(*(image.surroundings for image in images), strict=True))
    stain = estimate.stain_colour(smoothed[STAIN], surroundings)
    _check_contrast(smoothed)
    if not len(painted[COUNTERSTAIN]):
        everywhere = np.vstack([image.everywhere for image in images])
        painted[COUNTERSTAIN] = smoothed[COUNTERSTAIN] = _unpainted_counterstain(everywhere, stain)
    counterstain = estimate.counterstain_colour(smoothed[COUNTERSTAIN], stain)
    dyes = Dyes(tuple(stain.tolist()), tuple(counterstain.tolist()))
    if published:
        colours = _as_painted(images, STAIN), _as_painted(images, BACKGROUND, COUNTERSTAIN)
        stained, unstained = (fit_mixture(c, components=components, seed=seed) for c in colours)
    else:
        stains, backgrounds, counterstains = map(transmitted, painted.values())
        stained, unstained = fit_implied_mixtures(
            stains, backgrounds, counterstains, dyes, components=components, seed=seed
        )
    cutoff = estimate.least_stain(dyes, smoothed[STAIN], smoothed[COUNTERSTAIN])
    weight = 1.0 if published else _weight(painted[BACKGROUND], smoothed[BACKGROUND])
    return StainModel(stained, unstained, dyes, cutoff, weight)


def colours_seen(colours: ByteArray, light: Light, *, published: bool, nuclear: bool) -> FloatArray:
    """Return balanced colours as the mixtures were taught them."""
    density = optical_density(colours) if published else light.density(colours, nuclear=nuclear)
    return transmitted(density)


def _weight(painted: FloatArray, smoothed: FloatArray) -> float:
    """Trust a pixel's own colour less, and its neighbours more, in a noisy image."""
    noise = float(np.std(transmitted(painted) - transmitted(smoothed)))
    return _FULL_WEIGHT * _CLEAN / max(noise, _CLEAN)


def _as_painted(images: tuple[Swatches, ...], *values: int) -> FloatArray:
    return transmitted(np.vstack([i.painted[v] + i.background for i in images for v in values]))


def _unpainted_counterstain(everywhere: FloatArray, stain: FloatArray) -> FloatArray:
    """Return the counterstain's pixels from the images or, if they have none, a usual one."""
    found = estimate.find_counterstain(everywhere, stain)
    usual = min((HAEMATOXYLIN, _FAST_RED), key=lambda colour: float(colour @ unit(stain)))
    return found if len(found) else np.outer(np.linspace(0.2, 0.5, 50), usual)


def _check_contrast(smoothed: dict[int, FloatArray]) -> None:
    darkness = {
        value: max(np.median(pixels, axis=0)) for value, pixels in smoothed.items() if len(pixels)
    }
    if darkness[STAIN] < max(darkness[BACKGROUND], 0) + estimate.FAINTEST:
        raise UntaughtError(
            "What is painted as stain (1) is no darker than what is painted as background (2). "
            "Check that the two are not swapped, and teach on an image that shows the stain."
        )
    if darkness.get(COUNTERSTAIN, 1) < estimate.FAINTEST / 2:
        raise UntaughtError(
            "What is painted as counterstain (3) is no darker than the background. "
            "Paint on counterstained nuclei, or erase those strokes."
        )
