"""The stacked classifier of Nandy et al. (2009): five classifiers, and six ways to combine them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from cellwright.arrays import FloatArray, IntArray

_SHRINKAGE = 0.2  # Of covariances, towards a sphere: there are about as many clicks as features.


def _votes(posteriors: FloatArray) -> FloatArray:
    """Count each classifier's first choice. The mean posterior breaks a tie."""
    firsts = posteriors == posteriors.max(axis=-1, keepdims=True)
    return np.asarray(firsts.sum(axis=0) + 0.1 * posteriors.mean(axis=0))


COMBINERS: Mapping[str, Callable[[FloatArray], FloatArray]] = {
    "mean": lambda posteriors: posteriors.mean(axis=0),
    "product": lambda posteriors: posteriors.prod(axis=0),
    "median": lambda posteriors: np.median(posteriors, axis=0),
    "maximum": lambda posteriors: posteriors.max(axis=0),
    "minimum": lambda posteriors: posteriors.min(axis=0),
    "vote": _votes,
}


def combine(posteriors: FloatArray, combiner: str, /) -> FloatArray:
    """Turn (classifiers, N, classes) posteriors into (N, classes) ones that add up to 1.

    Examples
    --------
    >>> three = np.array([[[0.9, 0.1]], [[0.4, 0.6]], [[0.4, 0.6]]])
    >>> int(combine(three, "mean").argmax()), int(combine(three, "vote").argmax())
    (0, 1)
    """
    merged = COMBINERS[combiner](posteriors + 1e-12)
    return np.asarray(merged / merged.sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Stack:
    """Standardised examples, their classes from 0, and what each linear classifier looks at."""

    centre: FloatArray
    scale: FloatArray
    examples: FloatArray
    classes: IntArray
    views: tuple[FloatArray, ...]

    def posteriors(self, features: FloatArray, /) -> FloatArray:
        """Return the (5, N, classes) opinions of the four linear classifiers and of 1-NN."""
        points = (features - self.centre) / self.scale
        linear = [discriminate(self.examples @ v, self.classes, points @ v) for v in self.views]
        closeness = 1 / (np.linalg.norm(points[:, None] - self.examples, axis=2) + 1e-9)
        nearest = np.transpose(
            [closeness[:, self.classes == k].max(axis=1) for k in range(self.classes.max() + 1)]
        )
        return np.array([*linear, nearest / nearest.sum(axis=1, keepdims=True)])


def fit_stack(features: FloatArray, classes: IntArray, /) -> Stack:
    """Fit the five classifiers. Every class from 0 to the highest must have an example."""
    centre, scale = features.mean(axis=0), features.std(axis=0)
    scale = np.where(scale > 1e-9, scale, 1)
    points, everything = (features - centre) / scale, np.eye(features.shape[1])
    _, singular, axes = np.linalg.svd(points, full_matrices=False)
    components = np.searchsorted(np.cumsum(singular**2), 0.95 * np.sum(singular**2)) + 1
    chosen = (choose_features(points, classes, error) for error in (nearest_errors, linear_errors))
    views = (axes[:components].T, *(everything[:, columns] for columns in chosen), everything)
    return Stack(centre, scale, points, classes, views)


def discriminate(examples: FloatArray, classes: IntArray, points: FloatArray) -> FloatArray:
    """Return the posteriors of linear discriminant analysis, with equal priors."""
    members = np.eye(classes.max() + 1)[classes]
    means = members.T @ examples / members.sum(axis=0)[:, None]
    residuals = examples - means[classes]
    precision = _inverse(residuals.T @ residuals / len(examples))
    offsets = points[:, None] - means
    return np.asarray(softmax(-0.5 * ((offsets @ precision) * offsets).sum(axis=-1), axis=1))


def choose_features(
    points: FloatArray,
    classes: IntArray,
    errors: Callable[[FloatArray, IntArray], IntArray],
    count: int = 3,
) -> list[int]:
    """Add, one at a time, the feature that leaves the fewest leave-one-out errors."""
    chosen: list[int] = []
    for _ in range(min(count, points.shape[1])):
        others = [column for column in range(points.shape[1]) if column not in chosen]
        trials = np.stack([points[:, [*chosen, column]] for column in others])
        chosen.append(others[int(errors(trials, classes).argmin())])
    return chosen


def nearest_errors(trials: FloatArray, classes: IntArray) -> IntArray:
    """Count the leave-one-out errors of 1-NN in each of (T, N, F) trials."""
    distances = (trials**2).sum(axis=2)[:, None] - 2 * trials @ trials.mT
    distances[:, *np.diag_indices(len(classes))] = np.inf
    return np.asarray((classes[distances.argmin(axis=2)] != classes).sum(axis=1))


def linear_errors(trials: FloatArray, classes: IntArray) -> IntArray:
    """Count those of `discriminate`. Leaving one out only shifts its class's mean and scatter."""
    members, rows = np.eye(classes.max() + 1)[classes], np.arange(len(classes))
    sizes = members.sum(axis=0)
    means = members.T @ trials / sizes[:, None]
    residuals = trials - means[:, classes]
    growth = (sizes / np.maximum(sizes - 1, 1e-3))[classes, None]
    scatter = (residuals.mT @ residuals)[:, None] - (growth * residuals)[..., None] * residuals[
        ..., None, :
    ]
    offsets = trials[:, :, None] - means[:, None]
    offsets[:, rows, classes] = growth * residuals
    distances = ((offsets @ _inverse(scatter / max(len(classes) - 1, 1))) * offsets).sum(axis=-1)
    return np.asarray((distances.argmin(axis=2) != classes).sum(axis=1))


def _inverse(covariance: FloatArray) -> FloatArray:
    sphere = np.eye(covariance.shape[-1])
    variance = np.trace(covariance, axis1=-2, axis2=-1)[..., None, None] / len(sphere)
    shrunk = (1 - _SHRINKAGE) * covariance + (_SHRINKAGE * variance + 1e-6) * sphere
    return np.asarray(np.linalg.inv(shrunk))
