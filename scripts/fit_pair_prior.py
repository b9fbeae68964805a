"""Fit what `membrane` believes of walls before any teaching, on simulated tissue alone.

Run it after train_wall_finder.py; it takes about three minutes on two cores. The mean is the
logistic regression over all tissues. The covariance is how much single tissues depart from it,
which decides how far a few answers may move each weight.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from cellwright.algorithms.agglomeration import agglomerate
from cellwright.algorithms.grids import resize_nearest
from cellwright.algorithms.logistic import fit_logistic, sigmoid
from cellwright.algorithms.overlap import overlaps
from cellwright.core.context import Context
from cellwright.methods.membrane import evidence
from cellwright.methods.membrane.cutting import fragments_of
from cellwright.methods.membrane.grid import Scale, find_walls
from cellwright.methods.membrane.settings import MembraneSettings
from cellwright.samples.packing import Packing, pack

PATH = Path(__file__).parent.parent / "src/cellwright/methods/membrane/weights/pairs.safetensors"
TISSUES = 300
WIDTH = len(evidence.FEATURES)
# A scrap that is wrongly cut off spoils a cell and adds a false one; one that is wrongly joined
# is seldom missed. So a wall must be surer, the less it parts off below a quarter of a cell.
CAUTION = {"size of the smaller side": 0.5, "constant": 0.5 * np.log(4)}


def simulate(seed):
    """Return a tissue's graph of fragments, the true cell of each, and the scale."""
    rng, ndim = np.random.default_rng([seed, 77]), 2 + seed % 2
    diameter = rng.uniform(16, 32)
    plan = Packing.random(diameter, rng)
    sides = (rng.uniform(1.3, 3.5) / plan.z_step, 4.5, 4.5) if ndim == 3 else (12, 12)
    tissue = pack([round(diameter * side) for side in sides], plan, rng)
    scale = Scale(diameter * np.exp(0.2 * rng.normal()), tissue.spacing, MembraneSettings().detail)
    grid = find_walls(tissue.walls, scale, Context(threads=1), walls="bright")
    fragments = fragments_of(grid)
    own, true, counts = overlaps(fragments, resize_nearest(tissue.cells, fragments.shape))
    cells, order = np.zeros(fragments.max() + 1, int), np.argsort(counts)
    cells[own[order]] = true[order]
    return evidence.describe(fragments, grid), cells, scale


def decisions(tissue, weights):
    """Merge without error, in the order that the weights suggest; return each pair once."""
    (graph, cells, scale), seen = tissue, {}

    def score(merged):
        features, ends = evidence.features(merged, scale), cells[merged.pairs]
        sizes, real = merged.regions[merged.pairs, 0], ends[:, 0] != ends[:, 1]
        # Crumbs are many, and it hardly matters where they go.
        for row in np.flatnonzero(sizes.min(axis=1) > 0.01 * scale.cell_size):
            seen[*merged.pairs[row], *np.log2(sizes[row]).round()] = (*features[row], real[row])
        return np.where(real, np.inf, features @ weights)

    agglomerate(graph, score, below=np.inf)
    table = np.reshape(list(seen.values()), (-1, WIDTH + 1))
    return table[:, :-1], table[:, -1] > 0


def spread_among(tissues, mean):
    """Estimate the covariance of the tissues' own weights, by expectation and maximisation."""
    covariance = np.eye(WIDTH)
    for _ in range(12):
        precision, moments = np.linalg.inv(covariance), []
        for features, real in tissues:
            own = fit_logistic(features, real, mean=mean, precision=precision)
            chance = sigmoid(features @ own)
            doubt = np.linalg.inv(features.T * (chance * (1 - chance)) @ features + precision)
            moments.append(np.outer(own - mean, own - mean) + doubt)
        covariance = np.mean(moments, axis=0)
    return covariance


def main():
    weights = np.where(np.array(evidence.FEATURES) == "strength", 1.0, 0)
    with ProcessPoolExecutor() as pool:
        simulated = list(pool.map(simulate, range(TISSUES), chunksize=5))
        for _ in range(2):
            tissues = list(pool.map(partial(decisions, weights=weights), simulated, chunksize=5))
            features, real = map(np.concatenate, zip(*tissues, strict=True))
            weights = fit_logistic(features, real, mean=np.zeros(WIDTH), precision=np.eye(WIDTH))
    covariance = spread_among(tissues, weights)
    weights += [CAUTION.get(name, 0) for name in evidence.FEATURES]
    for name, weight, spread in zip(evidence.FEATURES, weights, np.diag(covariance), strict=True):
        print(f"{weight:7.2f} ± {spread**0.5:4.2f}  {name}")
    save_file({"mean": np.float32(weights), "covariance": np.float32(covariance)}, PATH)


if __name__ == "__main__":
    main()
