"""The default nuclei: the network on its grid, and the size at which it sees them best."""

import math
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms import counterstain_finder
from cellwright.algorithms.counterstain_finder import GRID_DIAMETERS, Sighting
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import levels, local_mean, normalise, resize
from cellwright.algorithms.labels import keep, totals
from cellwright.algorithms.resample import resize_labels
from cellwright.algorithms.threads import spread
from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.errors import InputError
from cellwright.methods.weights import shipped

SMALLEST = 5.0
_TRIALS = (9.0, 17.0, 32.0, 60.0, 113.0, 212.0, 400.0)
_FALLBACK = 32.0  # For an image that shows no nuclei at any size.
_MOST_GRID = 150_000_000
Ends = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """The width of a typical nucleus in pixels, and how much a channel is like a counterstain."""

    diameter: float
    likeness: float


def estimate(pixels: Array, *, threads: int) -> Estimate:
    """Try sizes from small to large, take that at which nuclei are surest, and measure them."""
    plane = _richest_plane(pixels)
    thumbnail = resize(plane, [max(n * 256 // max(*plane.shape, 256), 1) for n in plane.shape])
    ends, zoom = levels(thumbnail), plane.shape[1] / thumbnail.shape[1]
    root = np.sqrt(normalise(thumbnail, ends))

    def look(diameter: float, across: int, threads: int = 1) -> FloatArray:
        """Return the widths, certainties and brightness of nuclei where the detail is richest."""
        detail = gaussian(root, 1) - local_mean(root, max(diameter / zoom, 3))
        busy = local_mean(np.abs(detail), across * diameter / zoom / 4)
        centre = np.add(np.unravel_index(busy.argmax(), busy.shape), 0.5) * zoom
        sides = np.minimum(plane.shape, round(across * diameter))
        starts = np.clip(centre - sides / 2, 0, plane.shape - sides).astype(int)
        field = plane[tuple(map(slice, starts, starts + sides))]
        seen = sight(field, ends, diameter=diameter, spacing=(1, 1), threads=threads)
        labels, count = seen.labels * (seen.cover > 0.5), len(seen.certainty)
        areas = np.bincount(labels.ravel(), minlength=count + 1)[1:]
        widths = 2 * np.sqrt(areas / np.pi) * diameter / GRID_DIAMETERS[2]
        return np.array(
            [widths, seen.certainty, totals(labels, seen.image, count=count)[1:] / areas]
        )

    def support(diameter: float) -> tuple[float, float]:
        """Return how well some sure nuclei of about this size explain the light, and their size."""
        widths, certainty, brightness = look(diameter, 7)
        weights = np.exp(-0.5 * (np.log(widths / diameter) / 0.5) ** 2) * certainty**4
        if not weights.any():
            return 0.0, _FALLBACK
        best = np.argsort(-weights)[:6]
        score = weights[best].sum() / (len(best) + 2) * np.sqrt(brightness[best].clip(0, 1).mean())
        return float(score * diameter**0.08), float(np.average(widths, weights=weights))

    trials = [trial for trial in _TRIALS if trial <= max(plane.shape)]
    score, diameter = max(spread(support, trials, threads), default=(0.0, _FALLBACK))
    if not score:
        return Estimate(_FALLBACK, 0.0)
    widths, certainty, brightness = look(max(diameter, SMALLEST), 14, threads)
    if not len(widths):
        return Estimate(_FALLBACK, 0.0)
    weights = certainty**2 * widths**2  # By area: too small a guess splits nuclei, and costs more.
    # A plane of a stack meets most nuclei off their equator.
    typical = 0.5 if pixels.ndim == 2 else 0.7
    diameter = float(np.quantile(widths, typical, weights=weights, method="inverted_cdf"))
    # The nuclei of a spot channel, which only glow a little, are far dimmer than its spots.
    peak = np.quantile(gaussian(plane, 1), 0.9999) if plane.size < 1 << 22 else plane.max()
    share = np.median(brightness) * (ends[1] - ends[0]) / max(peak - ends[0], 1e-30)
    return Estimate(float(f"{max(diameter, SMALLEST):.2g}"), score * min(float(share), 0.5))


def light_levels(pixels: Array, *, diameter: float, spacing: tuple[float, ...]) -> Ends:
    """Return the black and the white of a whole channel, as the grid shows it."""
    grid = grid_shape(pixels.shape, 2 * diameter, spacing)
    black, white = levels(resize(pixels, np.minimum(grid, pixels.shape).tolist()))
    return float(black), float(white)


def grid_shape(shape: tuple[int, ...], diameter: float, spacing: tuple[float, ...]) -> list[int]:
    """Return the isotropic grid on which a nucleus has the width that the network knows."""
    sides = np.multiply(shape, spacing) * GRID_DIAMETERS[len(shape)] / diameter
    return [max(round(side), 1) for side in sides]


def sight(
    pixels: Array, ends: Ends, *, diameter: float, spacing: tuple[float, ...], threads: int
) -> Sighting:
    """Show a channel to the network."""
    if math.prod(grid := grid_shape(pixels.shape, diameter, spacing)) > _MOST_GRID:
        raise InputError(
            f"Nuclei of {diameter:.3g} pixels are too small for so large an image. "
            "Check diameter and the distance between planes, or give --block 2048."
        )
    on_grid = resize(pixels, grid, threads=threads)
    weights = shipped("counterstain", f"nuclei_{pixels.ndim}d")
    return counterstain_finder.find(weights, normalise(on_grid, ends), threads=threads)


def outline_nuclei(seen: Sighting, *, shape: tuple[int, ...], threads: int) -> IntArray:
    """Return the network's nuclei on the image's own pixels, numbered from 1."""
    labels = resize_labels(seen.labels, seen.cover, shape, threads=threads)
    present = totals(labels, labels, count=len(seen.certainty))[1:] > 0
    return labels if present.all() else keep(labels, present)


def _richest_plane(pixels: Array) -> Array:
    """Return a plane as it is; and of a stack, the mean of three where its contrast is highest."""
    if pixels.ndim == 2:
        return pixels
    coarse = resize(pixels, [len(pixels), *(min(size, 48) for size in pixels.shape[1:])])
    z = int(gaussian(coarse.std(axis=(1, 2)), 1).argmax())
    return np.asarray(pixels[max(z - 1, 0) : z + 2].mean(axis=0, dtype=np.float32))
