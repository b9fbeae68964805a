import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from cellwright.algorithms import stacking


@pytest.fixture
def clouds():
    rng, classes = np.random.default_rng(0), np.arange(45) % 3
    points = rng.normal(size=(45, 8))
    points[:, [2, 5]] += 2.2 * np.array([[0, 0], [1, 0], [0, 1]])[classes]
    return points, classes


def test_the_discriminant_is_that_of_scikit_learn(clouds, monkeypatch):
    monkeypatch.setattr(stacking, "_SHRINKAGE", 0)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(*clouds).predict_proba(clouds[0])
    assert stacking.discriminate(*clouds, clouds[0]) == pytest.approx(theirs, abs=1e-4)


def test_leave_one_out_errors_are_those_of_leaving_one_out(clouds):
    points, classes = clouds[0][:, 1:4], clouds[1]
    nearest = cross_val_predict(KNeighborsClassifier(1), points, classes, cv=LeaveOneOut())
    linear = [
        stacking.discriminate(points[rest], classes[rest], points[one]).argmax()
        for rest, one in LeaveOneOut().split(points)
    ]
    assert stacking.nearest_errors(points[None], classes) == np.sum(nearest != classes)
    assert stacking.linear_errors(points[None], classes) == np.sum(linear != classes)


def test_forward_selection_finds_the_features_that_matter(clouds):
    assert {*stacking.choose_features(*clouds, stacking.linear_errors)} > {2, 5}


@pytest.mark.parametrize("combiner", stacking.COMBINERS)
def test_every_combiner_knows_the_centres_of_the_classes(clouds, combiner):
    centres = np.array([clouds[0][clouds[1] == k].mean(axis=0) for k in range(3)])
    posteriors = stacking.fit_stack(*clouds).posteriors(centres)
    combined = stacking.combine(posteriors, combiner)
    assert posteriors.shape == (5, 3, 3)
    assert combined.argmax(axis=1).tolist() == [0, 1, 2]
    assert combined.sum(axis=1) == pytest.approx(1)
