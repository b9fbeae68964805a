"""An image, with what is known about it."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from cellwright.arrays import Array
from cellwright.core.units import Length, PixelSize
from cellwright.errors import InputError, first_line

MOST_PIXELS = 120_000_000
_MOST_SAMPLES = 1 << 31

Window = tuple[tuple[int, int], ...]
"""A start and a stop along each spatial axis."""


def slices(window: Window) -> tuple[slice, ...]:
    """Return the index that cuts a window out of an array."""
    return tuple(slice(*bounds) for bounds in window)


class Lazy(Protocol):
    """An array that may not have been read yet: numpy's, dask's or zarr's."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""

    def __getitem__(self, index: Any) -> Any: ...


@dataclass(frozen=True)
class Reading:
    """What to read of a file, where it offers a choice or does not say.

    Attributes
    ----------
    channel_files : tuple of str, optional
        The words by which the names of one image's files differ; else the usual numberings.
    in_colour : bool
        Whether a file in colour is a whole picture, and never one tinted channel.
    """

    axes: str | None = None
    detector: int | None = None
    frame: int | None = None
    channel_files: tuple[str, ...] | None = None
    in_colour: bool = False


@dataclass(frozen=True)
class Signal:
    """What the channels of a FLIM file are.

    Attributes
    ----------
    kind : str
        ``decay``: bins of `step` ns. ``phasor``: intensity, G and S. ``fit``: a fitted,
        amplitude-weighted lifetime in ns, and perhaps photons. ``map``: lifetimes in some unit.
    frequency : float, optional
        Of the laser, in MHz; `guessed` if the file only bounds it.
    note : str
        What the user should know of how the file was read.
    """

    kind: str
    step: float | None = None
    frequency: float | None = None
    note: str = ""
    guessed: bool = False
    harmonic: int = 1


@dataclass(frozen=True, eq=False)
class Image:
    """One time point of one scene. Its pixels are read when first needed, and never changed.

    Attributes
    ----------
    data : (C, Y, X) or (C, Z, Y, X) array
    reference : Image, optional
        What the image is calibrated against, such as a blank slide.
    """

    data: Lazy
    name: str = "image"
    pixel_size: PixelSize | None = None
    channel_names: tuple[str, ...] = ()
    reference: "Image | None" = None
    signal: Signal | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        return tuple(self.data.shape[1:])

    @property
    def channel_count(self) -> int:
        """The number of channels."""
        return self.data.shape[0]

    @property
    def is_large(self) -> bool:
        """Whether it can only be analysed in blocks."""
        return math.prod(self.shape) > MOST_PIXELS or math.prod(self.data.shape) > _MOST_SAMPLES

    @property
    def column_names(self) -> list[str]:
        """A name for each channel that is fit for a column's heading."""
        names = [re.sub(r"\W+", "_", name).strip("_") for name in self.channel_names]
        usable = all(names) and len(set(names)) == self.channel_count
        return names if usable else [f"channel_{index}" for index in range(self.channel_count)]

    def finite_channel(self, index: int) -> Array:
        """Return one channel, in which pixels that are not numbers count as empty."""
        pixels: Array = self.pixels[index]
        if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
            return np.where(finite, pixels, pixels[finite].min() if finite.any() else 0)
        return pixels

    def without_repeats(self) -> Self:
        """Return a grey picture that was saved in colour as the one channel that it is."""
        if self.channel_count != 3 or self.channel_names or self.is_large:
            return self
        red, green, blue = self.pixels
        grey = np.array_equal(red, green) and np.array_equal(red, blue) and red.min() < red.max()
        return replace(self, data=self.pixels[:1]) if grey else self

    def across(self, diameter: Length, smallest: float, *, overhang: float = 1) -> float:
        """Return a diameter in pixels along x, if objects of that size can be found here."""
        pixels = diameter.in_pixels(self.pixel_size)
        if not smallest <= pixels <= overhang * max(self.shape):
            raise InputError(
                f"A diameter of {diameter} is {pixels:.3g} pixels in {self.name}, which has "
                f"{describe(self.shape)}. It must be at least {smallest:g} pixels across and fit "
                "the image. Check diameter and pixel_size."
            )
        return pixels

    def doubt_about_planes(self, z_ratio: float) -> str:
        """Return the remark for a stack whose planes are at no known distance."""
        unknown = len(self.shape) == 3 and not self.pixel_size and z_ratio == 1
        return (
            "The distance between planes is unknown, and taken for one pixel; set pixel_size."
            * unknown
        )

    def steps(self, z_ratio: float) -> tuple[float, ...]:
        """Return the step along each axis in pixels of x. `z_ratio` stands in for a calibration."""
        steps = self.spacing if self.pixel_size else (z_ratio, 1, 1)[-len(self.shape) :]
        return tuple(step / steps[-1] for step in steps)

    @property
    def spacing(self) -> tuple[float, ...]:
        """The step along each spatial axis, in `unit`."""
        if self.pixel_size is None:
            return (1.0,) * len(self.shape)
        if len(self.pixel_size.steps) < len(self.shape):
            raise InputError(
                f"{self.name} is a stack whose z step is not known. "
                "Set pixel_size for z,y,x, such as 2,0.25,0.25um."
            )
        return self.pixel_size.steps[-len(self.shape) :]

    @property
    def unit(self) -> str:
        """The unit in which lengths are reported."""
        return "px" if self.pixel_size is None else "um"

    @cached_property
    def pixels(self) -> Array:
        """All the pixels, in memory."""
        if self.is_large:
            raise InputError(
                f"{self.name} has {describe(self.shape)} pixels. Over {MOST_PIXELS // 10**6} "
                "million can be run, or exported, but not taught on or held whole. Teach on a crop."
            )
        try:
            # Left to choose its scheduler, dask spends half a second importing a cluster's.
            compute = getattr(self.data, "compute", None)
            pixels = np.asarray(compute(scheduler="threads") if compute else self.data)
        except Exception as error:  # A lazy array raises whatever its file's reader does.
            raise InputError(
                f"The pixels of {self.name} cannot be read ({first_line(error)}). "
                "The file may be damaged; copy it again."
            ) from error
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)

    @cached_property
    def fingerprint(self) -> str:
        """A digest by which the same pixels are recognised, whatever their file is called."""
        digest = hashlib.sha256(repr(self.pixels.shape).encode())
        digest.update(np.ascontiguousarray(np.moveaxis(self.pixels, 0, -1)).data)
        return digest.hexdigest()

    def same_pixels(self, other: "Image") -> bool:
        """Say whether two images are the same picture."""
        return self.shape == other.shape and self.fingerprint == other.fingerprint

    def channel_index(self, channel: str) -> int:
        """Find a channel by its name, in any letter case, or by its 0-based index."""
        names = [name.casefold() for name in self.channel_names]
        if channel.casefold() in names:
            return names.index(channel.casefold())
        if channel.isdecimal() and int(channel) < self.channel_count:
            return int(channel)
        known = ", ".join(self.channel_names or map(str, range(self.channel_count)))
        raise InputError(f'{self.name} has no channel "{channel}". Choose from: {known}.')

    def crop(self, window: Window) -> Self:
        """Return a part of the image."""
        source = vars(self).get("pixels", self.data)  # What was read once is not read again.
        return replace(
            self,
            data=source[slice(None), *slices(window)],
            reference=self.reference and self.reference.crop(window),
        )


def describe(shape: Sequence[int]) -> str:
    """Spell a shape for a message, in array order."""
    return " x ".join(map(str, shape))
