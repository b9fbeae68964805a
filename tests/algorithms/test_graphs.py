import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage as ndi
from skimage import graph as skimage_graph
from skimage import measure, transform

from cellwright.algorithms.agglomeration import Graph, agglomerate
from cellwright.algorithms.drainage import basins
from cellwright.algorithms.grids import local_mean, resize
from cellwright.algorithms.interfaces import group, interfaces, true_areas
from cellwright.algorithms.labels import moments_of, nonzero, totals
from cellwright.algorithms.overlap import compare


def patchwork(shape, seed):
    return basins(ndi.gaussian_filter(np.random.default_rng(seed).random(shape), 1.5))


def mean_strength(graph):
    return graph.walls[:, 1] / graph.walls[:, 0]


def random_graph(seed):
    labels, rng = patchwork((40, 40), seed), np.random.default_rng(seed)
    faces = interfaces(labels)
    walls = faces.total()[:, None] * np.column_stack(
        [np.ones(len(faces.pairs)), rng.random(len(faces.pairs))]
    )
    return Graph(1.0 * np.bincount(labels.ravel())[:, None], faces.pairs, walls)


@pytest.mark.parametrize("shape", [(50, 60), (14, 20, 24)])
def test_interfaces_are_the_edges_of_scikit_images_graph(shape):
    labels = patchwork(shape, 0)
    faces = interfaces(labels)
    expected = {tuple(sorted(edge)) for edge in skimage_graph.RAG(labels, connectivity=1).edges}
    assert set(map(tuple, faces.pairs)) == expected
    sides = np.column_stack([labels.take(faces.inner), labels.take(faces.outer)])
    np.testing.assert_array_equal(sides, faces.pairs[faces.pair])
    assert len(sides) == sum(np.count_nonzero(np.diff(labels, axis=a)) for a in range(len(shape)))


def test_keys_are_grouped_as_the_table_grows():
    keys = np.random.default_rng(0).integers(0, 30_000, 100_000) << 20
    distinct, places = group(keys)
    assert len(distinct) == len(np.unique(keys))
    np.testing.assert_array_equal(distinct[places], keys)


@pytest.mark.parametrize("normal", [(0, 0, 1), (0, 1, 1), (1, 1, 1), (0.2, 0.5, 1), (0.1, 0, 1)])
def test_a_plane_has_its_area_at_any_tilt(normal):
    places = np.moveaxis(np.indices((40, 40, 100)), 0, -1) - (19.5, 19.5, 49.3)
    labels = (places @ normal > 0).astype(int)
    area = true_areas(interfaces(labels), labels.shape, (1, 1, 1), np.array([15]))
    assert area == pytest.approx(1600 * np.linalg.norm(normal), rel=0.02)


@pytest.mark.parametrize("shape", [(50, 60), (14, 20, 24)])
def test_moments_are_those_of_scikit_image(shape):
    labels, image = patchwork(shape, 1), np.random.default_rng(0).random(shape)
    moments, sums = moments_of(labels), totals(labels, image, count=labels.max())
    for row, region in enumerate(measure.regionprops(labels, image)):
        assert moments.centroids[row] == pytest.approx(region.centroid)
        assert tuple(moments.boxes[row].T.ravel()) == region.bbox
        assert sums[row + 1] / moments.sizes[row] == pytest.approx(region.intensity_mean)
        spread = np.cov(region.coords.T, bias=True) + np.eye(len(shape)) / 12
        np.testing.assert_allclose(moments.covariances[row], spread, atol=1e-8)
    np.testing.assert_array_equal(nonzero(labels * (image > 0.99)), np.flatnonzero(image > 0.99))


def test_resampling_agrees_with_the_libraries():
    image = ndi.gaussian_filter(np.random.default_rng(0).random((30, 60, 70)), 3)
    for shape in [(45, 90, 71), (20, 31, 70)]:
        expected = transform.resize(image, shape, mode="edge", anti_aliasing=True)
        np.testing.assert_allclose(
            resize(image, shape, threads=2), expected, atol=0.1 * np.ptp(image)
        )
    middle = (slice(12, -12),) * 3
    wide = local_mean(image.astype(np.float32), 5)[middle]
    np.testing.assert_allclose(
        wide, ndi.gaussian_filter(image, 5)[middle], atol=0.03 * np.ptp(image)
    )


def test_one_weak_wall_does_not_chain_two_cells():
    pairs = np.array([[0, 1], [1, 2], [0, 2]])
    graph = Graph(np.ones((3, 1)), pairs, np.array([[10, 0], [1, 0.4], [10, 9]]))
    owners, scores = agglomerate(graph, mean_strength, below=0.5)
    assert owners[0] == owners[1] != owners[2]
    assert scores == pytest.approx([0, 9.4 / 11, 9.4 / 11])


@given(st.integers(0, 999), st.floats(0, 1))
def test_merging_goes_on_until_no_weak_wall_is_left(seed, level):
    graph = random_graph(seed)
    merged = graph.merged(agglomerate(graph, mean_strength, below=level).owners)[0]
    assert (mean_strength(merged) >= level - 1e-12).all()
    assert merged.regions.sum() == graph.regions.sum()


@given(st.integers(0, 999))
def test_what_must_stay_apart_does(seed):
    graph, rng = random_graph(seed), np.random.default_rng(seed)
    marked = rng.random(len(graph.regions)) < 0.1
    apart = rng.permutation(len(marked))[:10].reshape(5, 2)
    owners = agglomerate(graph, mean_strength, below=np.inf, marked=marked, apart=apart).owners
    assert len(set(owners[marked])) == marked.sum()
    assert (owners[apart[:, 0]] != owners[apart[:, 1]]).all()
    assert len(set(owners)) <= marked.sum() + 11


def test_the_f_measure_cannot_see_false_cells_and_the_f1_can():
    truth = np.repeat([7, 9, 0], 100)
    found = np.repeat([1, 0, 2, 2, 3, 0], 50)
    agreement = compare(found, truth)
    assert agreement.best_for_true()[1] == pytest.approx([2 / 3, 1])
    assert agreement.best_for_found()[0].tolist() == [7, 9, 0]
    assert agreement.object_f1() == pytest.approx(2 / 5)
