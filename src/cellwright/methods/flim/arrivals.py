"""Each pixel's lifetime: that of the single exponential with the same mean delay of photons."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cellwright.algorithms.decays import Fit, Instrument
from cellwright.algorithms.photons import weighted_sums
from cellwright.arrays import Array, FloatArray
from cellwright.methods.flim import timing
from cellwright.methods.flim.field import Field, nearby

_STEPS = 1024
_LEAST_WINDOW = 8.0
_TRUSTED = 1.5  # Standard deviations by which the neighbours' mean may differ from a pixel's own.


class Sums(NamedTuple):
    """Sums over a decay's bins, for each photon in the window after the pulse's start."""

    delay: Array
    others: Array
    cosine: Array
    sine: Array


@dataclass(frozen=True, eq=False)
class Gauge:
    """What single exponentials give, at even steps of their mean delay; and a flat background.

    Attributes
    ----------
    slopes : array
        Of the lifetime against the mean delay.
    shares : array
        Of a period's photons, in the window.
    """

    sums: Sums
    lifetimes: FloatArray
    slopes: FloatArray
    shares: FloatArray
    flat: Sums

    def place(self, delay: FloatArray, background: FloatArray) -> Array:
        """Return the step of a mean delay, once a share of background is taken out of it."""
        first, last = self.sums.delay[[0, -1]]
        dye = (delay - background * self.flat.delay) / (1 - background)
        return np.asarray(((dye - first) / (last - first)).clip(0, 1) * (_STEPS - 1) + 0.5, int)


def mean_delays(
    decays: Array,
    pooled: FloatArray,
    instrument: Instrument,
    fit: Fit,
    gain: float,
    threads: int,
    dyed: Array | None = None,
) -> Field:
    """Compare sums over each pixel's bins with the same sums over modelled decays.

    The `fit` is of the `pooled` photons of all pixels, or of those that are `dyed`.
    """
    probes, weights = _probes(pooled, instrument, fit), np.zeros((5, len(decays)))
    weights[:, instrument.bins] = probes
    photons, *totals = weighted_sums(decays, weights, threads=threads)
    gauge, lit = _gauge(instrument, probes), photons > 0
    own = Sums(*(total * lit / photons.clip(1e-9) for total in totals))
    # No pixel outweighs a typical one, or a bright neighbour would lend a dim cell its lifetime.
    votes = photons.clip(0, max(float(np.median(photons.ravel()[::7])), 30))
    around = nearby(votes * own.delay, votes, prior=0.5)
    leeway = _TRUSTED * np.maximum(around, own.delay) / np.sqrt(photons.clip(1e-3))
    delay = own.delay + (around - own.delay).clip(-leeway, leeway)
    fitted = photons if dyed is None else photons * dyed
    overall = fit.background * probes[0].sum() / fitted.sum(dtype=float)
    background = _background(gauge, delay, own.others, votes, fitted, np.float32(overall))
    at, dye = gauge.place(delay, background), 1 - background
    excess = Sums(
        *(
            (mine - background * flat) / dye - modelled.take(at)
            for mine, flat, modelled in zip(own, gauge.flat, gauge.sums, strict=True)
        )
    )
    # Inverting each pixel would bias dim ones upwards, so the gauge is a tangent at the neighbours.
    local = gain * gauge.lifetimes.take(at)
    lifetime = lit * (local + gain * gauge.slopes.take(at) * excess.delay)
    # A window may miss part of the period. There the modelled decay stands in for the real one.
    count = len(instrument.response)
    response = np.complex64(instrument.response @ np.exp(2j * np.pi * np.arange(count) / count))
    modelled = 1 / (1 - 2j * np.pi * local / instrument.period)
    phasor = modelled + gauge.shares.take(at) * (excess.cosine + 1j * excess.sine) / response
    light = lit * (photons + totals[1].clip(0))
    return Field(lifetime, light, "mean delay", "photons", phasor, instrument=instrument, gain=gain)


def _probes(pooled: FloatArray, instrument: Instrument, fit: Fit) -> FloatArray:
    """Return the weights of the recorded bins: for the window's photons, and then for `Sums`."""
    bins, count = instrument.bins, len(instrument.response)
    start = max(timing.rise(pooled[bins])[0] - round(0.15 / instrument.step), 0)
    delays, turn = (bins - bins[start]) % count * instrument.step, np.exp(2j * np.pi * bins / count)
    # Long after the light has faded, each stray count would pull hard on the mean.
    longest = max(_LEAST_WINDOW, 7 * fit.lifetimes[-1], delays[pooled[bins].argmax()] * 4)
    window = (np.arange(len(bins)) >= start) & (delays < longest)
    return np.array([window, window * delays, ~window, turn.real, turn.imag])


def _gauge(instrument: Instrument, probes: FloatArray) -> Gauge:
    lifetimes = np.geomspace(0.02, 3 * instrument.period, 300)
    folded = replace(instrument, bins=instrument.bins % len(instrument.response))
    shares, *sums = probes @ folded.curves(lifetimes).T
    delays = np.maximum.accumulate(sums[0] / shares) + 1e-9 * np.arange(len(lifetimes))
    even = np.linspace(delays[0], delays[-1], _STEPS)
    columns = (
        delays,
        *(total / shares for total in sums[1:]),
        lifetimes,
        np.gradient(lifetimes, delays),
        shares,
    )
    table = np.array([np.interp(even, delays, column) for column in columns], np.float32)
    flat = (probes.sum(axis=1)[1:] / probes[0].sum()).astype(np.float32)
    return Gauge(Sums(*table[:4]), table[4], table[5], table[6], Sums(*flat))


def _background(
    gauge: Gauge,
    delay: FloatArray,
    others: FloatArray,
    votes: FloatArray,
    photons: FloatArray,
    overall: np.float32,
) -> FloatArray:
    """Return the share of flat background near each pixel, from the bins outside the window.

    They also hold the tail of the pulse before. A mixture has a longer tail than its one lifetime,
    so the level is that of the fit to all photons, and only the pattern comes from these bins.
    """
    background = np.full_like(delay, overall)
    if gauge.flat.others < 0.015:
        return background
    for _ in range(3):
        tail = gauge.sums.others.take(gauge.place(delay, background))
        share = (others - tail) / (gauge.flat.others - tail).clip(0.3 * gauge.flat.others)
        background = nearby(votes * share, votes, prior=100).clip(-0.05, 0.85)
    return np.asarray(
        (background + overall - np.average(background, weights=photons.clip(0))).clip(None, 0.95)
    )
