"""The colours of two dyes, and the least amount that counts as stained, from sampled pixels.

All arguments are (N, 3) optical densities.
"""

from collections.abc import Iterable

import numpy as np

from cellwright.algorithms.dyes import SATURATED, Dyes, unit
from cellwright.arrays import FloatArray

FAINTEST = 0.03
"""The least optical density that is taken for a dye."""

_RELUCTANCE = 0.25  # The share of painted pixels worth moving the cut-off by a factor of e.
_DISTINCT = np.cos(np.radians(20))


def stain_colour(painted: FloatArray, surroundings: Iterable[FloatArray]) -> FloatArray:
    """Return the typical density of the stain, with the hue that it has where it is not black.

    Heavily stained nuclei are black, and show their hue only at the edge. So `surroundings`,
    pixels ever farther from the strokes, are added until enough of them show a colour.
    """
    depth, coloured = np.median(np.linalg.norm(painted, axis=1)), painted[:0]
    for pixels in (painted, *surroundings):
        deep = np.linalg.norm(pixels, axis=1) >= min(0.6, depth / 2)
        coloured = np.vstack([coloured, pixels[deep & (pixels.max(axis=1) < SATURATED)]])
        if len(coloured) >= len(painted) / 2:
            break
    pixels = coloured if len(coloured) else painted
    # Counterstain and saturation both dull a colour, so the least grey half is the truest.
    greyness = unit(pixels).sum(axis=1)
    vivid = pixels[greyness <= np.median(greyness)]
    colour: FloatArray = depth * unit(np.median(vivid, axis=0).clip(0))
    return colour


def counterstain_colour(painted: FloatArray, stain: FloatArray) -> FloatArray:
    """Return the typical density of the counterstain, with the hue of its purest pixels.

    Nuclei that count as negative often hold a trace of stain, which must not become part of
    the counterstain's colour.
    """
    likeness = unit(painted) @ unit(stain)
    purest = painted[likeness <= np.quantile(likeness, 1 / 3)]
    depth = np.linalg.norm(np.median(painted, axis=0))
    colour: FloatArray = depth * unit(np.median(purest, axis=0).clip(1e-3))
    return colour


def find_counterstain(pixels: FloatArray, stain: FloatArray) -> FloatArray:
    """Return those of an image's pixels that are clearly of another colour than the stain."""
    depth, hues = np.linalg.norm(pixels, axis=1), unit(pixels)
    likeness, beyond_grey = hues @ unit(stain), hues @ (stain - stain.mean()) < 0
    other = (likeness < _DISTINCT) & beyond_grey & (pixels.max(axis=1) < SATURATED)
    other &= (depth > 2 * FAINTEST) & (pixels.min(axis=1) > -FAINTEST)
    if other.mean() < 0.002:
        return pixels[:0]
    return np.asarray(pixels[other & (depth >= np.quantile(depth[other], 0.8) / 1.5)])


def least_stain(dyes: Dyes, stained: FloatArray, unstained: FloatArray) -> float:
    """Return the amount of stain from which a nucleus is positive.

    It starts where half as much light is absorbed as under the stain's strokes, on top of what
    negative nuclei hold. That hardly depends on how dark the painted nuclei happen to be. It then
    yields to strokes that lie on the wrong side, but not to a few pixels that overshot a nucleus.
    """
    halfway = -np.log10((1 + 10 ** -np.array([dyes.stain])) / 2)
    positive, negative = (dyes.unmix(pixels)[:, 0] for pixels in (stained, unstained))
    start = max(dyes.unmix(halfway)[0, 0] + max(np.median(negative), 0), FAINTEST)
    shifts = np.linspace(-1.2, 1.2, 49)
    cutoffs = start * np.exp(shifts)
    missed = np.searchsorted(np.sort(positive), cutoffs) / len(positive)
    false = 1 - np.searchsorted(np.sort(negative), cutoffs) / len(negative)
    return float(cutoffs[np.argmin(missed + false + _RELUCTANCE * np.abs(shifts))])
