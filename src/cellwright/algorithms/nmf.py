"""Non-negative matrix factorisation of optical densities: the graph cut's rival."""

import warnings

import numpy as np

from cellwright.algorithms.dyes import Dyes
from cellwright.arrays import FloatArray, IntArray


def stain_coefficients(density: FloatArray, counts: IntArray, dyes: Dyes, /) -> FloatArray:
    """Return the stain in each colour, in units of the typical stain, by NMF of rank 2.

    Parameters
    ----------
    density : (N, 3) array
        The optical densities of an image's distinct colours.
    counts : (N,) array
        How many pixels have each. Weighting by them equals factorising every pixel.
    dyes : Dyes
        Where the descent starts.
    """
    from sklearn.decomposition import NMF  # noqa: PLC0415  Slow to import, and seldom needed.
    from sklearn.exceptions import ConvergenceWarning  # noqa: PLC0415

    weights = np.sqrt(counts)[:, None]
    data, start = density.clip(0) * weights, dyes.directions.clip(0)
    if not data.any():
        return np.zeros(len(density))
    nmf = NMF(2, init="custom", max_iter=200)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        amounts = nmf.fit_transform(data, W=(data @ np.linalg.pinv(start)).clip(1e-6), H=start)
    scale = np.linalg.norm(nmf.components_[0]) / np.linalg.norm(dyes.stain)
    coefficients: FloatArray = amounts[:, 0] / weights[:, 0] * scale
    return coefficients
