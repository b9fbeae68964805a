"""The size of a typical nucleus, for those who do not give it."""

import numpy as np

from cellwright.algorithms.dyes import Dyes, optical_density
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.labels import shapes_of
from cellwright.algorithms.nucleus_finder import GRID_DIAMETER
from cellwright.arrays import FloatArray
from cellwright.core.image import Image, Window
from cellwright.methods.stain.light import Light, correct_shading
from cellwright.methods.stain.nuclei import find_on_grid
from cellwright.methods.stain.settings import Location

SMALLEST = 5.0
_TRIALS = (8.0, 14.0, 24.0, 42.0, 72.0, 125.0)
_FALLBACK = 24.0  # For an image that shows no nuclei at any size.


def estimate_diameter(
    image: Image, light: Light, dyes: Dyes, *, location: Location, aspect: float, threads: int
) -> float:
    """Try sizes from small to large, take that at which nuclei are surest, and measure them."""
    centre = _busiest(light, image.shape)

    def look(diameter: float, across: int) -> tuple[FloatArray, FloatArray]:
        """Return the diameters and certainties of the nuclei in a field around the centre."""
        field = correct_shading(image.crop(_around(centre, across * diameter, image.shape)), light)
        labels, cover, certainty = find_on_grid(
            field, light, dyes, location=location, diameter=diameter, aspect=aspect, threads=threads
        )
        return shapes_of(labels * (cover > 0.5)).diameters * diameter / GRID_DIAMETER, certainty

    def support(diameter: float) -> float:
        sizes, certainty = look(diameter, 14)
        weights = np.exp(-0.5 * (np.log(sizes / diameter) / 0.35) ** 2) * certainty**4
        field = np.minimum(image.shape, 14 * diameter).prod()
        return float((weights * sizes**2).sum() / field * len(sizes) / (len(sizes) + 3))

    supports = {trial: support(trial) for trial in _TRIALS if trial <= max(image.shape) / 2}
    if not any(supports.values()):
        return _FALLBACK
    diameter = max(supports, key=supports.__getitem__)
    for across in (14, 28):
        sizes, certainty = look(diameter, across)
        if len(sizes):
            typical = np.quantile(sizes, 0.5, weights=certainty, method="inverted_cdf")
            diameter = max(float(typical), SMALLEST)
    return float(f"{diameter:.2g}")


def _busiest(light: Light, shape: tuple[int, ...]) -> FloatArray:
    """Return the place with the most detail, so that a scrap of tissue on bare glass is found."""
    darkness = np.tanh(4 * optical_density(light.thumbnail).mean(axis=2))
    detail = gaussian(np.abs(darkness - gaussian(darkness, 4)), 8)
    place = np.unravel_index(detail.argmax(), detail.shape)
    centre: FloatArray = np.add(place, 0.5) * np.divide(shape, detail.shape)
    return centre


def _around(centre: FloatArray, side: float, shape: tuple[int, ...]) -> Window:
    sides = np.minimum(shape, round(side))
    starts = np.clip(centre - sides / 2, 0, shape - sides).astype(int)
    return tuple(zip(starts.tolist(), (starts + sides).tolist(), strict=True))
