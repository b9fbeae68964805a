"""Which pixels belong to the specimen, and how far each one's lifetime can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.expansion import expand
from cellwright.algorithms.filters import gaussian
from cellwright.arrays import BoolArray, FloatArray
from cellwright.core.annotations import Region
from cellwright.methods.flim.field import Field, nearby

SPREAD = 0.02
"""The relative variation within a class that no number of photons removes."""
_STARVED = 5.0  # Photons a pixel. A darkest level above this is specimen too.
_LEAST_PATCH = 6
_QUARTILE = 0.3186  # Of |x|, for a standard normal x.


@dataclass(frozen=True, eq=False)
class Evidence:
    """A field's specimen.

    Attributes
    ----------
    light : array
        0 outside the mask.
    dispersion : float
        Light times the relative variance of a lifetime: 1 for ideal counting of photons.
    weights : array
        1 over each lifetime's relative variance.
    """

    lifetime: FloatArray
    light: FloatArray
    mask: BoolArray
    dispersion: float
    weights: FloatArray


def weigh_pixels(field: Field, regions: tuple[Region, ...], least: float) -> Evidence:
    """Leave out a starved background, what is dimmer than `least`, and what the regions exclude."""
    light, mask = field.light, field.light > 0
    if field.light_is != "nothing":
        unit = 1 if field.light_is == "photons" else dispersion(field.lifetime, light)
        around = ndi.uniform_filter(light, 3)
        mask = _lit(light / np.float32(unit), around / unit) & (around >= least)
    if regions:
        mask &= covered(
            [region for region in regions if not region.excluded], mask.shape, empty=True
        )
        mask &= ~covered([region for region in regions if region.excluded], mask.shape)
    light = light * mask
    worth = (
        light if field.light_is != "nothing" or not mask.any() else _calmness(field.lifetime, light)
    )
    weights = worth / (
        np.float32(dispersion(field.lifetime, worth)) + np.float32(SPREAD**2) * worth
    )
    return Evidence(field.lifetime, light, mask, dispersion(field.lifetime, light), weights)


def covered(regions: Sequence[Region], shape: tuple[int, ...], *, empty: bool = False) -> BoolArray:
    """Return the pixels in any of some regions; if there are none, `empty` for all."""
    inside = np.full(shape, empty and not regions)
    for region in regions:
        left, top, right, bottom = np.clip(region.outline.bounds, 0, None).astype(int)
        y, x = np.ix_(
            np.arange(top, min(bottom + 1, shape[0])), np.arange(left, min(right + 1, shape[1]))
        )
        inside[y, x] |= region.contains(1.0 * y, 1.0 * x)
    return inside


def pool(lifetime: FloatArray, weights: FloatArray, side: int) -> tuple[FloatArray, FloatArray]:
    """Return the weighted mean lifetime, and the summed weight, of square blocks."""

    def summed(image: FloatArray) -> FloatArray:
        rows = np.add.reduceat(image, np.arange(0, image.shape[0], side), axis=0)
        return np.asarray(np.add.reduceat(rows, np.arange(0, image.shape[1], side), axis=1))

    total = summed(weights)
    return summed(lifetime * weights) / total.clip(1e-20), total


def dispersion(lifetime: FloatArray, light: FloatArray) -> float:
    """Measure the noise between neighbouring blocks, which see through a vendor's smoothing.

    The lower quartile is used, because edges between lifetimes inflate the median.
    """
    mean, total = pool(lifetime, light, 3)
    both = (total[1:] > 0) & (total[:-1] > 0) & (mean[1:] + mean[:-1] > 0)
    if not both.any():
        return 1.0
    a, b, m, n = mean[1:][both], mean[:-1][both], total[1:][both], total[:-1][both]
    scores = 2 * np.abs(a - b) / (a + b) / np.sqrt(1 / m + 1 / n)
    return max(float(np.quantile(scores, 0.25) / _QUARTILE) ** 2, 1e-9 * float(light.max()))


def _calmness(lifetime: FloatArray, valid: FloatArray) -> FloatArray:
    """Stand in for photons where none are given: dim parts show by their scatter."""
    around = gaussian(lifetime * valid, 1) / gaussian(valid, 1).clip(1e-9)
    scatter = nearby(valid * (lifetime / around.clip(1e-9) - 1) ** 2, valid)
    typical = np.median(scatter[valid > 0]) + np.float32(1e-8)
    return np.asarray(valid * typical / np.maximum(scatter, typical))


def _lit(photons: FloatArray, around: FloatArray) -> BoolArray:
    """Tell light from the darkest level by a Poisson graph cut, however dim it is."""
    brightest = min(0.005, 200 / around.size)  # In a large field, one cell is enough.
    dark, bright = np.quantile(around[::2, ::2], [0.1, 1 - brightest]).tolist()
    dark = max(dark, 0.1)
    lit = 3 * dark + 3
    if dark > _STARVED or bright < lit:
        return photons > 0
    lit = min(lit, max(bright / 3, 3 * dark))
    # The darkest tenth understates the stray light, which in a large field would then form patches.
    dark = min(max(float(np.median(around[around < lit][::4])), dark), lit / 3)
    surprise = np.minimum(photons * np.log(lit / dark) - (lit - dark), 4)  # Capped against specks.
    costs = np.array([surprise, 0 * surprise], np.float32)
    patches = np.asarray(
        ndi.label(expand(costs, 1 * (around > (lit - dark) / np.log(lit / dark)), 0.7))[0]
    )
    stray = (photons < lit) & (photons < around / 10)  # Background that clings to a bright edge.
    return np.asarray(
        (patches > 0) & (np.bincount(patches.ravel())[patches] >= _LEAST_PATCH) & ~stray
    )
