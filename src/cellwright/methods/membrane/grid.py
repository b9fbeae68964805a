"""The working grid: isotropic, and so coarse that cells of any size look alike."""

import math
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms import wall_finder
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import normalise, resize
from cellwright.arrays import Array, FloatArray
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.errors import InputError
from cellwright.methods.membrane.settings import Appearance
from cellwright.methods.weights import shipped

MOST_VOXELS = 120_000_000


@dataclass(frozen=True)
class Scale:
    """The size of cells and voxels, in pixels along x, and the width of a cell on the grid."""

    diameter: float
    spacing: tuple[float, ...]
    detail: int
    ends: tuple[float, float] | None = None  # The walls' black and white, if not a block's own.

    @property
    def steps(self) -> FloatArray:
        """The image's voxels that one of the grid spans, along each axis."""
        return np.divide(self.diameter / self.detail, self.spacing)

    @property
    def cell_size(self) -> float:
        """The voxels of a typical cell on the grid."""
        return float(self.detail ** len(self.spacing) * np.pi / (2 * len(self.spacing)))

    def grid_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return the grid of an image."""
        return tuple(max(round(n / step), 1) for n, step in zip(shape, self.steps, strict=True))


@dataclass(frozen=True, eq=False)
class Grid:
    """An image on the grid, from 0 to about 1; how wall-like each voxel is; and how empty."""

    image: FloatArray
    wall: FloatArray
    outside: FloatArray
    scale: Scale


def wall_channel(image: Image, *, channel: int, walls: Appearance) -> Array:
    """Return one channel with its walls bright."""
    pixels = image.finite_channel(channel)
    return -pixels.astype(np.float32) if walls == "dark" else pixels


def onto_grid(pixels: Array, scale: Scale, context: Context) -> FloatArray:
    """Resample a channel, and scale its brightness."""
    shape = scale.grid_shape(pixels.shape)
    if math.prod(shape) > MOST_VOXELS:
        raise InputError(
            f"Cells of {scale.diameter:.3g} pixels would be about "
            f"{math.prod(shape) / scale.cell_size:,.0f} in this image; the limit is "
            f"{MOST_VOXELS / scale.cell_size:,.0f}. Check diameter, lower detail, or crop it."
        )
    return normalise(resize(pixels, shape, threads=context.threads), scale.ends)


def find_walls(pixels: Array, scale: Scale, context: Context, *, walls: Appearance) -> Grid:
    """Judge each voxel by the network, or take a boundary map at its word."""
    image = onto_grid(pixels, scale, context)
    if walls == "map":
        return Grid(image, image.clip(0, 1), np.zeros_like(image), scale)
    weights = shipped("membrane", f"walls_{image.ndim}d")
    return Grid(image, *wall_finder.find_walls(weights, image, threads=context.threads), scale)


def blur_walls(pixels: Array, scale: Scale, context: Context) -> Grid:
    """Take the squared brightness for the walls, as the published algorithm does."""
    image = onto_grid(pixels, scale, context)
    smooth = gaussian(image, scale.detail / 32)
    return Grid(image, (smooth / (np.quantile(smooth, 0.99) or 1)) ** 2, 0 * image, scale)
