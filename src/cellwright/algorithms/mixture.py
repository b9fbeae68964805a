"""Gaussian mixtures of colours, fitted by expectation maximisation."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import Array, FloatArray

MOST_SAMPLES = 5000
SAMPLES_PER_COMPONENT = 25
_ROUNDS = 30
_TOLERANCE = 5e-3  # The gain in mean log likelihood below which a further round is pointless.
_NEGLIGIBLE = -16.0  # A component this far below the best, in log density, adds nothing.


@dataclass(frozen=True, eq=False)
class Mixture:
    """K Gaussians in three dimensions: weights (K,), means (K, 3) and covariances (K, 3, 3)."""

    weights: FloatArray
    means: FloatArray
    covariances: FloatArray

    def log_density(self, colours: Array, /) -> FloatArray:
        """Return the logarithm of the mixture's density at each of (N, 3) colours."""
        return _normalise(self._log_joint(_terms(colours)))

    def _log_joint(self, terms: FloatArray) -> FloatArray:
        """Return log(weight x density), (N, K). It is linear in the colours' quadratic terms."""
        precisions = np.linalg.inv(self.covariances)
        linear = np.einsum("kij,kj->ki", precisions, self.means)
        spread = np.linalg.slogdet(2 * np.pi * self.covariances)[1]
        constant = np.log(self.weights) - 0.5 * (spread + (linear * self.means).sum(axis=1))
        quadratic = precisions[:, _ROWS, _COLUMNS] * np.where(_ROWS == _COLUMNS, -0.5, -1)
        joint: FloatArray = terms @ np.column_stack([constant, linear, quadratic]).T
        return joint


_ROWS, _COLUMNS = np.triu_indices(3)


def fit_mixture(
    colours: Array, /, *, components: int = 10, floor: float = 1.0, seed: int = 0
) -> Mixture:
    """Fit a mixture with full covariances.

    Parameters
    ----------
    colours : (N, 3) array
        At most `MOST_SAMPLES` of them are used.
    components : int
        Fewer are fitted to few or identical colours.
    floor : float
        Added to each variance, so that a flat stroke still has a spread.
    """
    rng = np.random.default_rng(seed)
    if len(colours) > MOST_SAMPLES:
        colours = colours[rng.choice(len(colours), MOST_SAMPLES, replace=False)]
    terms = _terms(colours)
    count = int(np.clip(len(colours) // SAMPLES_PER_COMPONENT, 1, components))
    shares, likelihood = _split(terms[:, 1:4], count), -np.inf
    for _ in range(_ROUNDS):
        mixture = _maximise(shares.T @ terms, floor)
        shares = mixture._log_joint(terms)
        previous, likelihood = likelihood, float(_normalise(shares).mean())
        if likelihood - previous < _TOLERANCE:
            break
    return mixture


def _split(colours: FloatArray, count: int) -> FloatArray:
    """Return starting shares (N, K), by halving the widest group along its main axis.

    Unlike a random start, this changes little when a few colours are added.
    """
    groups = [np.arange(len(colours))]
    scatters = [_main_axis(colours)]
    while len(groups) < count:
        widest = int(np.argmax([scatter for scatter, _ in scatters]))
        members, above = groups[widest], scatters[widest][1] > 0
        if above.all() or not above.any():
            break
        groups[widest : widest + 1] = halves = members[above], members[~above]
        scatters[widest : widest + 1] = [_main_axis(colours[half]) for half in halves]
    shares = np.zeros((len(colours), len(groups)))
    for group, members in enumerate(groups):
        shares[members, group] = 1
    return shares


def _main_axis(colours: FloatArray) -> tuple[float, FloatArray]:
    """Return the scatter along the colours' main axis, and each one's place on it."""
    centred = colours - colours.mean(axis=0)
    scatters, axes = np.linalg.eigh(centred.T @ centred)
    return scatters[-1], centred @ axes[:, -1]


def _maximise(moments: FloatArray, floor: float) -> Mixture:
    """Return the mixture with these weighted sums (K, 10) of quadratic terms."""
    moments = moments[moments[:, 0] > 1e-6]
    mass, averages = moments[:, 0], moments / moments[:, :1]
    means, products = averages[:, 1:4], np.empty((len(mass), 3, 3))
    products[:, _ROWS, _COLUMNS] = products[:, _COLUMNS, _ROWS] = averages[:, 4:]
    covariances = products - means[:, :, None] * means[:, None] + floor * np.eye(3)
    return Mixture(mass / mass.sum(), means, covariances)


def _terms(colours: Array) -> FloatArray:
    """Return 1, the three channels and their six products, as (N, 10)."""
    channels = colours.T.astype(np.float64, order="C")
    products = channels[_ROWS] * channels[_COLUMNS]
    return np.vstack([np.ones(len(colours)), channels, products]).T


@kernel
def _normalise(joint: FloatArray) -> FloatArray:
    """Turn rows of log densities into shares that sum to 1, in place; return their log sums."""
    totals = np.empty(len(joint))
    for i in range(len(joint)):
        best, total = joint[i, 0], 0.0
        for k in range(1, joint.shape[1]):
            best = max(best, joint[i, k])
        for k in range(joint.shape[1]):
            gap = np.float32(joint[i, k] - best)
            joint[i, k] = np.exp(gap) if gap > _NEGLIGIBLE else 0.0
            total += joint[i, k]
        for k in range(joint.shape[1]):
            joint[i, k] /= total
        totals[i] = best + np.log(np.float32(total))
    return totals
