"""From strokes and answers to pairs, and from pairs to a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.classifiers import Machine, Stumps, gentle_boost, support_vector_machine
from cellwright.algorithms.interfaces import group
from cellwright.algorithms.logistic import fit_logistic
from cellwright.arrays import BoolArray, FloatArray
from cellwright.core.annotations import Click
from cellwright.errors import UntaughtError
from cellwright.methods.membrane import evidence, published
from cellwright.methods.membrane.claims import Claims
from cellwright.methods.membrane.marks import OUTSIDE
from cellwright.methods.membrane.regrouping import place_answers, regroup
from cellwright.methods.membrane.settings import ClassifierName

_DEGREES = {"linear": 1, "quadratic": 2, "polynomial": 3, "rbf": 0}
# Tissues differ mostly by how much surer their walls are. A bell curve would let them be as much
# less sure, down to the opposite, so only this share of their covariance is granted.
_TRUST = 0.15
_SLIPS = 0.1  # The share of pairs that are marked by mistake, or for reasons of their own.


@dataclass(frozen=True, eq=False)
class Pairs:
    """The features of touching regions, and whether a real wall parts them."""

    features: FloatArray
    real: BoolArray


def collect_pairs(claims: Claims, clicks: tuple[Click, ...], *, as_published: bool) -> Pairs:
    """Pair the regions that one stroke joins, that two keep apart, or that an answer is about."""
    graph, names, cells = claims.cutup.graph, claims.names, claims.cells.owners
    answers = place_answers(clicks, claims.cutup.pieces)
    # The regions are the cells as found, cut wherever a mark has a say, and not yet joined.
    tokens = np.where(names > 0, group(names << 32 | cells)[1] + 1, 0)
    owners = regroup(graph, cells, tokens, [answer._replace(same=False) for answer in answers])
    regions, name = graph.merged(owners)[0], np.zeros(len(names), int)
    np.maximum.at(name, owners, names)
    ends, keys = name[regions.pairs], regions.pairs @ [1 << 32, 1]
    # The rim of open space is named whether or not it was painted, and would teach nothing true.
    known, real = ends.min(axis=1) > OUTSIDE, ends[:, 0] != ends[:, 1]
    for first, second, same in answers:
        wall = (keys == np.sort(owners[[first, second]]) @ [1 << 32, 1]) & ~(ends > 0).all(axis=1)
        known[wall], real[wall] = True, not same
    scale = claims.cutup.scale
    features = published.features(regions) if as_published else evidence.features(regions, scale)
    return Pairs(features[known], real[known])


def clear_cases(claims: Claims, count: int) -> Pairs:
    """Return `count` of an image's surest walls, and as many of its surest false ones.

    People mark what went wrong, and sometimes mark wrongly. Taught by that alone, a classifier
    would conclude that strong walls mean nothing.
    """
    graph, scale, weights = claims.cutup.graph, claims.cutup.scale, evidence.prior()[0]
    between = evidence.features(graph.merged(claims.cells.owners)[0], scale)
    chosen = []
    for sign, features in ((1, between), (-1, evidence.features(graph, scale))):
        sureness = sign * features @ weights
        order = np.argsort(-sureness)[: np.count_nonzero(sureness > 2) // 3]
        chosen.append(
            features[order[np.arange(count * (len(order) > 0)) * len(order) // max(count, 1)]]
        )
    return Pairs(np.vstack(chosen), np.repeat([True, False], list(map(len, chosen))))


def pooled(pairs: Sequence[Pairs], width: int) -> Pairs:
    """Put the pairs of several images together."""
    features = np.vstack([np.empty((0, width)), *(each.features for each in pairs)])
    return Pairs(features, np.concatenate([np.empty(0, bool), *(each.real for each in pairs)]))


def learn_weights(pairs: Sequence[Pairs]) -> FloatArray:
    """Move the default's weights from those of the average tissue, as far as the pairs demand."""
    (mean, covariance), taught = evidence.prior(), pooled(pairs, len(evidence.FEATURES))
    if not len(taught.real):
        return mean
    precision = np.linalg.inv(_TRUST * covariance)
    return fit_logistic(taught.features, taught.real, mean=mean, precision=precision, slips=_SLIPS)


def learn_classifier(pairs: Sequence[Pairs], name: ClassifierName) -> Machine | Stumps:
    """Fit one of the paper's five classifiers."""
    taught = pooled(pairs, 2)
    advice = []
    if not taught.real.any():
        advice.append("paint neighbouring cells, each with a stroke of its own")
    if taught.real.all():
        advice.append("paint long strokes that cross a cell from side to side")
    if remedy := " and ".join(advice):
        raise UntaughtError(
            f"The published algorithm needs examples of true and false walls: {remedy}."
        )
    if name == "gentleboost":
        return gentle_boost(taught.features, taught.real)
    return support_vector_machine(taught.features, taught.real, degree=_DEGREES[name])
