"""Logistic regression that starts from what is already known."""

import numpy as np

from cellwright.arrays import BoolArray, FloatArray


def sigmoid(logits: FloatArray, /) -> FloatArray:
    """Turn log odds into probabilities."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def fit_logistic(
    features: FloatArray, positive: BoolArray, /, *, mean: FloatArray, precision: FloatArray
) -> FloatArray:
    """Return the most probable weights under a Gaussian prior, by damped Newton steps.

    scikit-learn's prior is always round and centred on zero, and it takes a second to import.

    Parameters
    ----------
    features : (N, M) array
        Include a column of ones for an intercept.
    mean : (M,) array
    precision : (M, M) array
        The inverse of the prior's covariance.
    """
    signs, weights = 2.0 * positive - 1, np.asarray(mean, float)

    def loss(w: FloatArray) -> float:
        margins = signs * (features @ w)
        misfit = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
        return float(misfit.sum() + (w - mean) @ precision @ (w - mean) / 2)

    current = loss(weights)
    for _ in range(50):
        chance = sigmoid(features @ weights)
        slope = features.T @ (chance - positive) + precision @ (weights - mean)
        step = np.linalg.solve(features.T * (chance * (1 - chance)) @ features + precision, slope)
        while (lower := loss(weights - step)) > current and np.abs(step).max() > 1e-9:
            step /= 2
        weights, gain, current = weights - step, current - lower, lower
        if gain < 1e-5 * (1 + current):
            break
    return weights
