"""From any colour image to one in which empty glass has a known level."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms import white
from cellwright.algorithms.dyes import WHITE, optical_density
from cellwright.algorithms.filters import gaussian
from cellwright.arrays import Array, ByteArray, FloatArray
from cellwright.core.image import Image, describe
from cellwright.errors import InputError
from cellwright.methods.stain.settings import RGB

_BLANK_BLUR = 3.0  # Pixels: enough to remove the camera's noise, and little enough to keep dust.


@dataclass(frozen=True, eq=False)
class Light:
    """How a whole image was lit.

    Attributes
    ----------
    white : (3,) array
        What the camera reads on glass: on average, where there is a blank slide.
    tissue : (3,) array
        The optical density of pale tissue.
    thumbnail : (Y, X, 3) array
        The balanced image, small.
    """

    white: FloatArray
    tissue: FloatArray
    thumbnail: ByteArray

    def density(self, balanced: ByteArray, *, nuclear: bool) -> FloatArray:
        """Return optical densities above the background: pale tissue for a nuclear stain.

        That cancels a colour cast and a wash of stain. A stain around the nucleus may be all
        that the tissue shows, so its background is glass.
        """
        density = optical_density(balanced)
        return density - self.tissue if nuclear else density


def rgb_of(image: Image) -> Array:
    """Return an image's colours as (Y, X, 3)."""
    names = [name.casefold() for name in image.channel_names]
    for spelling in (RGB, ("r", "g", "b")):
        if set(spelling) <= set(names):
            return np.dstack([image.pixels[names.index(name)] for name in spelling])
    if image.channel_count < 3:
        found = (
            "is a grey image, or has indexed colours"
            if image.channel_count == 1
            else "has 2 channels"
        )
        raise InputError(
            f'{image.name} {found}; "stain" tells dyes apart by colour and needs red, green and '
            "blue. Use the colour original."
        )
    if image.channel_count > 3:
        raise InputError(
            f'{image.name} has {image.channel_count} channels; "stain" needs an RGB image. '
            "Set channels to the red, green and blue ones, such as 0,1,2."
        )
    return np.moveaxis(image.pixels, 0, -1)


def survey_light(image: Image) -> Light:
    """Find the white level, from the blank slide if there is one and else from the background."""
    small = white.thumbnail(rgb_of(image))
    level = white.white_level(small)
    _check_bright_field(image, small, level)
    glass = level
    if image.reference is not None:
        glass = _check_blank(image, image.reference, small)
        level = glass.mean(axis=(0, 1), dtype=float)
    balanced = white.clear_margins(
        white.balance(small, glass), scale=image.shape[1] / small.shape[1]
    )
    return Light(level, white.tissue_density(balanced), balanced)


def correct_shading(image: Image, light: Light) -> ByteArray:
    """Divide by the blank slide, or by the white level; scale to 8 bits; clear black margins."""
    if image.reference is None:
        return white.clear_margins(white.balance(rgb_of(image), light.white))
    blank = gaussian(rgb_of(image.reference), (_BLANK_BLUR, _BLANK_BLUR, 0))
    return white.clear_margins(white.balance(rgb_of(image), np.maximum(blank, light.white / WHITE)))


def _check_bright_field(image: Image, small: FloatArray, level: FloatArray) -> None:
    if level.min() <= 0 or np.nanquantile(small.mean(axis=2), 0.8) < 0.3 * level.mean():
        raise InputError(
            f'{image.name} is mostly dark, like a fluorescence image. "stain" needs a bright-field '
            "image, in which the background is the brightest part."
        )
    colourless = np.nanmax(np.ptp(small, axis=2)) == 0
    if colourless and np.nanmin(small) < 0.8 * level.mean():
        raise InputError(
            f'{image.name} is a grey image saved as colour; "stain" tells dyes apart by colour. '
            "Use the colour original."
        )


def _check_blank(image: Image, blank: Image, small: FloatArray) -> FloatArray:
    """Return the blank slide's thumbnail, if it can be the blank of this image."""
    if blank.shape != image.shape:
        raise InputError(
            f"The blank slide {blank.name} has {describe(blank.shape)} pixels and {image.name} "
            f"{describe(image.shape)}. Use a blank taken with the same camera settings."
        )
    glass = white.thumbnail(rgb_of(blank))
    smooth = gaussian(glass, (2, 2, 0))
    if not smooth.min() > 0 or np.quantile(np.abs(glass / smooth - 1), 0.98) > 0.08:
        raise InputError(
            f"The blank slide {blank.name} is not an empty, lit field. Photograph bare glass."
        )
    if np.nanquantile(small / smooth, 0.9) > 255 / WHITE:
        raise InputError(
            f"{image.name} is brighter than the blank slide {blank.name}. "
            "Use a blank with the same lamp, exposure and bit depth."
        )
    return np.maximum(glass, smooth / 2)
