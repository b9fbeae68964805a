"""From an image's pooled decay to its instrument: the period, the usable bins, the response."""

from dataclasses import replace

import numpy as np

from cellwright.algorithms.decays import Fit, Instrument, fit_instrument
from cellwright.arrays import FloatArray, IntArray
from cellwright.errors import InputError

_LEAST_BINS = 8


def calibrate(
    decay: FloatArray, step: float, period: float, response: FloatArray | None, name: str
) -> tuple[Instrument, Fit]:
    """Fit the pooled decay, with a measured response if there is one, and else a Gaussian."""
    count = round(period / step)
    bins = recorded_bins(decay, count, name)
    counts = decay[bins]
    _, half, peak = rise(counts)
    rough, centre = Instrument(step, np.zeros(count), bins % count), bins[0] + half
    if response is None:
        instrument, fit = fit_instrument(counts, rough, centre, max((peak - half) / 2, 0.3))
    else:
        rough = replace(rough, response=response)
        instrument, fit = fit_instrument(counts, rough, centre - response.argmax(), None)
    if misfit(counts, instrument, fit) > 0.15 or fit.photons.sum() < 5 * np.sqrt(counts.sum()):
        raise InputError(
            f"The photons of {name} do not rise and decay once in {period:.3g} ns. "
            "Check frequency, axes and bin_width."
        )
    return replace(instrument, bins=bins), fit


def misfit(counts: FloatArray, instrument: Instrument, fit: Fit) -> float:
    """Return the share of the photons that lie elsewhere than a fit has them, beyond chance."""
    folded = replace(instrument, bins=instrument.bins % len(instrument.response))
    modelled = fit.photons @ folded.curves(fit.lifetimes) + fit.background
    return float((np.abs(modelled - counts) - np.sqrt(modelled)).sum() / counts.sum())


def recorded_bins(decay: FloatArray, count: int, name: str) -> IntArray:
    """Return the bins of one period that are recorded whole, from some way before the pulse."""
    lit = np.flatnonzero(decay)
    if count < _LEAST_BINS or not len(lit) or np.ptp(lit) < _LEAST_BINS:
        raise InputError(
            f"{name} has photons in fewer than {_LEAST_BINS} bins of a period, which is no decay. "
            "Check frequency, axes and bin_width."
        )
    if len(decay) > 1.05 * count and lit[-1] - lit[0] > 1.05 * count:
        raise InputError(
            f"{name} records for longer than a period of the laser. Check frequency and bin_width."
        )
    # Electronics fill the bins at the ends of their range in part. Only the pulse is worth that.
    first, stop = (
        end + inwards * (decay[max(end - 2, 0) : end + 3].max() < 0.2 * decay.max())
        for end, inwards in ((lit[0], 2 * (lit[0] > 0)), (lit[-1] + 1, -2))
    )
    bins = np.arange(first, min(stop, first + count))
    if len(bins) > 0.9 * count:  # The period is whole, so it may start anywhere.
        return np.roll(bins, len(bins) // 6 - int(decay[bins].argmax()))
    return bins


def rise(counts: FloatArray) -> tuple[int, float, int]:
    """Return where a pulse leaves its baseline, where it is half way up, and its peak."""
    peak = int(counts.argmax())
    heights = (counts[: peak + 1] - counts.min()) / np.ptp(counts).clip(1e-12)
    level = heights.min() if heights.min() < 0.8 else 0
    foot, low = (np.flatnonzero(heights <= level + (1 - level) * x) for x in (0.03, 0.5))
    return int(foot[-1]) if len(foot) else 0, low[-1] + 0.5 if len(low) else 0.0, peak


def response_from(
    reference: FloatArray, lifetime: float, step: float, count: int, name: str
) -> FloatArray:
    """Take a known decay out of its recording, which leaves the instrument's response."""
    bins = recorded_bins(reference, count, name)
    counts = reference[bins]
    foot, _, peak = rise(counts)
    kept = np.exp(-step / lifetime) if lifetime else 0
    pulse = counts - kept * np.append(counts[0] * (peak > 0), counts[:-1])
    # Far from the pulse there is only noise. Near it the noise keeps its sign, and so cancels.
    near = np.abs(np.arange(len(bins)) - peak) <= (1.5 if lifetime else 6) * (peak - foot) + 1
    if not lifetime and step * np.count_nonzero(counts > (counts.max() + counts.min()) / 2) > max(
        1, 2 * step
    ):
        raise InputError(
            f"{name} lasts over 1 ns, which is no instrument response. Check reference_lifetime."
        )
    response = np.zeros(count)
    response[bins % count] = near * (pulse - (np.median(pulse[~near]) if (~near).any() else 0))
    return np.asarray(response / response.sum())
