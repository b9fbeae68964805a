"""The lifetime of classes, cells and regions, each with its uncertainty."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cellwright.algorithms.decays import Fit, Instrument, fit_decay
from cellwright.algorithms.interfaces import group
from cellwright.algorithms.labels import moments_of, rank_labels
from cellwright.algorithms.overlap import overlaps
from cellwright.algorithms.photons import pooled_decays
from cellwright.arrays import FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.result import coordinates
from cellwright.core.units import Duration
from cellwright.errors import InputError
from cellwright.methods.flim.evidence import Evidence
from cellwright.methods.flim.field import Field
from cellwright.methods.flim.from_decays import counts_of

_BLOCK = 4  # Pixels further apart than this are taken to have independent noise.
_LEAST_PHOTONS = {1: 100, 2: 1000}  # For a fit of so many components.
_MOST_FITS = 3000
_FITTED = ("tau1_ns", "tau2_ns", "a1", "amplitude_weighted_ns", "intensity_weighted_ns", "fit_chi2")


def measure(
    labels: IntArray,
    image: Image,
    field: Field,
    evidence: Evidence,
    context: Context,
    *,
    fitted: bool,
    components: int | None,
    donor: Duration | None,
) -> pd.DataFrame:
    """Return a row for each label, from the photons of its pixels that belong to the specimen."""
    known = np.union1d(
        np.flatnonzero(np.bincount(labels.ravel()))
        if labels.max() < 1 << 20
        else overlaps(labels, labels)[0],
        0,
    )
    ranks, count = rank_labels(labels, known), len(known) - 1
    lit = np.flatnonzero((evidence.light > 0) & (ranks > 0))
    rows, light = ranks.take(lit).astype(np.intp) - 1, evidence.light.take(lit).astype(float)
    total = np.bincount(rows, light, count).astype(float)

    def mean(values: FloatArray) -> FloatArray:
        return np.bincount(rows, light * values.take(lit), count) / np.where(total, total, np.nan)

    moments, lifetime = moments_of(ranks, count=count), mean(field.lifetime)
    residuals = light * (field.lifetime.take(lit) - lifetime[rows])
    margin = _margin(rows, lit, labels.shape, residuals, total, lifetime, evidence.dispersion)
    columns = {
        "label": known[1:],
        **coordinates(moments.centroids),
        "excluded": np.where(total > 0, "", "no photons"),
        "lifetime_ns": lifetime,
        "lifetime_low_ns": lifetime - margin,
        "lifetime_high_ns": lifetime + margin,
        "lifetime_kind": field.kind,
        **({} if field.light_is == "nothing" else {field.light_is: total}),
        f"area_{image.unit}2": moments.sizes * np.prod(image.spacing),
    }
    if field.phasor is not None:
        columns |= {"phasor_g": mean(field.phasor.real), "phasor_s": mean(field.phasor.imag)}
    if field.instrument and fitted:
        decays = pooled_decays(
            context.step(counts_of, image), ranks * (evidence.light > 0), count=count
        )[1:]
        columns |= dict(zip(_FITTED, _fit_each(decays, field, components, context).T, strict=True))
    table = pd.DataFrame(columns)
    return (
        table
        if donor is None or not fitted
        else table.assign(fret_efficiency=_fret(table, field, donor))
    )


def _margin(
    rows: IntArray,
    pixels: IntArray,
    shape: tuple[int, ...],
    residuals: FloatArray,
    total: FloatArray,
    lifetime: FloatArray,
    dispersion: float,
) -> FloatArray:
    """Return half a 95% interval: the scatter among blocks, and at least the photons' noise."""
    y, x = np.divmod(pixels, shape[1])
    keys, blocks = group(rows << 32 | y // _BLOCK * shape[1] + x // _BLOCK)
    count = np.bincount(keys >> 32, minlength=len(total)).clip(2)
    squares = np.bincount(keys >> 32, np.bincount(blocks, residuals) ** 2, len(total))
    light = total.clip(1e-20)
    scatter = stdtrit(count - 1, 0.975) * np.sqrt(squares * count / (count - 1)) / light
    return np.asarray(np.maximum(scatter, 1.96 * lifetime * np.sqrt(dispersion / light)))


def _fit_each(
    decays: FloatArray, field: Field, components: int | None, context: Context
) -> FloatArray:
    assert field.instrument
    bins, results = field.instrument.bins, np.full((len(decays), len(_FITTED)), np.nan)
    if len(decays) > _MOST_FITS:
        return results
    for row, counts in enumerate(decays[:, bins].clip(0).astype(float)):
        context.report("fit the decays", row / len(decays))
        if counts.sum() >= _LEAST_PHOTONS[components or 1]:
            few = counts.sum() < _LEAST_PHOTONS[2]
            fit = _fit(counts.tobytes(), field.instrument, components or (1 if few else None))
            if fit.photons.any():
                taus, shares = field.gain * fit.lifetimes, fit.photons / fit.photons.sum()
                means = fit.amplitudes @ taus, shares @ taus
                chi2 = fit.deviance / (len(bins) - 2 * len(taus) - 2)
                results[row] = *np.append(taus, np.nan)[:2], fit.amplitudes[0], *means, chi2
    return results


@lru_cache(_MOST_FITS)
def _fit(counts: bytes, instrument: Instrument, components: int | None) -> Fit:
    """Remember fits: a region that is drawn leaves the photons of most cells as they were."""
    wrapped = replace(instrument, bins=instrument.bins % len(instrument.response))
    return fit_decay(np.frombuffer(counts).copy(), wrapped, components)


def _fret(table: pd.DataFrame, field: Field, donor: Duration) -> "pd.Series[float]":
    if not field.instrument and field.kind != "amplitude-weighted":
        raise InputError(
            "FRET efficiency needs an amplitude-weighted lifetime, from decays or from SPCImage's "
            f"fit, and this image's lifetimes are {field.kind}. Leave donor_lifetime out."
        )
    return (
        1
        - table["amplitude_weighted_ns" if field.instrument else "lifetime_ns"] / donor.nanoseconds
    )
