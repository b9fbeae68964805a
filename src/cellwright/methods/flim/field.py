"""A lifetime at each pixel, whatever kind of file it came from."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.decays import Instrument
from cellwright.algorithms.filters import gaussian
from cellwright.arrays import Array, FloatArray

NEIGHBOURHOOD = 2.0


@dataclass(frozen=True, eq=False)
class Field:
    """Lifetimes in ns, and the light that each rests on. That is 0 where there is no lifetime.

    A dim pixel's value may be far off, even negative, but means weighted by `light` are right.

    Attributes
    ----------
    kind : str
        What the lifetime means: ``mean delay``, ``phase``, ``amplitude-weighted`` or ``as given``.
    light_is : str
        ``photons``, ``intensity``, or ``nothing`` where all pixels count alike.
    phasor : complex array, optional
        G + iS.
    gain : float
        What a reference has multiplied lifetimes by.
    """

    lifetime: FloatArray
    light: FloatArray
    kind: str
    light_is: str
    phasor: Array | None = None
    frequency: float | None = None
    instrument: Instrument | None = None
    gain: float = 1.0
    remarks: tuple[str, ...] = ()


def nearby(sums: FloatArray, light: FloatArray, prior: float = 0.0) -> FloatArray:
    """Divide the neighbourhood's sum by its light, plus `prior` light at the image's own mean."""
    mean = np.float32(sums.sum(dtype=float) / light.sum(dtype=float))
    weight = np.float32(prior + 1e-6 * light.mean())
    return (gaussian(sums, NEIGHBOURHOOD) + weight * mean) / (
        gaussian(light, NEIGHBOURHOOD) + weight
    )
