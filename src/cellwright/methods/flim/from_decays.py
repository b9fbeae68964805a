"""Lifetimes from decays, with the timing that the file, the settings and a reference give."""

from dataclasses import replace

import numpy as np

from cellwright.algorithms.decays import Fit, Instrument
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.photons import as_counts, pooled_decays
from cellwright.arrays import Array, FloatArray
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.units import Duration, Frequency
from cellwright.errors import InputError
from cellwright.methods.flim import timing
from cellwright.methods.flim.arrivals import mean_delays
from cellwright.methods.flim.field import Field

_MOST_GAIN = 1.2
_MOST_STRAY = 0.05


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
    decays, period, response, gain = context.step(counts_of, image), 1e3 / rate, None, 1.0
    if reference and known:
        if abs(_step(reference, bin_width) / step - 1) > 0.002:
            raise InputError(
                f"The reference {reference.name} has other bins than {image.name}. "
                "Record both with the same settings."
            )
        own = pooled_decays(counts_of(reference))[0].clip(0)
        response = timing.response_from(
            own, known.nanoseconds, step, round(period / step), reference.name
        )
        if known.nanoseconds:
            gain = _gain(own, *timing.calibrate(own, step, period, response, reference.name), known)
    pooled = pooled_decays(decays)[0].clip(0)
    instrument, fit = timing.calibrate(pooled, step, period, response, image.name)
    if (dyed := _dyed(decays, pooled, fit)) is not None:
        pooled = pooled_decays(decays, dyed, count=1)[1].clip(0)
        instrument, fit = timing.calibrate(pooled, step, period, response, image.name)
    field = mean_delays(decays, pooled, instrument, fit, gain, context.threads, dyed)
    doubts = _doubts(field, pooled, fit, dyed, image.name)
    return replace(field, frequency=rate, remarks=remarks + doubts)


def _dyed(decays: Array, pooled: FloatArray, fit: Fit) -> Array | None:
    """Return where there is more than stray light, if the rest would weigh on a pooled fit."""
    stray = fit.background * len(decays)
    if stray < _MOST_STRAY * pooled.sum():
        return None
    light = gaussian(decays.sum(axis=0, dtype=np.float32), 2)
    dyed = light > 2 * stray / light.size + 1
    return dyed if dyed.any() and light[~dyed].sum() > _MOST_STRAY * pooled.sum() else None


def counts_of(image: Image) -> Array:
    """Return an image's decays. What is no number is 0; noise below 0 stays, to cancel."""
    decays = image.pixels
    if decays.dtype.kind != "u":
        decays = np.nan_to_num(decays, nan=0, posinf=0, neginf=0)
    if not decays.max() > 0:
        raise InputError(f"{image.name} has no photons. Check detector and frame.")
    return as_counts(decays)


def _step(image: Image, bin_width: Duration | None) -> float:
    if image.signal and image.signal.step:
        return image.signal.step
    if bin_width and not image.signal:
        return bin_width.nanoseconds
    raise InputError(f"{image.name} holds no decays. For a plain stack, set bin_width and axes.")


def _rate(image: Image, given: Frequency | None) -> tuple[float, tuple[str, ...]]:
    stated = image.signal.frequency if image.signal and not image.signal.guessed else None
    if given and stated and abs(given.megahertz / stated - 1) > 0.005:
        return given.megahertz, (f"frequency={given} overrides the file's {stated:.4g} MHz.",)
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
    found = float(mean_delays(decay[:, None, None], decay, instrument, fit, 1, 1).lifetime[0, 0])
    if not 1 / _MOST_GAIN < known.nanoseconds / found < _MOST_GAIN:
        raise InputError(
            f"The reference decays in {found:.2f} ns, and reference_lifetime says {known}. "
            "Check both, and frequency."
        )
    return known.nanoseconds / found


def _doubts(
    field: Field, pooled: FloatArray, fit: Fit, dyed: Array | None, name: str
) -> tuple[str, ...]:
    """Check the pixels against the fit to all their photons, which rests on other assumptions."""
    assert field.instrument
    fitted = float(np.average(fit.lifetimes, weights=fit.photons))
    light = field.light if dyed is None else field.light * dyed
    if not 0.3 < np.average(field.lifetime, weights=light) / field.gain / fitted < 2:
        raise InputError(
            f"The decays of {name} give no one answer: the pulse may be cut off, or the lifetime "
            "too long for the window. Check frequency and bin_width."
        )
    doubts = {
        "The lifetime spans under three bins, so it is only approximate.": fitted
        < 3 * field.instrument.step,
        "The decays fit the model poorly. Check frequency and the reference.": (
            timing.misfit(pooled[field.instrument.bins], field.instrument, fit) > 0.05
        ),
    }
    return tuple(doubt for doubt, applies in doubts.items() if applies)
