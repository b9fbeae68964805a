"""Fluorescence decays under a pulsed laser: their model, and fitting it. Times are in ns."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, nnls
from scipy.special import ndtr, xlogy

from cellwright.arrays import FloatArray, IntArray

_SHORTEST = 0.03
_MOST_DELAY = 0.15
_SECOND_COMPONENT = 14.0  # The deviance that it must save: chance does so once in a thousand.


@dataclass(frozen=True, eq=False)
class Instrument:
    """One period of the laser in bins of `step`, and the response to an instant of light in them.

    Attributes
    ----------
    bins : array
        Those that were recorded whole, in the order of time from before the pulse.
    """

    step: float
    response: FloatArray
    bins: IntArray

    @property
    def period(self) -> float:
        """The time between pulses."""
        return self.step * len(self.response)

    @property
    def longest(self) -> float:
        """The longest lifetime that can be told from a flat background."""
        return 2.4 * self.period

    def curves(self, lifetimes: FloatArray) -> FloatArray:
        """Return the share of a period's photons in each recorded bin, for each lifetime."""
        count = len(self.response)
        kept = np.exp(-self.step / np.asarray(lifetimes))[:, None]
        # The transform of a decay that every earlier pulse has added to, summed over each bin.
        decay = (1 - kept) / (1 - kept * np.exp(-2j * np.pi * np.fft.rfftfreq(count)))
        return np.fft.irfft(decay * np.fft.rfft(self.response), count)[:, self.bins].clip(0)

    def delayed(self, bins: float) -> "Instrument":
        """Return the instrument with its response so many bins later."""
        places = np.arange(len(self.response))
        moved = np.interp(places - bins, places, self.response, period=len(places))
        return replace(self, response=moved)


class Fit(NamedTuple):
    """One or two lifetimes, rising, with their photons; the flat background in each bin."""

    lifetimes: FloatArray
    photons: FloatArray
    background: float
    deviance: float

    @property
    def amplitudes(self) -> FloatArray:
        """The share of molecules with each lifetime."""
        heights = self.photons / self.lifetimes
        return np.asarray(heights / heights.sum())


def bell(count: int, centre: float, width: float) -> FloatArray:
    """Return a Gaussian response, summed over each of `count` bins. Its arguments are in bins."""
    offsets = (np.arange(count) - centre + count / 2) % count - count / 2
    return np.asarray(ndtr((offsets + 0.5) / width) - ndtr((offsets - 0.5) / width))


def fit_decay(counts: FloatArray, instrument: Instrument, components: int | None = None) -> Fit:
    """Fit the counts of the recorded bins by Poisson likelihood.

    Without `components`, a second one is kept if the counts demand it.
    """
    start = _first_guess(counts, instrument)
    if components:
        return _fit(counts, instrument, start[components])
    one, two = (_fit(counts, instrument, start[n]) for n in (1, 2))
    return _simpler(one, two, len(counts))


def fit_instrument(
    counts: FloatArray, rough: Instrument, centre: float, width: float | None
) -> tuple[Instrument, Fit]:
    """Place the response along with two components: a Gaussian, or without a `width`, `rough`'s.

    `centre` and `width` are first guesses in bins; for a given response, `centre` is its delay.
    """

    def instrument(shape: FloatArray) -> Instrument:
        if width is None:
            return rough.delayed(shape[0])
        return replace(rough, response=bell(len(rough.response), shape[0], np.exp(shape[1])))

    def misfit(point: FloatArray) -> FloatArray:
        return _project(counts, instrument(point[2:]).curves(np.exp(point[:2])))[1]

    shape = np.array([centre] if width is None else [centre, np.log(width)])
    start = np.log(_first_guess(counts, instrument(shape))[2])
    span = np.log([max(_SHORTEST, rough.step / 2), rough.longest])
    ranges = np.array([span, span, (-np.inf, np.inf), np.log([0.15, len(rough.response)])])
    low, high = ranges[: 2 + len(shape)].T
    point = np.append(start, shape).clip(low + 1e-6, high - 1e-6)
    found = least_squares(misfit, point, bounds=(low, high), ftol=1e-4, max_nfev=40).x
    fitted, lifetimes = instrument(found[2:]), np.sort(np.exp(found[:2]))
    amounts, residuals = _project(counts, fitted.curves(lifetimes))
    two = Fit(lifetimes, amounts[:2], amounts[2], float(residuals @ residuals))
    # A second component that the photons do not demand would soak up the background.
    single = np.exp(start.mean(keepdims=True))
    return fitted, _simpler(_fit(counts, fitted, single), two, len(counts))


def _simpler(one: Fit, two: Fit, bins: int) -> Fit:
    # No instrument is modelled exactly, so a misfit counts beside the best fit's own.
    noise, shares = (
        max(two.deviance / max(bins - 6, 1), 1),
        two.photons / two.photons.sum().clip(1e-9),
    )
    distinct = two.lifetimes[1] > 1.3 * two.lifetimes[0] and shares.min() > 0.02
    return two if distinct and one.deviance - two.deviance > _SECOND_COMPONENT * noise else one


def _project(counts: FloatArray, curves: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the amounts of some curves and of a flat one, and the deviance of each bin, signed."""
    basis, expected = np.vstack([curves, np.ones(len(counts))]).T, counts + 1.0
    for _ in range(3):  # Weighted by the model's own counts, least squares reach the likelihood's.
        weights = expected**-0.5
        amounts = nnls(basis * weights[:, None], counts * weights)[0]
        expected = (basis @ amounts).clip(1e-4 * counts.mean() + 1e-12)
    deviance = 2 * (xlogy(counts, counts / expected) - counts + expected)
    return amounts, np.sign(counts - expected) * np.sqrt(deviance.clip(0))


def _first_guess(counts: FloatArray, instrument: Instrument) -> dict[int, FloatArray]:
    trials = np.geomspace(0.1, max(0.8 * instrument.period, 1), 12)
    misfits = [np.abs(_project(counts, c[None])[1]).sum() for c in instrument.curves(trials)]
    single = trials[np.argmin(misfits)]
    return {1: np.array([single]), 2: single * np.array([0.4, 1.7])}


def _fit(counts: FloatArray, instrument: Instrument, start: FloatArray) -> Fit:
    """Fit lifetimes and a delay: detectors answer light of another colour a little later."""

    def project(point: FloatArray) -> tuple[FloatArray, FloatArray]:
        return _project(counts, instrument.delayed(point[0]).curves(np.exp(point[1:])))

    def misfit(point: FloatArray) -> FloatArray:
        return project(point)[1]

    most = _MOST_DELAY / instrument.step
    bounds = np.transpose([(-most, most), *[np.log([_SHORTEST, instrument.longest])] * len(start)])
    point = np.append(0.01, np.log(start))
    found = least_squares(misfit, point, bounds=tuple(bounds), ftol=1e-5, max_nfev=40).x
    found[1:].sort()
    amounts, residuals = project(found)
    return Fit(np.exp(found[1:]), amounts[:-1], float(amounts[-1]), float(residuals @ residuals))
