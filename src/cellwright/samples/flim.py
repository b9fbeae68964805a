"""Specimens for `flim`."""

from dataclasses import dataclass

import numpy as np

from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.core.image import Image, Signal
from cellwright.core.units import PixelSize
from cellwright.samples.specimen import Sample
from cellwright.samples.texture import Shape, blob, mottle

FREQUENCY, BINS = 80.0, 128
PERIOD = 1e3 / FREQUENCY


@dataclass(frozen=True, eq=False)
class Lifetimes(Sample):
    """Cells of several lifetimes. `classes` is k where the lifetime is ``lifetimes[k - 1]``."""

    lifetimes: tuple[float, ...]
    classes: IntArray
    cells: IntArray
    photons: IntArray
    seed: int
    strokes: None = None

    def delays(self) -> FloatArray:
        """Return a map: the mean of each pixel's delays, as an ideal instrument measures it."""
        mean = np.array([4.0, *self.lifetimes])[self.classes]
        return np.random.default_rng(self.seed).gamma(self.photons, mean / self.photons.clip(1))

    def decays(self) -> Array:
        """Count photons one by one, with a response 0.25 ns wide and 1% of dark counts."""
        rng, pixels = (
            np.random.default_rng(self.seed),
            np.repeat(np.arange(self.photons.size), self.photons.ravel()),
        )
        mean = np.array([4.0, *self.lifetimes])[self.classes].take(pixels)
        times = rng.exponential(mean) + rng.normal(1.5, 0.1, len(pixels))
        times = np.where(rng.random(len(pixels)) < 0.01, rng.uniform(0, PERIOD, len(pixels)), times)
        slots = pixels * BINS + (times / PERIOD * BINS).astype(int) % BINS
        counts = np.bincount(slots, minlength=self.photons.size * BINS).astype(np.uint16)
        return np.moveaxis(counts.reshape(*self.photons.shape, BINS), -1, 0)

    def image(self) -> Image:
        """Return the decays, calibrated."""
        signal = Signal("decay", PERIOD / BINS, FREQUENCY)
        return Image(self.decays(), "FRET", PixelSize((0.4, 0.4)), signal=signal)

    def truths(self) -> dict[str, Array]:
        """Return the true classes."""
        return {"classes": self.classes}


def fret(
    seed: int = 0,
    shape: Shape = (256, 256),
    *,
    lifetimes: tuple[float, ...] = (1.7, 2.1, 2.5),
    photons: float = 150,
    diameter: float = 44,
) -> Lifetimes:
    """Simulate cultured cells, each with one of some lifetimes. Every sixth is dim."""
    rng, reach = np.random.default_rng(seed), np.ones(shape)
    sites = np.argwhere(np.ones(np.maximum(np.divide(shape, 1.2 * diameter), 1).astype(int)))
    sites = (sites + 0.5 + rng.uniform(-0.15, 0.15, sites.shape)) * shape / (sites.max(axis=0) + 1)
    cells = np.zeros(shape, np.int32)
    for label, centre in enumerate(sites, 1):
        radius = diameter * rng.uniform(0.38, 0.52)
        window, field = blob(shape, centre, radius, rng, elongation=1.4, lumpiness=0.07)
        cells[window][field < reach[window]] = label
        reach[window] = np.minimum(reach[window], field)
    turn = np.append(0, rng.permutation(len(sites)))
    classes = (cells > 0) * (1 + turn % len(lifetimes))[cells]
    brightness = np.where(
        rng.permutation(len(turn)) % 6 == 0, 0.25, rng.uniform(0.6, 1.5, len(turn))
    )
    light = np.where(
        cells > 0, photons * brightness[cells] * np.exp(0.2 * mottle(shape, 3, rng)), 0.3
    )
    return Lifetimes(lifetimes, classes, cells, rng.poisson(light), seed)
