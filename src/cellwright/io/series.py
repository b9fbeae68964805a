"""One array of an image file, as its header describes it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwright.arrays import Array
from cellwright.core.image import describe
from cellwright.core.units import PixelSize
from cellwright.errors import InputError

LAZY_FROM = 30_000_000
"""A file with more samples than this is read in parts, as they are needed."""
MOST_SAMPLES = 200 * 10**9
_MOST_PLANES = 10**7
_MOST_ALONG = {"T": ("time points", 100_000), "C": ("channels", 4096), "Z": ("planes", 100_000)}


@dataclass(frozen=True, eq=False)
class Series:
    """A scene with all its time points.

    Attributes
    ----------
    axes : str or None
        A letter for each axis, if the file names them all.
    levels : callable
        Returns the array, and then any coarser copies of it. Large ones stay unread.
    converted : bool
        Whether a plain reader, such as napari's, would give other values.
    """

    shape: tuple[int, ...]
    axes: str | None
    levels: Callable[[], list[Any]]
    pixel_size: PixelSize | None = None
    channel_names: tuple[str, ...] = ()
    converted: bool = False


def check_size(shape: Sequence[int], axes: str, name: str) -> None:
    """Refuse what is larger than any microscope's image, before anything is set aside for it."""
    limits = [("values", MOST_SAMPLES, math.prod(shape))]
    limits += [(*_MOST_ALONG[a], n) for a, n in zip(axes, shape, strict=False) if a in _MOST_ALONG]
    planes = math.prod(n for axis, n in zip(axes, shape, strict=False) if axis not in "YXS")
    for what, most, count in (*limits, ("planes in all", _MOST_PLANES, planes)):
        if count > most:
            raise InputError(
                f"{name} claims the shape {describe(shape)}, and the limit is {most:,} {what}. "
                "If it is not damaged, split it."
            )


def pixel_size_of(steps: Iterable[float | None]) -> PixelSize | None:
    """Return the pixel size of steps in µm along z, y and x, where those of the plane are known."""
    known = [float(f"{abs(step or 0):.7g}") for step in steps]
    return PixelSize(tuple(filter(None, known))) if all(known[-2:]) else None


def printers_inks(name: str) -> InputError:
    """Return the refusal of a file whose four inks would pass for colour with opacity."""
    return InputError(f"{name} is in CMYK, for print. Use the RGB original.")


def palette_colours(palette: Array) -> Array | None:
    """Return what each index of an (N, 3) palette of bytes stands for: a grey, or three colours.

    None is for a lookup table. Its smooth ramp only tints the indices, which are the intensities.

    Examples
    --------
    >>> palette_colours(np.outer(np.arange(256), [0, 1, 0])) is None
    True
    """
    steps = np.abs(np.diff(palette.astype(int), axis=0))
    if len(palette) >= 256 and np.quantile(steps.max(axis=1), 0.98) <= 12:
        return None
    return palette[:, 0] if (palette == palette[:, :1]).all() else palette
