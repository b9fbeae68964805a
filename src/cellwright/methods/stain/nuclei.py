"""Where the nuclei are: by the network, as published, or as another tool found them."""

import numpy as np

from cellwright.algorithms import labels as objects
from cellwright.algorithms import nucleus_finder
from cellwright.algorithms.dyes import Dyes
from cellwright.algorithms.elliptic import LUMINANCE, dark_elliptic_regions
from cellwright.algorithms.nucleus_finder import GRID_DIAMETER
from cellwright.algorithms.resample import resize_labels, resize_rgb
from cellwright.arrays import ByteArray, FloatArray, IntArray
from cellwright.methods.stain.light import Light
from cellwright.methods.stain.settings import Location
from cellwright.methods.weights import shipped

# Simulated nuclei fade towards their edge, so the network takes in a fringe that people do not.
_FRINGE = 0.12


def grid_shape(shape: tuple[int, ...], diameter: float, aspect: float) -> tuple[int, int]:
    """Return the grid on which a nucleus has the width that the network knows."""
    height, width = np.multiply(shape, (aspect, 1)) * GRID_DIAMETER / diameter
    return max(round(height), 1), max(round(width), 1)


def find_on_grid(
    balanced: ByteArray,
    light: Light,
    dyes: Dyes,
    *,
    location: Location,
    diameter: float,
    aspect: float,
    threads: int,
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Resample to the network's grid, and return what `nucleus_finder.find` does there."""
    small = resize_rgb(balanced, grid_shape(balanced.shape[:2], diameter, aspect))
    density, weights = light.density(small, nuclear=True), shipped("stain", location)
    return nucleus_finder.find(density, dyes, weights, threads=threads)


def find_nuclei(
    balanced: ByteArray,
    light: Light,
    dyes: Dyes,
    *,
    location: Location,
    diameter: float,
    aspect: float,
    threads: int,
) -> IntArray:
    """Find nuclei with the network, and outline them at full size."""
    labels, cover, _ = find_on_grid(
        balanced, light, dyes, location=location, diameter=diameter, aspect=aspect, threads=threads
    )
    nuclei = resize_labels(labels, cover - _FRINGE, (balanced.shape[0], balanced.shape[1]))
    present = objects.shapes_of(nuclei).areas > 0  # A sliver may fall between coarser pixels.
    return nuclei if present.all() else objects.keep(nuclei, present)


def find_elliptic_nuclei(
    balanced: ByteArray, light: Light, *, diameter: float, sigma: float, aspect: float
) -> IntArray:
    """Find dark elliptic features, and keep those that are large and dark enough."""
    grey = balanced @ LUMINANCE
    regions = dark_elliptic_regions(grey, sigma=sigma, aspect=aspect)
    areas = np.bincount(regions.ravel())[1:]
    means = np.bincount(regions.ravel(), grey.ravel())[1:] / areas
    large = areas * aspect > 0.25 * np.pi * diameter**2 / 4
    # The margin keeps the ripples of an empty slide's noise from passing for nuclei.
    return objects.keep(regions, large & (means < 0.98 * np.median(light.thumbnail @ LUMINANCE)))


def check_against_stain(nuclei: IntArray, mask: ByteArray, *, most: float) -> IntArray:
    """Drop the nuclei of which over the share `most` is stained: they are stain, or dirt."""
    sums = objects.sums_over(nuclei, mask, np.array([[1, 0], [1, 1]]), count=int(nuclei.max()))
    return objects.keep(nuclei, sums[:, 1] <= most * sums[:, 0])
