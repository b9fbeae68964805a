"""A simulated image with its ground truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cellwright.arrays import BoolArray, ByteArray, IntArray
from cellwright.core.image import Image
from cellwright.core.units import PixelSize


@dataclass(frozen=True, eq=False)
class Specimen:
    """An image, strokes as a user would paint them, and the truth.

    Attributes
    ----------
    pixel_size : float
        In micrometres.
    settings : mapping
        What a user would set for this kind of specimen.
    """

    name: str
    rgb: ByteArray
    pixel_size: float
    strokes: ByteArray
    nuclei: IntArray
    cells: IntArray
    stained: BoolArray
    settings: Mapping[str, str] = field(default_factory=dict)

    def image(self) -> Image:
        """Return the calibrated image."""
        return Image(np.moveaxis(self.rgb, 2, 0), self.name, PixelSize((self.pixel_size,) * 2))
