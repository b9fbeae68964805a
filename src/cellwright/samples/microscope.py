"""A bright-field microscope: from amounts of dye to a camera's pixels."""

from collections.abc import Sequence

import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.arrays import ByteArray, FloatArray

# Optical densities in red, green and blue, of unit length.
HAEMATOXYLIN = (0.74, 0.61, 0.28)
DAB = (0.36, 0.56, 0.75)
OIL_RED_O = (0.12, 0.72, 0.68)
FAST_RED = (0.21, 0.85, 0.48)
PRUSSIAN_BLUE = (0.85, 0.48, 0.21)


def photograph(
    dyes: Sequence[tuple[FloatArray, Sequence[float]]],
    rng: np.random.Generator,
    *,
    lamp: Sequence[float] | FloatArray = (236, 234, 230),
    blur: float = 0.8,
    noise: float = 2.0,
) -> ByteArray:
    """Return the RGB image of dyes that absorb by the law of Beer and Lambert.

    Parameters
    ----------
    dyes : sequence of ((Y, X) array, colour)
        How much of each dye lies at each pixel, and its optical density in each channel.
    lamp : (3,) or (Y, X, 3) array
        What the camera reads on empty glass.
    blur : float
        The width of the lens's blur, in pixels.
    noise : float
        The camera's noise on empty glass, in grey levels. It falls with the light.
    """
    density = sum(amount[..., None] * np.asarray(colour, np.float32) for amount, colour in dyes)
    light = gaussian(np.exp(-np.float32(np.log(10)) * density), (blur, blur, 0))
    grain = noise * np.sqrt(0.2 + 0.8 * light) * rng.standard_normal(light.shape, np.float32)
    pixels: ByteArray = (light * np.asarray(lamp) + grain).round().clip(0, 255).astype(np.uint8)
    return pixels
