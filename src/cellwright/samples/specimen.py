"""A simulated image with its ground truth."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

import numpy as np

from cellwright.arrays import Array, BoolArray, ByteArray, IntArray
from cellwright.core.image import Image
from cellwright.core.units import PixelSize


class Sample(ABC):
    """An image, strokes as a user would paint them, and the truth.

    Attributes
    ----------
    settings : mapping
        What a user would set for this kind of specimen.
    """

    strokes: IntArray | None
    settings: Mapping[str, str] = MappingProxyType({})

    @abstractmethod
    def image(self) -> Image:
        """Return the calibrated image."""

    @abstractmethod
    def truths(self) -> dict[str, Array]:
        """Return the true label images, by what they show."""


@dataclass(frozen=True, eq=False)
class Specimen(Sample):
    """A stained sample in colour, whose `pixel_size` is in micrometres."""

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

    def truths(self) -> dict[str, Array]:
        """Return the true nuclei and the true stain."""
        return {"nuclei": self.nuclei, "stain": self.stained}
