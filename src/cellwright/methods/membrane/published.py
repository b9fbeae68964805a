"""The algorithm of Delibaltov et al. (2011): two passes of fast marching, and two features."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi
from scipy.special import entr

from cellwright.algorithms.agglomeration import Graph
from cellwright.algorithms.classifiers import Machine, Stumps
from cellwright.algorithms.interfaces import group, interfaces
from cellwright.algorithms.marching import march
from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.methods.membrane.cutting import marching_cost
from cellwright.methods.membrane.cutup import Cutup, assemble
from cellwright.methods.membrane.evidence import AREA, BRIGHTNESS, SIZE, STRENGTH, describe_regions
from cellwright.methods.membrane.grid import Grid
from cellwright.methods.membrane.outlines import trace_outlines

BINS = 32
_VALLEY_QUANTILE = 0.3


def cut_by_marching(pixels: Array, grid: Grid, context: Context) -> Cutup:
    """Seed densely, march, keep one seed for each valley of the arrival times, and march again."""
    cost, how = marching_cost(grid.wall), (context.threads, context.checkpoint)
    dense = darkest_in_cubes(cost, max(grid.scale.detail // 3, 1))
    times = march(cost, dense, threads=how[0], checkpoint=how[1]).times
    seeds = prune(times, cost, valley_level(times, cost, grid.scale.detail))
    segments = march(cost, seeds, threads=how[0], checkpoint=how[1]).labels
    graph = describe(segments, grid)
    pieces = trace_outlines(segments, pixels, grid, context)
    return assemble(pieces, graph, grid, np.arange(len(graph.regions)), settled=False)


def darkest_in_cubes(image: FloatArray, side: int) -> IntArray:
    """Return a label image with one seed at the darkest voxel of each cube."""
    counts = [-(-size // side) for size in image.shape]
    cubes = np.ravel_multi_index(np.ix_(*(np.arange(n) // side for n in image.shape)), counts)
    return _darkest(image, cubes + 1)


def valley_level(times: FloatArray, cost: FloatArray, detail: int) -> float:
    """Return the time that bounds the valleys: a quantile of those within the specimen."""
    specimen = ndi.uniform_filter(cost, detail)
    return float(np.quantile(times[specimen >= 0.5 * specimen.mean()], _VALLEY_QUANTILE))


def prune(times: FloatArray, image: FloatArray, level: float) -> IntArray:
    """Return one seed for each connected valley of `times` up to `level`: its darkest voxel."""
    return _darkest(image, np.asarray(ndi.label(times <= level)[0]))


def describe(segments: IntArray, grid: Grid, *, count: int | None = None) -> Graph:
    """Add up the brightness, and its histogram, in each segment and each interface B.

    B is the voxels on both sides.
    """
    bins = (grid.image * (BINS / 1.5)).astype(np.intp).clip(0, BINS - 1)
    regions, faces = describe_regions(segments, grid, count=count), interfaces(segments)
    sides = np.concatenate([faces.pair << 32 | voxels for voxels in (faces.inner, faces.outer)])
    pair, voxels = np.divmod(group(sides)[0], 1 << 32)
    walls = _histograms(pair, bins.take(voxels), len(faces.pairs))
    brightness = np.bincount(pair, grid.image.take(voxels), len(faces.pairs))
    return Graph(
        np.hstack([regions, _histograms(segments.ravel(), bins.ravel(), len(regions))]),
        faces.pairs,
        np.column_stack([walls.sum(axis=1), brightness, walls]),
    )


def features(graph: Graph) -> FloatArray:
    """Return f1 = mean(B) − min(mean(Si), mean(Sj)) and f2 = H(B) − H(Si, Sj, B), in bits."""
    interiors = graph.regions[:, BRIGHTNESS] / graph.regions[:, SIZE].clip(1)
    f1 = graph.walls[:, STRENGTH] / graph.walls[:, AREA] - interiors[graph.pairs].min(axis=1)
    both = graph.regions[:, -BINS:][graph.pairs].sum(axis=1)  # B lies within the two.
    return np.column_stack([f1, _entropy(graph.walls[:, -BINS:]) - _entropy(both)])


@dataclass(frozen=True)
class Verdict:
    """Scores walls by a classifier of f1 and f2."""

    classifier: Machine | Stumps

    def __call__(self, graph: Graph) -> FloatArray:
        """Return the classifier's score for each wall."""
        return self.classifier.decide(features(graph))


def _darkest(image: FloatArray, regions: IntArray) -> IntArray:
    lowest = np.full(regions.max() + 1, np.inf, image.dtype)
    np.minimum.at(lowest, regions.ravel(), image.ravel())
    ties = np.flatnonzero((image == lowest[regions]) & (regions > 0))
    labels, first = np.unique(regions.take(ties), return_index=True)
    seeds = np.zeros(image.shape, np.int32)
    seeds.put(ties[first], labels)
    return seeds


def _histograms(rows: IntArray, bins: IntArray, count: int) -> FloatArray:
    places = rows.astype(np.intp) * BINS + bins
    return np.bincount(places, minlength=count * BINS).reshape(count, BINS).astype(float)


def _entropy(histograms: FloatArray) -> FloatArray:
    shares = histograms / histograms.sum(axis=1, keepdims=True).clip(1e-9)
    return np.asarray(entr(shares).sum(axis=1) / np.log(2))
