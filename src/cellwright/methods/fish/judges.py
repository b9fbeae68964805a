"""From the traits of a nucleus to its quality, as the clicks teach it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cellwright.algorithms import stacking
from cellwright.algorithms.logistic import fit_logistic, sigmoid
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.methods.fish.marks import BAD, GOOD, MEDIUM
from cellwright.methods.weights import shipped

_FOLDS = 5  # Each is the paper's validation set: a fifth of the clicks.
_LEAST_TO_CHECK = 3  # Clicks of each kind.
_TRUST = 4.0  # The precision of the shipped weights, on standardised traits.


@dataclass(frozen=True, eq=False)
class Opinion:
    """For each nucleus: the odds of bad, medium and good (N, 3), and what a click would teach."""

    chances: FloatArray
    interest: FloatArray


@dataclass(frozen=True, eq=False)
class Judge:
    """A fitted classifier.

    Attributes
    ----------
    accuracy : float
        The share of held-out clicks that it puts on the right side of good; NaN with too few.
    """

    opinion: Callable[[FloatArray], Opinion]
    accuracy: float = np.nan
    combiner: str = ""


def can_teach(grades: IntArray) -> bool:
    """Say whether there is something to tell apart."""
    return bool(0 < np.count_nonzero(grades == GOOD) < len(grades))


def fit_judge(traits: FloatArray, grades: IntArray) -> Judge:
    """Move the shipped logistic model as far as the clicks demand."""
    if not can_teach(grades):
        return Judge(_logistic(traits[:0], grades[:0]))
    folds = _folds(grades)
    verdicts = [_logistic(traits[~f], grades[~f])(traits[f]).chances for f in folds]
    return Judge(_logistic(traits, grades), _accuracy(verdicts, grades, folds))


def fit_stacked_judge(traits: FloatArray, grades: IntArray, *, combiner: str) -> Judge:
    """Fit the paper's stack. Another combiner must beat the mean by a standard error."""
    folds = _folds(grades)
    heard = [_posteriors(traits[~f], grades[~f])(traits[f]) for f in folds]
    accuracies = {
        name: _accuracy([stacking.combine(each, name) for each in heard], grades, folds)
        for name in stacking.COMBINERS
    }
    if combiner == "best":
        usual, best = accuracies["mean"], max(accuracies, key=accuracies.__getitem__)
        better = accuracies[best] > usual + np.sqrt(usual * (1 - usual) / len(grades))
        combiner = best if better else "mean"
    posteriors = _posteriors(traits, grades)

    def opinion(others: FloatArray) -> Opinion:
        each = posteriors(others)
        good = each[..., GOOD].mean(axis=0)
        return Opinion(stacking.combine(each, combiner), good * (1 - good))

    return Judge(opinion, accuracies[combiner], combiner)


def standardise(traits: FloatArray, centre: FloatArray, scale: FloatArray) -> FloatArray:
    """Return the logistic model's inputs, with a last column of ones."""
    return np.column_stack([((traits - centre) / scale).clip(-4, 4), np.ones(len(traits))])


def balance(positive: BoolArray) -> FloatArray:
    """Return weights by which both kinds count alike, however many of each were clicked."""
    kinds = np.bincount(positive, minlength=2)
    return np.asarray(np.sqrt(kinds.prod()) / kinds[positive.astype(int)])


def _logistic(traits: FloatArray, grades: IntArray) -> Callable[[FloatArray], Opinion]:
    prior = shipped("fish", "quality")
    inputs_of = partial(standardise, centre=prior["centre"], scale=prior["scale"])
    inputs = inputs_of(traits.reshape(-1, len(prior["centre"])))
    precision = np.diag([_TRUST] * len(prior["centre"]) + [1.0])

    def fit(positive: BoolArray) -> FloatArray:
        start, counts = prior["weights"], balance(positive)
        return fit_logistic(inputs, positive, mean=start, precision=precision, counts=counts)

    good = fit(grades == GOOD)
    usable = fit(grades != BAD) if MEDIUM in grades else good
    fitted = sigmoid(inputs @ good)
    covariance = np.linalg.inv(inputs.T * (fitted * (1 - fitted)) @ inputs + precision)

    def opinion(others: FloatArray) -> Opinion:
        points = inputs_of(others)
        best, fair = sigmoid(points @ good), sigmoid(points @ usable)
        fair = np.maximum(best, fair if BAD in grades or MEDIUM not in grades else 1)
        # A click shrinks the doubt about the weights by the most where this is highest.
        interest = (best * (1 - best)) ** 2 * ((points @ covariance) * points).sum(axis=1)
        return Opinion(np.column_stack([1 - fair, fair - best, best]), interest)

    return opinion


def _posteriors(traits: FloatArray, grades: IntArray) -> Callable[[FloatArray], FloatArray]:
    present, classes = np.unique(grades, return_inverse=True)
    stack = stacking.fit_stack(traits, classes)
    return lambda others: stack.posteriors(others) @ np.eye(3)[present]


def _folds(grades: IntArray) -> list[BoolArray]:
    """Deal the clicks of each grade round the folds; none if there are too few to check."""
    if np.bincount(grades == GOOD, minlength=2).min() < _LEAST_TO_CHECK:
        return []
    turn = np.argsort(np.argsort(grades, kind="stable"), kind="stable") % _FOLDS
    return [turn == fold for fold in range(_FOLDS)]


def _accuracy(chances: list[FloatArray], grades: IntArray, folds: list[BoolArray]) -> float:
    pairs = zip(chances, folds, strict=True)
    right = sum(np.sum((each[:, GOOD] >= 0.5) == (grades[fold] == GOOD)) for each, fold in pairs)
    return float(right / len(grades)) if folds else np.nan
