"""How deep points lie in one nucleus, measured from its sub-pixel envelope."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import skfmm
from scipy import ndimage as ndi

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import resize
from cellwright.arrays import Array, BoolArray, FloatArray

_ACROSS = {2: 56, 3: 30}  # The steps of the grid across a nucleus.
_BAND = 0.06  # How far, in diameters, the envelope may lie from the outline.
_PIXELS = {2: 1.5, 3: 3}  # And in pixels at least, so that the band holds the blur.
_POINTS = 8192


@dataclass(frozen=True, eq=False)
class Depths:
    """The distance to the envelope, negative outside, on a grid over a box of `shape` pixels."""

    field: FloatArray
    shape: tuple[int, ...]
    deepest: float

    def at(self, places: FloatArray) -> FloatArray:
        """Interpolate at (N, D) places of the box."""
        return _interpolate(self.field, (places + 0.5) / self.shape)

    def ranks(self, depths: FloatArray, thickness: FloatArray | None = None) -> FloatArray:
        """Return the share of the nucleus that is shallower than each depth, ties counting half.

        The nucleus is sampled through the same interpolation as a spot, so the ranks of uniformly
        placed spots are uniform however coarse the grid is. In a projection, each place weighs as
        much as the `thickness` behind it.
        """
        points = _even_points(self.field.ndim)
        sample = _interpolate(self.field, points)
        weights = np.ones(len(points)) if thickness is None else _interpolate(thickness, points)
        inside = np.flatnonzero(sample > 0)
        order = inside[np.argsort(sample[inside])]
        below = np.concatenate([[0], weights[order].cumsum()])
        ends = (below[np.searchsorted(sample[order], depths, side)] for side in ("left", "right"))
        return np.asarray(sum(ends) / 2 / (below[-1] or np.nan))


def depths_in(
    inside: BoolArray,
    spacing: Sequence[float],
    /,
    *,
    light: Array | None = None,
    foreign: BoolArray | None = None,
) -> Depths | None:
    """Measure the depths in a nucleus; None if it has no envelope in its box.

    Where the nucleus runs into a side of the box, it is cut, and that face is not its envelope.

    Parameters
    ----------
    light : array, optional
        The counterstain. The envelope is then where it falls to half, within a band around the
        outline: people, and the tools that they train, draw outside of that.
    foreign : array, optional
        Other nuclei. Next to them the light says nothing, and the outline stands.
    """
    footprint = inside.reshape(-1, *inside.shape[-2:]).any(axis=0)
    diameter = 2 * np.sqrt(np.count_nonzero(footprint) * spacing[-1] * spacing[-2] / np.pi)
    step, sides = diameter / _ACROSS[inside.ndim], np.multiply(inside.shape, spacing)
    grid = np.maximum(np.ceil(sides / step), 2).astype(int).tolist()
    steps = sides / grid
    # A pixel of blur turns the pixels' staircase into the curve that they stand for.
    blur = np.multiply(spacing, (0.6, 1, 1)[-inside.ndim :]) / steps
    once = gaussian(resize(inside, grid), blur.tolist())
    levels = 2 * once - gaussian(once, blur.tolist()) - 0.5  # So curved outlines do not shrink.
    if light is not None and levels.min() < 0 < levels.max():
        usable = np.ones(grid, bool) if foreign is None else resize(foreign, grid) < 0.01
        band = max(_BAND * diameter, _PIXELS[inside.ndim] * spacing[-1])
        near = skfmm.distance(levels, steps.tolist(), narrow=2.6 * band)
        levels = np.where(np.ma.getmaskarray(near), np.sign(levels) * 2.6 * band, near).astype(
            np.float32
        )
        levels += _shifts(levels, resize(light, grid), usable, band, diameter / 2, steps)
    if not levels.min() < 0 < levels.max():
        return None
    far_out = gaussian(levels > 0, 1, truncate=2) == 0
    field = np.ma.filled(
        skfmm.distance(np.ma.array(levels, mask=far_out), steps.tolist()), -2 * step
    )
    # The deepest point lies between those of the grid.
    return Depths(field.astype(np.float32), inside.shape, float(field.max() + 0.3 * step))


def _shifts(
    depths: FloatArray,
    light: FloatArray,
    usable: BoolArray,
    band: float,
    radius: float,
    steps: FloatArray,
) -> FloatArray:
    """Return how far outwards the half-height contour lies from each part of the outline.

    Across a band, light scaled from 0 outside to 1 inside exceeds a sharp step by just that.
    """
    reach, inner = (2 * band / steps).tolist(), min(band, 0.45 * depths.max())

    def mean(values: FloatArray, where: BoolArray, otherwise: float) -> FloatArray:
        return (gaussian(values * where, reach) + 0.01 * otherwise) / (
            gaussian(where, reach) + 0.01
        )

    core = (depths > inner) & (depths < inner + 1.5 * band)
    ground = (depths < -band) & (depths > -2 * band) & usable
    if not core.any() or not ground.any():
        return np.zeros_like(depths)
    high, low = (float(np.median(light[where])) for where in (core, ground))
    if high <= low:
        return np.zeros_like(depths)
    dark = mean(light, ground, low)
    contrast = np.maximum(mean(light, core, high) - dark, 0.3 * (high - low))
    excess = ((light - dark) / contrast).clip(-0.25, 1.25) - (depths / steps.min() + 0.5).clip(0, 1)
    clear = gaussian(~usable, (band / 2 / steps).tolist()) < 0.02
    shifts = (band + inner) * mean(excess, (depths > -band) & (depths < inner) & clear, 0)
    blur = _edge_blur(depths + shifts, (light - dark) / contrast, clear, inner)
    # Blur draws the half height of a curved edge inwards, by its variance times the mean curvature.
    shrinkage = min(blur**2 * (depths.ndim - 1) / (2 * radius), band / 2)
    return np.asarray(shifts.clip(-inner, band) + shrinkage)


def _edge_blur(depths: FloatArray, scaled: FloatArray, usable: BoolArray, reach: float) -> float:
    """Return the width of the Gaussian that would make the edge as steep as it is."""
    near = usable & (np.abs(depths) < 0.7 * reach)
    if np.count_nonzero(near) < 10 or not np.ptp(depths[near]):
        return 0.0
    offsets = depths[near] - depths[near].mean(dtype=float)
    slope = np.sum(offsets * scaled[near]) / np.sum(offsets**2)
    return float(1 / (np.sqrt(2 * np.pi) * slope)) if slope > 0 else 0.0


def _interpolate(field: FloatArray, shares: FloatArray) -> FloatArray:
    """Read a grid at places given as shares of its sides."""
    return np.asarray(
        ndi.map_coordinates(field, (shares * field.shape - 0.5).T, float, 1, "nearest")
    )


@cache
def _even_points(ndim: int) -> FloatArray:
    """Fill the unit box more evenly than chance, by Roberts' additive recurrence."""
    ratio = {2: 1.324717957244746, 3: 1.2207440846057596}[ndim]
    return np.asarray((0.5 + np.arange(_POINTS)[:, None] * ratio ** -np.arange(1.0, ndim + 1)) % 1)
