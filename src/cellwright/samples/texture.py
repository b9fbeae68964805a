"""Random textures and shapes from which specimens are drawn."""

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.filters import gaussian
from cellwright.arrays import FloatArray

Shape = tuple[int, int]
Window = tuple[slice, slice]


def mottle(shape: Shape, grain: float, rng: np.random.Generator) -> FloatArray:
    """Return smooth noise of unit variance whose blotches are about `grain` pixels in radius."""
    margin = int(3 * grain) + 1
    noise = rng.standard_normal(np.add(shape, 2 * margin), np.float32)
    field = gaussian(noise, grain)[margin:-margin, margin:-margin]
    scaled: FloatArray = (field - field.mean()) / field.std()
    return scaled


def fibres(shape: Shape, width: float, rng: np.random.Generator) -> FloatArray:
    """Return wavy, roughly parallel streaks of unit variance, as collagen makes."""
    y, x = np.indices(shape, np.float32)
    angle = rng.uniform(0, np.pi)
    along = (y * np.sin(angle) + x * np.cos(angle)) / rng.uniform(3, 9)
    across = y * np.cos(angle) - x * np.sin(angle) + 5 * width * mottle(shape, 12 * width, rng)
    streaks = ndi.map_coordinates(
        mottle(shape, width, rng), [along, across], order=1, mode="mirror"
    )
    return np.asarray(streaks, np.float32)


def step(values: FloatArray, width: float) -> FloatArray:
    """Rise from 0 to 1 as the values pass through zero, over `width`."""
    return np.clip(0.5 + values / width, 0, 1)


def blob(
    shape: Shape,
    centre: FloatArray,
    radius: float,
    rng: np.random.Generator,
    *,
    elongation: float = 1.0,
    lumpiness: float = 0.0,
) -> tuple[Window, FloatArray]:
    """Return a lumpy ellipse as a window and a field: 0 at its centre, 1 on its edge."""
    reach = 1.5 * radius * elongation**0.5 + 3
    rows, columns = (
        slice(int(np.clip(middle - reach, 0, size)), int(np.clip(middle + reach + 1, 0, size)))
        for middle, size in zip(centre, shape, strict=True)
    )
    y, x = np.ogrid[rows, columns]
    turned = ((x - centre[1]) + 1j * (y - centre[0])) * np.exp(1j * rng.uniform(0, np.pi))
    round_ = turned.real / elongation**0.5 + 1j * turned.imag * elongation**0.5
    bearing, outline = np.angle(round_), np.ones(round_.shape)
    for lobes in (2, 3, 4, 5, 7):
        outline += (
            lumpiness * rng.normal() * 2 / lobes * np.cos(lobes * bearing + rng.uniform(0, 7))
        )
    # Lumpy ones are also flattened on some sides, as by neighbours or by shrinking.
    for _ in range(rng.poisson(25 * lumpiness)):
        facing = np.cos(bearing + rng.uniform(0, 7)).clip(1e-3)
        outline = np.minimum(outline, rng.uniform(0.65, 1.0) / facing)
    return (rows, columns), np.abs(round_) / (radius * (outline + lumpiness).clip(0.5, 1.45))
