"""Two-class classifiers that are plain arrays once fitted: GentleBoost and the SVM."""

from dataclasses import dataclass

import numpy as np

from cellwright.arrays import BoolArray, FloatArray


@dataclass(frozen=True, eq=False)
class Stumps:
    """A sum of steps. A row is a feature's index, a threshold, and the values below and above."""

    rows: FloatArray

    def decide(self, features: FloatArray) -> FloatArray:
        """Return a score for each row of features: above 0 for the positive class."""
        index, threshold, below, above = self.rows.T
        return np.asarray(np.where(features[:, index.astype(int)] > threshold, above, below).sum(1))


def gentle_boost(features: FloatArray, positive: BoolArray, /, *, rounds: int = 100) -> Stumps:
    """Fit GentleBoost (Friedman, Hastie and Tibshirani, 2000) with least-squares stumps."""
    signs, weights, rows = 2.0 * positive - 1, np.full(len(positive), 1 / len(positive)), []
    order = np.argsort(features, axis=0, kind="stable")
    ordered = np.take_along_axis(features, order, 0)
    following = np.vstack([ordered[1:], ordered[-1:] + 2])
    for _ in range(rounds):
        mass, moment = weights[order].cumsum(axis=0), (weights * signs)[order].cumsum(axis=0)
        below = moment / mass.clip(1e-12)
        above = (moment[-1] - moment) / (mass[-1] - mass).clip(1e-12)
        explained = np.where(
            following > ordered, below * moment + above * (moment[-1] - moment), -1
        )
        best = np.unravel_index(explained.argmax(), explained.shape)
        rows.append([best[1], (ordered + following)[best] / 2, below[best], above[best]])
        weights *= np.exp(-signs * Stumps(np.array(rows[-1:])).decide(features))
        weights /= weights.sum()
    return Stumps(np.array(rows))


@dataclass(frozen=True, eq=False)
class Machine:
    """A support vector machine on standardised features.

    Attributes
    ----------
    standard : (2, M) array
        Each feature's mean and spread.
    form : (2,) array
        The degree of the kernel (1 + x·y)^degree, or 0 for exp(−|x − y|² / M); and the intercept.
    """

    standard: FloatArray
    vectors: FloatArray
    weights: FloatArray
    form: FloatArray

    def decide(self, features: FloatArray) -> FloatArray:
        """Return a score for each row of features: above 0 for the positive class."""
        points, (degree, intercept) = (features - self.standard[0]) / self.standard[1], self.form
        return np.asarray(_kernel(points, self.vectors, int(degree)) @ self.weights + intercept)


def support_vector_machine(features: FloatArray, positive: BoolArray, /, *, degree: int) -> Machine:
    """Fit an SVM with C = 1 and a polynomial kernel or, for degree 0, a radial one."""
    from sklearn.svm import SVC  # noqa: PLC0415  It takes a second to load.

    standard = np.array([features.mean(axis=0), features.std(axis=0).clip(1e-9)])
    points = (features - standard[0]) / standard[1]
    shape = {"kernel": "poly", "degree": degree, "gamma": 1, "coef0": 1} if degree else {}
    fitted = SVC(**{"gamma": "auto", **shape}).fit(points, positive)
    form = np.array([degree, fitted.intercept_[0]])
    return Machine(standard, fitted.support_vectors_, fitted.dual_coef_[0], form)


def _kernel(points: FloatArray, vectors: FloatArray, degree: int) -> FloatArray:
    products = points @ vectors.T
    if degree:
        return np.asarray((1 + products) ** degree)
    squares = (points**2).sum(axis=1, keepdims=True) + (vectors**2).sum(axis=1) - 2 * products
    return np.asarray(np.exp(-squares / points.shape[1]))
