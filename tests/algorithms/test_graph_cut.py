import contextlib
import itertools

import maxflow
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage as ndi

from cellwright.algorithms.graph_cut import GraphCut


def cut(cost, rgb, mu):
    return GraphCut(rgb, mu=mu).solve(cost)


def edges(rgb, mu):
    height, width = rgb.shape[:2]
    index, colours = np.arange(height * width).reshape(height, width), rgb.reshape(-1, 3) * 1.0
    for p, q, distance in (
        (index[:, :-1], index[:, 1:], 1),
        (index[:-1], index[1:], 1),
        (index[:-1, :-1], index[1:, 1:], 2**0.5),
        (index[:-1, 1:], index[1:, :-1], 2**0.5),
    ):
        contrast = np.linalg.norm(colours[p.ravel()] - colours[q.ravel()], axis=1)
        yield p.ravel(), q.ravel(), mu / ((1 + contrast) * distance)


def energy(masks, cost, rgb, mu):
    masks = masks.reshape(-1, cost.size)
    return masks @ cost.ravel() + sum(
        (masks[:, p] != masks[:, q]) @ w for p, q, w in edges(rgb, mu)
    )


@given(seed=st.integers(0, 10**6), mu=st.sampled_from([0, 3, 30, 100]))
def test_equals_brute_force(seed, mu):
    rng = np.random.default_rng(seed)
    cost, rgb = rng.normal(0, 8, (3, 4)), rng.integers(0, 30, (3, 4, 3), np.uint8)
    everything = np.array(list(itertools.product([False, True], repeat=12)))
    found = energy(cut(cost, rgb, mu=mu), cost, rgb, mu)
    assert found == pytest.approx(energy(everything, cost, rgb, mu).min(), abs=1e-4)


@given(seed=st.integers(0, 10**6), grain=st.sampled_from([0.5, 2, 8]), mu=st.floats(1, 500))
def test_the_band_reaches_the_minimum_of_the_whole_graph(seed, grain, mu):
    rng = np.random.default_rng(seed)
    field = ndi.gaussian_filter(rng.normal(size=(90, 110)), grain)
    cost = (6 * field / field.std() + 3).astype(np.float32).astype(float)
    rgb = rng.integers(100, 112, (90, 110, 3), np.uint8)
    graph = maxflow.GraphFloat()
    nodes = graph.add_nodes(cost.size)
    graph.add_grid_tedges(nodes, cost.ravel().clip(0), (-cost.ravel()).clip(0))
    for p, q, weights in edges(rgb, mu):
        graph.add_edges(p, q, weights, weights)
    least = graph.maxflow() + cost.clip(max=0).sum()
    assert energy(cut(cost, rgb, mu=mu), cost, rgb, mu) == pytest.approx(least, abs=1e-6)


@given(seed=st.integers(0, 10**6))
def test_a_kept_graph_answers_as_a_fresh_one_even_after_an_interruption(seed):
    rng = np.random.default_rng(seed)
    rgb = rng.integers(100, 112, (120, 160, 3), np.uint8)
    graph = GraphCut(rgb, mu=60)
    for patience in rng.integers(1, 9, 4):
        cost = 50 * ndi.gaussian_filter(rng.normal(size=(120, 160)), 2) + rng.normal(0, 4)
        with contextlib.suppress(StopIteration):
            graph.solve(-cost, checkpoint=iter(range(patience)).__next__)
        assert (graph.solve(cost) == cut(cost, rgb, mu=60)).all()


def test_without_smoothness_each_pixel_follows_its_cost():
    cost = np.random.default_rng(0).normal(size=(20, 30))
    assert (cut(cost, np.zeros((20, 30, 3), np.uint8), mu=0) == (cost < 0)).all()


def test_infinite_costs_bind_against_any_smoothness():
    cost = np.full((9, 9), 1e6)
    cost[4, 4] = -np.inf
    assert np.argwhere(cut(cost, np.zeros((9, 9, 3), np.uint8), mu=1e4)).tolist() == [[4, 4]]
