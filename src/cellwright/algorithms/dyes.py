"""Optical densities, and their separation into a stain and a counterstain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cellwright.arrays import ByteArray, FloatArray

WHITE = 224
"""The level of empty glass in a balanced 8-bit image. The levels above it hold noise."""

SATURATED = 1.2
"""The optical density above which too little light is left to tell a colour."""

# One is added so that black, where a camera measures nothing, stays finite.
_DENSITY = np.log10((WHITE + 1) / (np.arange(256) + 1)).astype(np.float32)
_RIDGE = 0.005


def optical_density(balanced: ByteArray, /) -> FloatArray:
    """Return log10(white / value) for each value of a balanced image."""
    return _DENSITY.take(balanced)


def transmitted(density: FloatArray, /) -> FloatArray:
    """Return the balanced values that have these optical densities."""
    values: FloatArray = (WHITE + 1) * np.exp(-np.float32(np.log(10)) * density) - 1
    return values.clip(0, 255)


def unit(vectors: FloatArray, /) -> FloatArray:
    """Scale vectors along the last axis to length 1; those of length 0 stay."""
    units: FloatArray = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return units


@dataclass(frozen=True)
class Dyes:
    """The typical optical densities, in red, green and blue, of a stain and its counterstain."""

    stain: tuple[float, ...]
    counterstain: tuple[float, ...]

    @property
    def directions(self) -> FloatArray:
        """The two colours as rows of unit length."""
        return unit(np.array([self.stain, self.counterstain]))

    @property
    def depth(self) -> float:
        """The amount of counterstain in a typical nucleus."""
        return float(np.linalg.norm(self.counterstain))

    def rounded(self) -> Self:
        """Return the dyes in steps so coarse that one more stroke seldom moves them."""
        stain, counterstain = (self.directions * 12).round() / 12
        depth = 2 ** (np.round(2 * np.log2(self.depth)) / 2)
        return type(self)(tuple(stain.tolist()), tuple((depth * counterstain).tolist()))

    def unmix(self, density: FloatArray, /) -> FloatArray:
        """Return the amounts (N, 2) of stain and counterstain in (N, 3) optical densities.

        This is colour deconvolution by least squares, but for two cases in which that fails.
        Where the dyes are nearly one colour, a slight penalty on the counterstain keeps the
        answer stable. A pixel that is black even in the channel which the counterstain spares
        has lost its colour, and is taken for stain.

        Examples
        --------
        >>> dyes = Dyes(stain=(0.0, 0.6, 0.8), counterstain=(1.0, 0.0, 0.0))
        >>> dyes.unmix(np.array([[0.2, 0.3, 0.4]])).round(2).tolist()
        [[0.5, 0.2]]
        """
        basis = self.directions
        overlap = basis @ basis.T
        ridge = _RIDGE * overlap[0, 1] ** 16
        amounts: FloatArray = density @ np.linalg.solve(overlap + np.diag([0, ridge]), basis).T
        telling = np.argmax(basis[0] - basis[1])
        black = density[:, telling] > SATURATED
        amounts[black, 0] = np.maximum(amounts[black, 0], density[black] @ basis[0] - self.depth)
        return amounts
