import numpy as np
import pytest
from scipy.signal import correlate
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from cellwright.algorithms import network
from cellwright.algorithms.classifiers import gentle_boost, support_vector_machine
from cellwright.algorithms.logistic import fit_logistic

RNG = np.random.default_rng(0)
POINTS, OTHERS = RNG.normal((3, -1), (2, 0.1), (2, 200, 2))
POSITIVE = np.hypot(*((POINTS - (3, -1)) / (2, 0.1) - 0.5).T) + RNG.normal(0, 0.2, 200) < 1.2


@pytest.mark.parametrize("degree", [0, 1, 2, 3])
def test_a_stored_machine_decides_as_scikit_learn_does(degree):
    kernel = {0: {}, 1: {"kernel": "linear"}}.get(
        degree, {"kernel": "poly", "degree": degree, "gamma": 1, "coef0": 1}
    )
    expected = make_pipeline(StandardScaler(), SVC(**kernel)).fit(POINTS, POSITIVE)
    found = support_vector_machine(POINTS, POSITIVE, degree=degree).decide(OTHERS)
    np.testing.assert_allclose(found, expected.decision_function(OTHERS), atol=0.01)


def test_gentle_boost_adds_weighted_least_squares_stumps():
    signs, weights, expected = 2.0 * POSITIVE - 1, np.ones(200), 0
    for _ in range(12):
        stump = DecisionTreeRegressor(max_depth=1).fit(POINTS, signs, weights)
        expected += stump.predict(OTHERS)
        weights *= np.exp(-signs * stump.predict(POINTS))
    found = gentle_boost(POINTS, POSITIVE, rounds=12).decide(OTHERS)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_logistic_regression_with_a_round_prior_is_scikit_learns():
    features = np.column_stack([POINTS, np.ones(200)])
    expected = LogisticRegression(C=2, fit_intercept=False, tol=1e-9).fit(features, POSITIVE)
    found = fit_logistic(features, POSITIVE, mean=np.zeros(3), precision=np.eye(3) / 2)
    np.testing.assert_allclose(found, expected.coef_[0], atol=1e-3)
    firm = fit_logistic(features, POSITIVE, mean=np.arange(3.0), precision=1e8 * np.eye(3))
    np.testing.assert_allclose(firm, np.arange(3), atol=1e-3)


@pytest.mark.parametrize("shape", [(16, 24), (8, 16, 24)])
@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (4, 2), (1, 1)])
def test_a_layer_of_the_network_is_a_correlation(shape, size, stride):
    rng, ndim = np.random.default_rng(0), len(shape)
    values, bias = rng.standard_normal((*shape, 3), np.float32), np.float32([0.5, -1])
    weight = rng.standard_normal((*[size] * ndim, 3, 2), np.float32)
    padded = np.pad(values, [*[(size > 1) * np.ones(2, int)] * ndim, (0, 0)])
    whole = np.concatenate([correlate(padded, weight[..., n], "valid") for n in range(2)], -1)
    expected = (whole[(slice(None, None, stride),) * ndim] + bias).clip(0)
    np.testing.assert_allclose(
        network._convolve(values, weight, bias, stride, 0, 2), expected, atol=1e-4
    )
