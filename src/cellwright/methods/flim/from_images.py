"""Lifetimes from phasors, and from ready-made maps."""

import numpy as np

from cellwright.arrays import Array
from cellwright.core.image import Image
from cellwright.core.units import Duration, Frequency
from cellwright.errors import InputError
from cellwright.methods.flim.field import Field, nearby

_OUTLYING = 100
_USUAL = (0.1, 15.0)  # The lifetimes, in ns, of nearly all that is imaged.


def read_phasors(
    image: Image, *, frequency: Frequency | None, reference: Image | None, known: Duration | None
) -> Field:
    """Return the phase lifetime S / (ωG), after calibrating against a reference if one is given."""
    assert image.signal
    if not (rate := frequency.megahertz if frequency else image.signal.frequency):
        raise InputError(
            f"{image.name} holds phasors and does not state their frequency. "
            "Set frequency, such as 80MHz."
        )
    omega, (light, phasor) = 2e-3 * np.pi * rate * image.signal.harmonic, _phasors_of(image)
    if reference and known:
        weights, measured = _phasors_of(reference)
        phasor /= np.average(measured, weights=weights) * (1 - 1j * omega * known.nanoseconds)
    mean = np.average(phasor, weights=light)
    if mean.real <= 0 or mean.imag <= 0 or abs(mean - 0.5) > 0.58:
        raise InputError(
            f"The phasors of {image.name} lie around ({mean.real:.2f}, {mean.imag:.2f}), "
            "outside the universal semicircle, so they are not calibrated. "
            "Set reference and reference_lifetime."
        )
    real, imaginary = (nearby(light * part, light) for part in (phasor.real, phasor.imag))
    real = real.clip(0.2 * mean.real)
    # The tangent at the neighbours' phasor: a noisy pixel's own G may be near 0.
    lifetime = (imaginary + phasor.imag - imaginary * phasor.real / real) / (omega * real)
    lifetime = (lifetime * (light > 0)).astype(np.float32)
    return Field(lifetime, light, "phase", "intensity", phasor, rate * image.signal.harmonic)


def read_map(
    image: Image, *, lifetimes: str | None, photons: str | None, unit: Duration | None
) -> Field:
    """Take a channel for lifetimes. Zero, negative and missing values are no lifetime."""
    fitted = image.signal is not None and image.signal.kind == "fit"
    if fitted:
        lifetimes, photons, unit = "0", "1" if image.channel_count > 1 else None, Duration(1)
    if lifetimes is None and image.channel_count > 1:
        raise InputError(
            f"{image.name} has {image.channel_count} channels. For a map, set lifetime_channel and "
            "photons_channel; for a decay, set bin_width."
        )
    counted = photons is not None and photons.lower() != "none"
    channels = [image.channel_index(name or "0") for name in (lifetimes, photons)[: 1 + counted]]
    if len(set(channels)) < len(channels):
        raise InputError("lifetime_channel and photons_channel are the same. Choose two.")
    values, *counts = image.pixels[channels].astype(np.float32)
    light = counts[0] if counted else np.ones_like(values)
    valid = np.isfinite(values) & np.isfinite(light) & (values > 0) & (light > 0)
    if not valid.any():
        raise InputError(
            f"{image.name} has no pixel with a lifetime{' and photons' * counted} above 0."
        )
    scale, remarks = _unit_of(values[valid], unit, image.name)
    absurd = valid & (values > _OUTLYING * np.median(values[valid][::7]))
    if absurd.any():  # Failed fits and codes for "no value" would ruin a class's mean.
        valid &= ~absurd
        remarks += (
            f"{absurd.sum():,} pixels, over {_OUTLYING} times the typical lifetime, are left out.",
        )
    lifetime, light = (np.where(valid, x, 0) for x in (values * np.float32(scale), light))
    kind = "amplitude-weighted" if fitted else "as given"
    light_is = "nothing" if not counted else "intensity" if (light % 1).any() else "photons"
    return Field(lifetime, light, kind, light_is, remarks=remarks)


def _phasors_of(image: Image) -> tuple[Array, Array]:
    if not image.signal or image.signal.kind != "phasor":
        raise InputError(f"The reference {image.name} holds no phasors, as the image does.")
    valid = (
        np.isfinite(image.pixels).all(axis=0) & (image.pixels[0] > 0) & image.pixels[1:].any(axis=0)
    )
    if not valid.any():
        raise InputError(f"{image.name} has no photons. Check detector and frame.")
    light, real, imaginary = np.where(valid, image.pixels, 0)
    return light, real + np.complex64(1j) * imaginary


def _unit_of(values: Array, unit: Duration | None, name: str) -> tuple[float, tuple[str, ...]]:
    typical = float(np.median(values[:: len(values) // 50_000 + 1]))
    if unit:
        lifetime = typical * unit.nanoseconds
        odd = (
            f"With lifetime_unit={unit}, the typical lifetime is {lifetime:.3g} ns. Is that right?"
        )
        return unit.nanoseconds, () if _USUAL[0] / 2 < lifetime < 2 * _USUAL[1] else (odd,)
    if _USUAL[0] < typical < _USUAL[1] and (values % 1).any():
        return 1.0, ("The map does not state its unit, and is taken to be in ns.",)
    raise InputError(
        f"{name} is taken for a map of lifetimes, and its typical value is {typical:.4g}. "
        "Set lifetime_unit to what 1 means: ns, ps, or for a Leica export often 0.01ns."
    )
