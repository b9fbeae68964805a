"""The default: each pixel's likelihood under a class, with a preference for like neighbours."""

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.expansion import NOWHERE, expand, first_labels
from cellwright.algorithms.filters import gaussian
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.methods.flim.evidence import Evidence, pool

MOST_CLASSES = 8
_SEPARATION = 0.07  # Lifetimes that differ by less than this share are one class.
_GAIN = 60.0  # The nats that a class must explain,
_SHARE = 0.003  # and the share of all weight that it must hold.
_FEW = 60.0
_NEIGHBOURS = np.array([[0.5, 1, 0.5], [1, 0, 1], [0.5, 1, 0.5]]) ** 0.5
_BLOCKS = 12_000


def find_classes(
    images: tuple[Evidence, ...], context: Context, *, wanted: int | None, smoothness: float
) -> FloatArray:
    """Return the classes' lifetimes: offer too many to blocks, merge, and check on pixels."""
    pixels = [_prepared(each) for each in images]
    side = max(2, round(np.sqrt(sum(each.mask.sum() for each in images) / len(images) / _BLOCKS)))
    blocks = [pool(values, weights, side) for values, weights in pixels]
    smooth = np.concatenate(
        [_smooth(values, weights, 1)[weights > 0] for values, weights in blocks]
    )
    low, high = np.quantile(smooth, [0.005, 0.995]).clip(0.02)
    count = max(int(min(np.log(high / low) / 0.04, 16)), 2, 2 * (wanted or 0))
    centres: FloatArray = np.geomspace(low, high, count)
    for rounds, level in ((2, blocks), (2, blocks), *[(1, pixels)] * 4):
        for _ in range(rounds):
            centres, mass = _refit(level, centres, smoothness, context)
        centres, before = _merge(centres, mass, wanted), len(centres)
        # Blocks across an edge can hold up a class of their own, which pixels then leave empty.
        if level is pixels and len(centres) == before:
            break
    return centres


def label_pixels(
    image: Evidence, centres: tuple[float, ...], context: Context, *, smoothness: float
) -> IntArray:
    """Give each pixel of the specimen a class, from 1. A class with no real share stays empty."""
    (values, weights), means = _prepared(image), np.array(centres)
    labels = _labels(values, weights, means, smoothness, context, image.mask) + 1
    mass = np.bincount(labels.ravel(), weights.ravel(), len(means) + 1)[1:]
    gaps = np.abs(np.log(means / means[:, None])) + np.diag(np.full(len(means), 1e3))
    chance = (mass < _SHARE * mass.sum()) & (mass * gaps.min(axis=1) ** 2 / 2 < _GAIN)
    if not mass[chance].any():
        return labels
    kept = np.append(0, np.flatnonzero(~chance) + 1)
    return kept[_labels(values, weights, means[~chance], smoothness, context, image.mask) + 1]


def costs_of(values: FloatArray, weights: FloatArray, centres: FloatArray) -> FloatArray:
    """Return minus the log likelihood of a mean of exponential delays, for each class."""
    means = centres.astype(np.float32)[:, None, None]
    return np.asarray(weights * (values / means + np.log(means)))


def _prepared(image: Evidence) -> tuple[FloatArray, FloatArray]:
    weights = image.weights
    around = _smooth(image.lifetime, weights, 2).clip(0.01)
    # Under this likelihood, one pixel near 0 would outweigh a whole neighbourhood.
    return np.maximum(image.lifetime, around / 3), weights


def _smooth(values: FloatArray, weights: FloatArray, sigma: float) -> FloatArray:
    return np.asarray(gaussian(values * weights, sigma) / gaussian(weights, sigma).clip(1e-20))


def _labels(
    values: FloatArray,
    weights: FloatArray,
    centres: FloatArray,
    smoothness: float,
    context: Context,
    mask: BoolArray | None = None,
) -> IntArray:
    mask, costs = weights > 0 if mask is None else mask, costs_of(values, weights, centres)
    if len(centres) == 1 or not smoothness:
        return np.where(mask, costs.argmin(axis=0), NOWHERE)
    # With few photons the noise has longer tails than any model, so no pixel decides alone.
    company = ndi.correlate(mask.astype(np.float32), _NEIGHBOURS, mode="constant").clip(1)
    most = np.where(weights < _FEW, np.float32(0.88 * smoothness) * company, np.inf)
    costs = np.minimum(costs - costs.min(axis=0), most)
    start = first_labels(costs, mask, smoothness)
    return expand(costs, start, smoothness, checkpoint=context.checkpoint)


def _refit(
    images: list[tuple[FloatArray, FloatArray]],
    centres: FloatArray,
    smoothness: float,
    context: Context,
) -> tuple[FloatArray, FloatArray]:
    """Label, and return the mean and the weight of each class that is not empty."""
    mass, moment = np.zeros((2, len(centres) + 1))
    for values, weights in images:
        labels = _labels(values, weights, centres, smoothness, context).ravel() + 1
        mass += np.bincount(labels, weights.ravel(), len(mass))
        moment += np.bincount(labels, (weights * values).ravel(), len(mass))
    used = np.flatnonzero(mass[1:]) + 1
    order = used[np.argsort(moment[used] / mass[used])]
    return moment[order] / mass[order], mass[order]


def _merge(centres: FloatArray, mass: FloatArray, wanted: int | None) -> FloatArray:
    """Join neighbouring classes, cheapest first, until all are distinct or `wanted` are left."""
    while len(centres) > (wanted or 1):
        gaps, lighter = np.diff(np.log(centres)), np.minimum(mass[1:], mass[:-1])
        loss = gaps**2 / (1 / mass[1:] + 1 / mass[:-1]) / 2
        weak = (gaps < _SEPARATION) | (loss < _GAIN) | (lighter < _SHARE * mass.sum())
        if not (weak.any() or wanted or len(centres) > MOST_CLASSES):
            break
        starts = np.delete(np.arange(len(centres)), np.lexsort((loss, ~weak))[0] + 1)
        centres, mass = np.add.reduceat(centres * mass, starts), np.add.reduceat(mass, starts)
        centres /= mass
    return centres
