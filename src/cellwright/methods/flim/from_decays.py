"""Lifetimes from decays: the single exponential that has each pixel's mean arrival time."""

from dataclasses import replace

import numpy as np

from cellwright.algorithms.decays import Fit, Instrument
from cellwright.algorithms.photons import pooled_decays, weighted_sums
from cellwright.arrays import Array, FloatArray
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.units import Duration, Frequency
from cellwright.errors import InputError
from cellwright.methods.flim import timing
from cellwright.methods.flim.field import Field, nearby

_TABLE = np.geomspace(0.02, 40, 300)
_STEPS = 1024
_LEAST_WINDOW = 8.0
_MOST_GAIN = 1.2


def read_decays(
    image: Image,
    context: Context,
    *,
    bin_width: Duration | None,
    frequency: Frequency | None,
    reference: Image | None,
    known: Duration | None,
) -> Field:
    """Find the instrument from all photons, or from a reference; then each pixel's lifetime."""
    step, (rate, remarks) = _step(image, bin_width), _rate(image, frequency)
    decays, period, response, gain = counts_of(image), 1e3 / rate, None, 1.0
    if reference and known:
        if abs(_step(reference, bin_width) / step - 1) > 0.002:
            raise InputError(
                f"The reference {reference.name} has other bins than {image.name}. "
                "Record both with the same settings."
            )
        own = pooled_decays(counts_of(reference))[0]
        response = timing.response_from(
            own, known.nanoseconds, step, round(period / step), reference.name
        )
        if known.nanoseconds:
            gain = _gain(own, *timing.calibrate(own, step, period, response, reference.name), known)
    pooled = pooled_decays(decays)[0]
    instrument, fit = timing.calibrate(pooled, step, period, response, image.name)
    field = _lifetimes(decays, pooled, instrument, fit, gain, context.threads)
    return replace(field, frequency=rate, remarks=remarks)


def counts_of(image: Image) -> Array:
    """Return an image's decays. What is no count, being negative or no number, is 0."""
    decays = image.pixels
    if decays.dtype.kind != "u":
        decays = np.nan_to_num(decays, nan=0, posinf=0, neginf=0).clip(0)
    if not decays.any():
        raise InputError(f"{image.name} has no photons. Check detector and frame.")
    return decays


def _step(image: Image, bin_width: Duration | None) -> float:
    if image.signal and image.signal.step:
        return image.signal.step
    if bin_width and not image.signal:
        return bin_width.nanoseconds
    raise InputError(f"{image.name} holds no decays. For a plain stack, set bin_width and axes.")


def _rate(image: Image, given: Frequency | None) -> tuple[float, tuple[str, ...]]:
    if given:
        return given.megahertz, ()
    if not image.signal or not image.signal.frequency:
        raise InputError(
            f"{image.name} does not say how often the laser pulses. Set frequency, such as 80MHz."
        )
    doubt = (
        f"The file states only its recording window, so the laser is taken to pulse at "
        f"{image.signal.frequency:g} MHz. If it does not, set frequency."
    )
    return image.signal.frequency, (doubt,) * image.signal.guessed


def _gain(decay: FloatArray, instrument: Instrument, fit: Fit, known: Duration) -> float:
    """Return the factor with which the reference itself comes out right."""
    found = float(_lifetimes(decay[:, None, None], decay, instrument, fit, 1, 1).lifetime[0, 0])
    if not 1 / _MOST_GAIN < known.nanoseconds / found < _MOST_GAIN:
        raise InputError(
            f"The reference decays in {found:.2f} ns, and reference_lifetime says {known}. "
            "Check both, and frequency."
        )
    return known.nanoseconds / found


def _lifetimes(
    decays: Array, pooled: FloatArray, instrument: Instrument, fit: Fit, gain: float, threads: int
) -> Field:
    """Compare sums over each pixel's bins with the same sums over modelled decays."""
    bins, count = instrument.bins, len(instrument.response)
    folded = replace(instrument, bins=bins % count)
    start = max(timing.rise(pooled[bins])[0] - round(0.15 / instrument.step), 0)
    delays, turn = (bins - bins[start]) % count * instrument.step, np.exp(2j * np.pi * bins / count)
    # Long after the light has faded, each stray count would pull hard on the mean.
    late = (np.arange(len(bins)) >= start) & (delays < max(_LEAST_WINDOW, 7 * fit.lifetimes[-1]))
    weights = np.zeros((5, len(decays)))
    weights[:, bins] = probes = np.array([late, late * delays, ~late, turn.real, turn.imag])
    photons, *sums = weighted_sums(decays, weights, threads=threads)
    # What each lifetime, and a flat background, gives for each photon after the start.
    modelled, flat = folded.curves(_TABLE) @ probes.T, probes.sum(axis=1)[1:] / late.sum()
    seen, modelled = modelled[:, 0], modelled[:, 1:] / modelled[:, :1]
    means = np.maximum.accumulate(modelled[:, 0]) + 1e-9 * np.arange(len(_TABLE))
    even = np.linspace(means[0], means[-1], _STEPS)
    columns = (_TABLE, np.gradient(_TABLE, means), seen, *modelled.T[1:])
    table = np.array([np.interp(even, means, column) for column in columns], np.float32)

    def place(mean: FloatArray) -> Array:
        return np.asarray(((mean - even[0]) / (even[1] - even[0]) + 0.5).clip(0, _STEPS - 1), int)

    arrival = nearby(sums[0], photons, prior=0.5)
    overall = np.float32(fit.background * late.sum() / photons.sum(dtype=float))
    background: Array = np.full_like(arrival, overall)
    if (
        ~late
    ).sum() >= 3:  # In the other bins lie a flat background and the tail of the pulse before.
        for _ in range(3):
            tail = table[3].take(place((arrival - background * flat[0]) / (1 - background)))
            excess = nearby(sums[1] - tail * photons, photons, prior=100)
            background = (excess / (flat[1] - tail).clip(0.3 * flat[1])).clip(-0.05, 0.6)
        # A mixture has a longer tail than its one lifetime, which the fit does not mistake for it.
        background = background + (overall - np.average(background, weights=photons))
    dye = 1 - background
    at = place((arrival - background * flat[0]) / dye)
    local, slope, share, _, real, imaginary = table[:, at]
    # Inverting each pixel would bias dim ones upwards, so the table is a tangent at the neighbours.
    own = [
        (total / photons.clip(1e-9) - background * f) / dye
        for total, f in zip(sums, flat, strict=True)
    ]
    lifetime = gain * (local + slope * (own[0] - even[at]))
    # A window may miss part of the period. There the modelled decay stands in for the real one.
    response = instrument.response @ np.exp(2j * np.pi * np.arange(count) / count)
    departure = share * (own[2] - real + 1j * (own[3] - imaginary)) / response
    phasor = 1 / (1 - 2j * np.pi * gain * local / (count * instrument.step)) + departure
    light = (photons + sums[1]) * (photons > 0)
    return Field(
        (lifetime * (light > 0)).astype(np.float32),
        light,
        "mean delay",
        "photons",
        phasor.astype(np.complex64),
        instrument=instrument,
        gain=gain,
    )
