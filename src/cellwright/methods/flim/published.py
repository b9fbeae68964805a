"""Classes by lifetime alone: the Potts model of Hu et al. (2014), and spectral clustering."""

import numpy as np

from cellwright.algorithms import potts
from cellwright.algorithms.histogram import Histogram, histogram, locate
from cellwright.algorithms.spectral import spectrum_of
from cellwright.arrays import ByteArray, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.methods.flim.evidence import Evidence
from cellwright.methods.flim.model import FlimModel
from cellwright.methods.flim.settings import FlimSettings

_MOST_NODES = 2500  # Node moves take time with the square of this.


def bin_lifetimes(images: tuple[Evidence, ...], seed: int | None = None) -> Histogram:
    """Bin the specimens' lifetimes; with a seed, as if their photons had been counted anew."""
    values = np.concatenate([each.lifetime[each.light > 0] for each in images])
    if seed is not None:
        variance = np.concatenate([each.dispersion / each.light[each.light > 0] for each in images])
        noise = np.random.default_rng(seed).standard_normal(len(values), np.float32)
        values = values * (1 + noise * np.sqrt(variance))
    return histogram(values)


def classify_bins(
    bins: Histogram, settings: FlimSettings, context: Context, seed: int
) -> ByteArray:
    """Return each bin's class, numbered from 1 by rising lifetime."""
    step, scale = context.step, settings.contrast.nanoseconds if settings.contrast else None
    if settings.algorithm == "spectral":
        labels = step(spectrum_of, bins, scale).cluster(settings.alpha, settings.classes)
    elif settings.solver == "intervals":
        labels = step(potts.intervals_of, bins, scale).solve(settings.gamma, settings.classes)[0]
    else:
        labels = _move_nodes(bins, settings, scale or bins.mean_distance(), seed)
    labels = np.unique(labels, return_inverse=True)[1]
    means = np.bincount(labels, bins.counts * bins.centres) / np.bincount(labels, bins.counts)
    return (means.argsort().argsort()[labels] + 1).clip(None, 255).astype(np.uint8)


def find_classes(
    images: tuple[Evidence, ...], settings: FlimSettings, context: Context
) -> FlimModel:
    """Return the intervals of lifetime, and the class of each."""
    bins = context.step(bin_lifetimes, images)
    labels = classify_bins(bins, settings, context, context.seed)
    centres = (
        np.bincount(labels, bins.counts * bins.centres)[1:] / np.bincount(labels, bins.counts)[1:]
    )
    changes = np.flatnonzero(np.diff(labels))
    return FlimModel(centres, bins.edges[changes], labels[np.append(0, changes + 1)])


def label_pixels(image: Evidence, edges: FloatArray, classes: ByteArray) -> IntArray:
    """Give each pixel that has a lifetime the class of its interval."""
    slots = locate(edges.astype(np.float32), image.lifetime.ravel())
    return np.asarray(classes[slots].reshape(image.light.shape) * (image.light > 0))


def replicas(image: Evidence, settings: FlimSettings, context: Context) -> list[IntArray]:
    """Solve several times. Node moves differ by their order; exact solvers get new photon noise."""
    moves = settings.algorithm == "published" and settings.solver == "moves"
    solutions: list[IntArray] = []
    for seed in range(context.seed + 1, context.seed + 1 + settings.replicas):
        bins = context.step(bin_lifetimes, (image,), None if moves else seed)
        solutions.append(classify_bins(bins, settings, context, seed).take(bins.slots))
    return solutions


def _move_nodes(bins: Histogram, settings: FlimSettings, background: float, seed: int) -> IntArray:
    """Solve an even sample of the pixels, and let each bin join the class that suits it best."""
    ranks = np.linspace(0, bins.counts.sum(), min(len(bins.slots), _MOST_NODES), endpoint=False)
    values = bins.centres[np.searchsorted(bins.counts.cumsum(), ranks, "right")]
    labels, _ = potts.move_nodes(
        *(values, settings.gamma, background, np.random.default_rng(seed)),
        classes=settings.classes,
        trials=settings.trials,
    )
    return potts.join_best(bins.centres, values, labels, settings.gamma, background)
