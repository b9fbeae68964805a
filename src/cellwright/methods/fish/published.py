"""The nuclei of Nandy et al. (2009), each step on the counterstain's projection."""

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms import level_set, wavelets
from cellwright.algorithms.drainage import basins
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.interfaces import interfaces
from cellwright.algorithms.labels import keep, renumber, totals
from cellwright.arrays import Array, BoolArray, FloatArray, IntArray

_PAPER_DIAMETER = 100  # In pixels. Its wavelet scales are moved by whole octaves from there.


def project(pixels: Array) -> FloatArray:
    """Return the maximum projection, from 0 to 255."""
    plane = pixels.reshape(-1, *pixels.shape[-2:]).max(axis=0).astype(np.float32)
    low, high = np.quantile(plane, (0, 0.9995))
    return np.asarray((plane - low) * (255 / (high - low or 1)), np.float32).clip(0, 255)


def enhance_edges(plane: FloatArray, *, diameter: float) -> FloatArray:
    """Treble the detail of scales 2 to 4 of five."""
    first = max(1 + round(np.log2(diameter / _PAPER_DIAMETER)), 0)
    return wavelets.enhance(plane, [1] * first + [3, 3, 3, 1])


def threshold_objects(enhanced: FloatArray, *, diameter: float) -> IntArray:
    """Cut at the mean of the isodata and triangle thresholds; close, open, and drop specks."""
    from skimage import filters  # noqa: PLC0415  Slow to load.

    if not np.ptp(enhanced):
        return np.zeros(enhanced.shape, np.int32)
    level = (filters.threshold_isodata(enhanced) + filters.threshold_triangle(enhanced)) / 2
    size = (2 * max(round(diameter / 50), 1) + 1,) * 2
    mask = ndi.grey_opening(ndi.grey_closing((enhanced > level).view(np.uint8), size), size)
    return _large(ndi.label(ndi.binary_fill_holes(mask))[0], 0.1 * np.pi / 4 * diameter**2)


def evolve_outlines(objects: IntArray, plane: FloatArray, *, threads: int) -> BoolArray:
    """Let each outline settle on the edge."""
    inside = level_set.tighten(objects, level_set.edge_indicator(plane), threads=threads)
    return np.asarray(ndi.binary_fill_holes(inside))


def split_clusters(inside: BoolArray, *, diameter: float) -> IntArray:
    """Cut at the watersheds of the depth, and merge fragments under 40% of a nucleus."""
    depth = gaussian(np.asarray(ndi.distance_transform_edt(inside)), diameter / 12)
    pieces = renumber(basins(np.where(inside, -depth, np.inf)) * inside)
    area = np.pi / 4 * diameter**2
    faces, sizes = interfaces(pieces), np.bincount(pieces.ravel())
    pairs, lengths, owners = faces.pairs.copy(), faces.total(), np.arange(len(sizes))
    for piece in np.argsort(sizes[1:], kind="stable") + 1:
        if sizes[piece] >= 0.4 * area or owners[piece] != piece:
            continue
        own = (pairs == piece).sum(axis=1) == 1
        borders = np.bincount(pairs[own].sum(axis=1) - piece, lengths[own], 2)
        if borders[1:].any():
            neighbour = int(borders[1:].argmax()) + 1
            sizes[neighbour] += sizes[piece]
            owners[owners == piece] = pairs[pairs == piece] = neighbour
    return _large(renumber(owners[pieces]), 0.1 * area)


def lift_into_stack(outlines: IntArray, pixels: Array) -> IntArray:
    """Give outlines the planes from the first to the last with half of their nucleus's light."""
    if pixels.ndim == 2:
        return outlines
    light, count = gaussian(pixels, (0.7, 2, 2)), int(outlines.max())
    brightest, dark = light.max(axis=0), np.quantile(light[:, ::4, ::4], 0.05)
    areas = np.bincount(outlines.ravel(), minlength=count + 1).clip(1)
    halves = (totals(outlines, brightest, count=count) / areas + dark) / 2
    lit = light >= np.minimum(halves[outlines], brightest)
    between = np.logical_or.accumulate(lit) & np.logical_or.accumulate(lit[::-1])[::-1]
    return np.asarray(outlines * between, np.int32)


def _large(labels: IntArray, least: float) -> IntArray:
    return keep(labels, np.bincount(labels.ravel())[1:] >= least)
