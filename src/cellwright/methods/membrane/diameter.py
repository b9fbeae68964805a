"""The size of a typical cell, for those who do not give it."""

from typing import NamedTuple

import numpy as np

from cellwright.algorithms.grids import local_mean, resize
from cellwright.arrays import Array, FloatArray
from cellwright.core.context import Context
from cellwright.methods.membrane import evidence
from cellwright.methods.membrane.cutting import fragments_of
from cellwright.methods.membrane.cutup import group_pieces
from cellwright.methods.membrane.grid import Grid, Scale, find_walls

SMALLEST = 5.0
_TRIALS = (11.0, 20.0, 36.0, 64.0, 115.0, 200.0, 360.0)
_FALLBACK = 32.0  # For an image that shows no cells at any size.
_DETAIL = 24


class Estimate(NamedTuple):
    """A diameter in pixels along x, and how clearly walls show at it, from 0 to 1."""

    diameter: float
    support: float


def estimate_diameter(
    pixels: Array, spacing: tuple[float, ...], known: float | None, context: Context
) -> Estimate:
    """Try sizes on a few planes, take that at which walls are surest, and measure the cells there.

    With a `known` diameter, only its support is found.
    """
    planes = _busiest_planes(pixels)

    def look(diameter: float, across: int, count: int) -> list[Grid]:
        scale = Scale(diameter, spacing[-2:], _DETAIL)
        fields = (_around(plane, centre, across * diameter) for plane, centre in planes[:count])
        return [find_walls(field, scale, context, walls="bright") for field in fields]

    def support(diameter: float) -> float:
        context.checkpoint()
        wall = np.concatenate([grid.wall.ravel() for grid in look(diameter, 6, 2)])
        return float((wall * wall).sum() / (wall.sum() + 100))

    trials = [known] if known else [t for t in _TRIALS if t <= max(*pixels.shape[-2:], 22) / 2]
    supports = {trial: support(trial) for trial in trials}
    diameter = max(supports, key=supports.__getitem__)
    best = supports[diameter]
    for across in () if known else (6, 14):
        sizes = np.concatenate([_sections(grid) for grid in look(diameter, across, len(planes))])
        if not len(sizes):
            return Estimate(_FALLBACK, 0)
        diameter = typical_diameter(sizes, 2)
    # Sections through cells are mostly off their centres.
    diameter = max(diameter * (1.05 if pixels.ndim == 3 else 1), SMALLEST, 2 * spacing[0])
    return Estimate(float(f"{diameter:.2g}"), best)


def typical_diameter(sizes: FloatArray, ndim: int) -> float:
    """Return the diameter of a ball of the median size. The weights keep scraps from counting."""
    typical = np.quantile(sizes, 0.5, weights=np.sqrt(sizes), method="inverted_cdf")
    return float((typical * 2 * ndim / np.pi) ** (1 / ndim))


def _sections(grid: Grid) -> FloatArray:
    """Return the areas of the cells in a plane, in the image's pixels; whole ones if enough are."""
    graph, scale = evidence.describe(fragments_of(grid), grid), grid.scale
    cells = group_pieces(graph, scale, evidence.untaught(scale))
    size, rim = graph.merged(cells.owners)[0].regions[:, [evidence.SIZE, evidence.RIM]].T
    found = (size > 0) & ~cells.outside
    whole = found & (rim == 0)
    return np.asarray(size[whole if whole.sum() >= 4 else found] * (scale.diameter / _DETAIL) ** 2)


def _busiest_planes(pixels: Array) -> list[tuple[Array, FloatArray]]:
    """Return up to three planes with much detail, well apart, and where in each that detail is."""
    stack, found = pixels.reshape(-1, *pixels.shape[-2:]), []
    for index in np.unique(np.linspace(0, len(stack), 9)[1:-1].astype(int)):
        small = resize(stack[index], np.minimum(stack.shape[1:], 256).tolist())
        detail = local_mean(np.sqrt(np.abs(small - local_mean(small, 4))), 16)
        place = np.add(np.unravel_index(detail.argmax(), detail.shape), 0.5)
        found.append((-float(detail.mean()), index, place * stack.shape[1:] / detail.shape))
    return [(stack[index], centre) for _, index, centre in sorted(found)[:3]]


def _around(plane: Array, centre: FloatArray, side: float) -> Array:
    sides = np.minimum(plane.shape, round(side))
    y, x = np.clip(centre - sides / 2, 0, plane.shape - sides).astype(int)
    return plane[y : y + sides[0], x : x + sides[1]]
