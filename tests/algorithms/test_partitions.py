import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from maxflow import fastmin
from scipy import ndimage as ndi
from sklearn.metrics import normalized_mutual_info_score

from cellwright.algorithms import potts
from cellwright.algorithms.expansion import NOWHERE, energy, expand, first_labels
from cellwright.algorithms.histogram import histogram, locate
from cellwright.algorithms.information import shared_information
from cellwright.algorithms.spectral import spectrum_of


def solve(values, gamma, most=None):
    bins = histogram(np.array(values))
    labels, lowest = potts.intervals_of(bins).solve(gamma, most)
    return labels[bins.slots], lowest


def partitions(count):
    """Yield every way to give classes to so many values."""
    if count == 1:
        yield (0,)
        return
    for head in partitions(count - 1):
        yield from ((*head, label) for label in range(max(head) + 2))


@pytest.mark.parametrize("gamma", [0.01, 1, 50])
def test_two_pairs_are_two_classes(gamma):
    labels, lowest = solve([1, 1, 2, 2], gamma)
    assert (labels.tolist(), lowest) == ([0, 0, 1, 1], pytest.approx(-4 / 3))


def test_three_pairs_part_at_a_fourteenth():
    assert solve([1, 1, 2, 2, 3, 3], 1 / 14 - 1e-3)[0].max() == 0
    labels, lowest = solve([1, 1, 2, 2, 3, 3], 1 / 14 + 1e-3)
    assert (labels.max(), lowest) == (1, pytest.approx(-52 / 15))


@given(st.integers(0, 9999), st.sampled_from([0.05, 1, 20]), st.sampled_from([None, 2, 3]))
def test_intervals_reach_the_lowest_energy_of_all_partitions(seed, gamma, most):
    values = np.random.default_rng(seed).integers(1, 999, 7) / 8
    background = np.mean([abs(a - b) for a, b in itertools.combinations(values, 2)])
    every = (np.array(each) for each in partitions(7) if max(each) < (most or 7))
    lowest = min(potts.hamiltonian(values, each, gamma, background) for each in every)
    labels, claimed = solve(values, gamma, most)
    assert claimed == pytest.approx(lowest) == potts.hamiltonian(values, labels, gamma, background)
    assert (solve(3 * values + 5, gamma, most)[0] == labels).all()


@pytest.mark.parametrize("classes", [None, 3])
def test_node_moves_come_close_to_the_intervals_and_trials_help(classes):
    rng = np.random.default_rng(0)
    values = rng.normal(rng.choice([1.7, 2.1, 2.9], 600), 0.15)
    background = histogram(values).mean_distance()
    exact = potts.hamiltonian(values, solve(values, 2, classes)[0], 2, background)
    one, many = (
        potts.move_nodes(values, 2, background, np.random.default_rng(1), classes=classes, trials=n)
        for n in (1, 8)
    )
    assert exact * 1.0001 <= many[1] <= one[1]
    assert many[1] == pytest.approx(exact, rel=0.01)
    assert (potts.join_best(values, values, many[0], 2, background) == many[0]).mean() > 0.98


def test_values_are_located_as_numpy_does():
    rng = np.random.default_rng(0)
    for count in (0, 1, 2, 37):
        edges, values = (
            np.arange(count, dtype=np.float32),
            np.float32(rng.integers(-2, 80, 500) / 2),
        )
        np.testing.assert_array_equal(locate(edges, values), np.searchsorted(edges, values))


def test_the_binned_spectrum_is_the_dense_one():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1500)
    values = rng.normal(np.array([1.0, 2, 3.2])[truth], 0.1)
    affinity = np.exp(-0.5 * ((values[:, None] - values) / 0.3) ** 2) - np.eye(len(values))
    degrees = affinity.sum(axis=1)
    dense = np.linalg.eigvalsh(affinity / np.sqrt(np.outer(degrees, degrees)))[:-6:-1]
    bins = histogram(values)
    spectrum = spectrum_of(bins, 0.3)
    np.testing.assert_allclose(spectrum.values[:5], dense, atol=2e-4)
    assert shared_information(
        spectrum.cluster(0.5)[bins.slots] + 1, truth + 1
    ).nmi == pytest.approx(1)
    assert spectrum.cluster(1.1).max() == 0


@pytest.mark.parametrize("kind", [np.uint8, np.int32])
def test_shared_information_is_scikit_learns(kind):
    rng = np.random.default_rng(0)
    first = rng.integers(1, 5, 2000)
    second = np.where(rng.random(2000) < 0.3, rng.integers(1, 8, 2000), first)
    nmi, _ = shared_information(first.astype(kind), second.astype(kind))
    assert nmi == pytest.approx(normalized_mutual_info_score(first, second))
    assert shared_information(first.astype(kind), (9 - first).astype(kind)) == pytest.approx((1, 0))
    assert shared_information(np.ones(4, kind), np.ones(4, kind)) == (1, 0)


@pytest.mark.parametrize("noise", [0.3, 1, 2.5])
def test_expansion_reaches_the_energy_of_pymaxflows_own(noise):
    rng = np.random.default_rng(0)
    truth = ndi.gaussian_filter(rng.random((4, 120, 120)), (0, 8, 8)).argmax(axis=0)
    observed = truth + rng.normal(0, noise, truth.shape)
    costs = np.float32((observed - np.arange(4)[:, None, None]) ** 2 / (2 * noise**2))
    start = first_labels(costs, np.ones(truth.shape, bool), 1.2)
    ours = energy(costs, expand(costs, start, 1.2, neighbours=4), 1.2, 4)
    reference = fastmin.aexpansion_grid(
        np.moveaxis(costs, 0, -1).astype(float), 1.2 * (1 - np.eye(4))
    )
    assert ours <= 1.003 * energy(costs, reference, 1.2, 4)


@given(st.integers(0, 9999))
def test_expansion_never_raises_the_energy_or_enters_what_takes_no_part(seed):
    rng = np.random.default_rng(seed)
    costs, start = rng.normal(0, 2, (3, 9, 14)), rng.integers(NOWHERE, 3, (9, 14))
    labels = expand(costs, start, 0.7)
    assert energy(costs, labels, 0.7) <= energy(costs, start, 0.7) + 1e-4
    np.testing.assert_array_equal(labels == NOWHERE, start == NOWHERE)
