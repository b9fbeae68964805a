"""Fit the rule that selects nuclei before any click, and from which teaching starts.

It learns from the default outlines of simulated planes and stacks, and of the images of the Data
Science Bowl (CC0) that trained the network. Needs $CELLWRIGHT_DATA.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from train_counterstain_finder import bowl_images

from cellwright.algorithms.grids import nearest
from cellwright.algorithms.labels import moments_of
from cellwright.algorithms.logistic import fit_logistic
from cellwright.algorithms.overlap import compare
from cellwright.methods.counterstain import nuclei
from cellwright.methods.fish import judges, traits
from cellwright.methods.fish.measure import at_the_side
from cellwright.methods.fish.survey import typical_diameter
from cellwright.samples.counterstain import Culture, grow, image_of

WEIGHTS = Path(__file__).parent.parent / "src/cellwright/methods/fish/weights"
GOOD, BAD = 0.8, 0.7  # Of the IoU. What lies between is left out, as a person would.


def simulated(ndim, count, rng):
    for _ in range(count):
        plan = Culture.random(rng.uniform(14, 45 if ndim == 2 else 24), rng)
        shape = [round(n * plan.diameter) for n in ((9, 9) if ndim == 2 else (2.5, 6, 6))]
        dye, labels = grow(shape, plan, rng)
        planes = nearest(shape[0], shape[0] // (ndim - 1))
        yield image_of(dye, planes, plan, rng), labels[planes]


def examples(pairs):
    """Return the traits of the whole nuclei in some images, and whether each is good."""
    rows, verdicts = [], []
    for image, truth in pairs:
        size = {"diameter": typical_diameter(truth), "spacing": (2, 1, 1)[-image.ndim :]}
        seen = nuclei.sight(image, nuclei.light_levels(image, **size), threads=1, **size)
        found = nuclei.outline_nuclei(seen, shape=image.shape, threads=1)
        if found.any() and truth.any():
            dice = compare(found, truth).best_for_found()[1]
            iou = dice / (2 - dice)
            clear = ((iou > GOOD) | (iou < BAD)) & ~at_the_side(moments_of(found), image.shape)
            rows.append(traits.describe_nuclei(found, seen, diameter=size["diameter"])[clear])
            verdicts.append(iou[clear] > GOOD)
    return np.vstack(rows), np.concatenate(verdicts)


def main():
    rng = np.random.default_rng(7)
    sources = [*map(examples, (bowl_images(), simulated(2, 200, rng), simulated(3, 50, rng)))]
    rows, good = map(np.concatenate, zip(*sources, strict=True))
    shares = zip(sources, (2, 1, 1), strict=True)
    counts = np.concatenate([judges.balance(g) * share / len(g) for (_, g), share in shares])
    centre, scale = rows.mean(axis=0), rows.std(axis=0)
    inputs = judges.standardise(rows, centre, scale)
    flat = {"mean": np.zeros(inputs.shape[1]), "precision": 20 * np.eye(inputs.shape[1])}
    weights = fit_logistic(inputs, good, counts=counts * len(good) / counts.sum(), **flat)
    for name, weight in zip((*traits.NAMES, "intercept"), weights, strict=True):
        print(f"{weight:6.2f} {name}")
    arrays = {"centre": centre, "scale": scale, "weights": weights}
    save_file({k: v.astype(np.float32) for k, v in arrays.items()}, WEIGHTS / "quality.safetensors")


if __name__ == "__main__":
    main()
