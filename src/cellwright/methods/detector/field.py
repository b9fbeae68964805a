"""An image as the detector sees it: cells of one size, without background, in fixed units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cellwright.algorithms.grids import resize
from cellwright.algorithms.threads import as_volume
from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.errors import InputError

PLANES_IN_A_CELL = 3
_MOST_VALUES = 1 << 30


@dataclass(frozen=True, eq=False)
class Field:
    """Channels on the grid. A plane is a stack of one.

    Attributes
    ----------
    signal : (C, Z, Y, X) array
        Fluorescence in units of each channel's noise; in bright field, darkness in tenths of white.
    ground : (C, Z, ...) array
        The light between the cells, coarsely and in the image's own values.
    zoom : (3,) array
        The grid's steps in a pixel of the image.
    cell : (3,) array
        The grid's steps in a diameter.
    units : tuple of float
        What a signal of 1 is in each channel's own values.
    """

    signal: FloatArray
    ground: FloatArray
    zoom: FloatArray
    cell: FloatArray
    units: tuple[float, ...]

    def to_grid(self, places: FloatArray) -> FloatArray:
        """Return (N, 3) places on the grid, from (N, D) in the image."""
        return np.asarray(
            (np.pad(places, ((0, 0), (3 - places.shape[1], 0))) + 0.5) * self.zoom - 0.5
        )

    def to_image(self, places: FloatArray) -> FloatArray:
        """Return (N, 3) places in the image."""
        return np.asarray((places + 0.5) / self.zoom - 0.5)


def is_bright_field(channels: Sequence[Array]) -> bool:
    """Say whether an image is a colour picture of dark things on a light ground."""
    if len(channels) != 3:
        return False
    grey = np.mean([each.ravel()[:: each.size // 200_000 | 1] for each in channels], axis=0)
    dark, middle, light = np.quantile(grey, (0.0003, 0.5, 0.9997))  # Cells may be few.
    return bool(middle > 0.45 * light and middle - dark > 0.8 * (light - middle) > 0)


def grid_shape(
    shape: tuple[int, ...], diameter: float, steps: tuple[float, ...], cell: int
) -> IntArray:
    """Return the (Z, Y, X) grid of an image. Planes are never added."""
    zoom = np.array((PLANES_IN_A_CELL, cell, cell)) * (np.inf, *steps)[-3:] / diameter
    sides = np.multiply((1, *shape)[-3:], np.minimum(zoom, (1, np.inf, np.inf)))
    return np.asarray(np.maximum(sides.round(), 1), int)


def prepare(
    channels: tuple[Array, ...],
    *,
    diameter: float,
    steps: tuple[float, ...],
    cell: int,
    bright_field: bool,
    units: tuple[float, ...] = (),
    threads: int = 1,
) -> Field:
    """Resample so that a cell is `cell` steps across, and take off a local median."""
    shape, spacing = np.array(as_volume(channels[0]).shape), np.array((np.inf, *steps)[-3:])
    grid = grid_shape(channels[0].shape, diameter, steps, cell)
    if math.prod(grid.tolist()) * len(channels) > _MOST_VALUES:
        raise InputError(
            f"Cells of {diameter:.3g} pixels are too small for so large an image. "
            "Check diameter, or crop it."
        )
    signal = np.empty((len(channels), *grid), np.float32)
    grounds: list[FloatArray] = []
    found: list[float] = []
    for pixels, target in zip(channels, signal, strict=True):
        small = resize(as_volume(pixels), grid.tolist(), threads=threads)
        ground, median = _local_levels(small, cell, bright_field)
        np.subtract(small, resize(median, grid.tolist(), threads=threads), out=target)
        if not units:
            found.append(-_white(small) / 10 if bright_field else _noise(target, small, pixels))
        target[:] /= (units or found)[len(grounds)]
        grounds.append(ground)
    per_diameter = np.maximum(grid / shape * diameter / spacing, 0.5)
    return Field(signal, np.array(grounds), grid / shape, per_diameter, units or (*found,))


def _local_levels(
    image: FloatArray, cell: int, bright_field: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the emptier quartile and the median within two diameters, once for each diameter."""
    sides = [2 * math.ceil(size / cell) for size in image.shape[1:]]
    padded = np.pad(resize(image, [len(image), *sides]), ((0, 0), (4, 4), (4, 4)), "symmetric")
    windows = sliding_window_view(padded, (10, 10), (1, 2))[:, ::2, ::2]
    levels = [np.sort(plane.reshape(*plane.shape[:2], -1))[..., [25, 50, 75]] for plane in windows]
    low, median, high = np.moveaxis(np.array(levels), -1, 0)
    return high if bright_field else low, median


def _white(image: FloatArray) -> float:
    return float(np.quantile(image.ravel()[:: image.size // 50_000 | 1], 0.99)) or 1.0


def _noise(signal: FloatArray, image: FloatArray, pixels: Array) -> float:
    """Return the robust deviation. Where blank margins or clipping hide it, it is not zero."""
    every = slice(None, None, signal.size // 100_000 | 1)
    sizes, values = np.abs(signal.ravel()[every]), image.ravel()[every]
    blank = values == values.min()
    if not blank.all() and np.median(values[~blank]) - values.min() > 4 * np.median(sizes[~blank]):
        sizes = sizes[~blank]  # A margin, not the dark between cells.
    levels = np.diff(np.unique(pixels.ravel()[:: pixels.size // 20_000 | 1].astype(float)))
    floor = max(0.15 * levels.min(), levels.sum() / 2000) if len(levels) else 1.0
    return float(max(1.4826 * np.median(sizes), floor))
