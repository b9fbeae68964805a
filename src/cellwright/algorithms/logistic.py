"""Logistic regression that starts from what is already known."""

import numpy as np

from cellwright.arrays import BoolArray, FloatArray


def sigmoid(logits: FloatArray, /) -> FloatArray:
    """Turn log odds into probabilities."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def fit_logistic(
    features: FloatArray,
    positive: BoolArray,
    /,
    *,
    mean: FloatArray,
    precision: FloatArray,
    slips: float = 0.0,
    counts: FloatArray | float = 1.0,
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
    slips : float
        The share of labels that are wrong. A label that the rest, with the prior, speak clearly
        against is then taken for one of those, and counts for little.
    counts : (N,) array
        How much each example counts.
    """
    signs, weights = 2.0 * positive - 1, np.asarray(mean, float)

    def loss(w: FloatArray) -> float:
        likelihood = slips + (1 - 2 * slips) * sigmoid(signs * (features @ w))
        surprise = -(counts * np.log(likelihood + 1e-300)).sum()
        return float((w - mean) @ precision @ (w - mean) / 2 + surprise)

    current = loss(weights)
    for _ in range(50):
        fit = sigmoid(signs * (features @ weights))
        credit = counts * ((1 - 2 * slips) * fit / (slips + (1 - 2 * slips) * fit) if slips else 1)
        slope = precision @ (weights - mean) - features.T @ (credit * signs * (1 - fit))
        step = np.linalg.solve(
            features.T * (credit * fit * (1 - fit)) @ features + precision, slope
        )
        while (lower := loss(weights - step)) > current and np.abs(step).max() > 1e-9:
            step /= 2
        weights, gain, current = weights - step, current - lower, lower
        if gain < 1e-5 * (1 + current):
            break
    return weights
