"""Train the networks with which `stain` finds nuclei, on simulated tissue alone.

Needs torch; takes about half an hour on two cores. Writes the weights into the package::

    python scripts/train_nucleus_finder.py
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage as ndi
from skimage.segmentation import expand_labels
from torch.nn import functional
from u_network import Network

from cellwright.algorithms.dyes import WHITE, Dyes, optical_density
from cellwright.algorithms.nucleus_finder import GRID_DIAMETER, features
from cellwright.algorithms.white import tissue_density
from cellwright.samples import cytoplasm, microscope
from cellwright.samples.texture import mottle
from cellwright.samples.tissue import Tissue, section

WEIGHTS = Path(__file__).parent.parent / "src/cellwright/methods/stain/weights"
SIDE = 96  # Of a training field, on the network's grid. It is drawn at twice that.
SHAPE = (2 * SIDE, 2 * SIDE)
COLOURS = [
    *[(microscope.DAB, microscope.HAEMATOXYLIN)] * 4,
    (microscope.OIL_RED_O, microscope.HAEMATOXYLIN),
    (microscope.PRUSSIAN_BLUE, microscope.FAST_RED),
]


def random_tissue(rng, *, nuclear):
    def spread(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    return Tissue(
        diameter=2 * GRID_DIAMETER * np.exp(0.2 * np.clip(rng.normal(), -2, 2)),
        variety=rng.uniform(0.08, 0.3),
        crowding=spread(0.25, 7) if nuclear else spread(0.1, 2),
        spacing=rng.uniform(0.7, 1.1) if nuclear else rng.uniform(0.75, 1.4),
        nests=rng.uniform(-0.8, 2),
        elongation=rng.uniform(0.15, 0.65),
        lumpiness=rng.uniform(0.01, 0.18),
        raggedness=spread(0.01, 0.14),
        positive=np.clip(rng.uniform(-0.1, 1.0), 0, 1) if nuclear else 0,
        swelling=rng.uniform(0.9, 1.45),
        stain=spread(0.5, 3.5),
        counterstain=spread(0.12, 1.2),
        unevenness=rng.uniform(0.1, 0.55),
        chromatin=spread(0.08, 0.55),
        cytoplasm=spread(0.06, 0.7),
        haze=spread(0.005, 0.12),
        glow=spread(0.03, 0.6),
        debris=spread(0.03, 1.2),
        holes=rng.uniform(-2.5, 0.5),
    )


def stain_around(nuclei, tissue, rng):
    cells = expand_labels(nuclei, tissue.diameter * rng.uniform(0.3, 1.5))
    count = cells.max() + 1
    load = rng.uniform(0.2, 1, count) * (rng.random(count) < rng.uniform(0.2, 1.2))
    kind = rng.choice(["droplets", "droplets", "fill", "membrane"])
    if kind == "droplets":
        radius = tissue.diameter * rng.uniform(0.1, 0.35)
        return tissue.stain * cytoplasm.droplets(cells, nuclei, load, radius, rng)[0]
    amount = cytoplasm.fill(cells, nuclei, load, rng.uniform(0.7, 2), rng) / 2
    if kind == "membrane":
        amount = 0.3 * amount + cytoplasm.membrane(cells, load, rng.uniform(0.8, 2), rng)
    return tissue.stain * amount


def photograph(truth, stain, tissue, rng):
    """Return the network's inputs, with the dyes misjudged as strokes would misjudge them."""
    colours = np.abs(COLOURS[rng.integers(len(COLOURS))] + rng.normal(0, 0.05, (2, 3)))
    counterstain = truth.counterstain
    if rng.random() < 0.2:  # A wash of stain over the tissue, which may end within the field.
        if rng.random() < 0.4:
            glass = (mottle(SHAPE, 25, rng) > rng.uniform(-0.5, 1)) & (truth.nuclei == 0)
            stain, counterstain = stain * ~glass, counterstain * ~glass
        stain = stain + rng.uniform(0, 0.6) * (counterstain > 1e-3)
    grey = tissue.counterstain * rng.uniform(0, 0.25) * np.exp(0.5 * mottle(SHAPE, 2, rng))
    third = np.abs(rng.normal(0.55, 0.15, 3))  # Tissue has a tint of its own.
    dyes = [(stain, colours[0]), (counterstain, colours[1]), (grey, third)]
    lamp = WHITE * np.exp(rng.uniform(0, 0.04) * mottle(SHAPE, 30, rng))[..., None]
    noise = rng.uniform(1, 5) if rng.random() < 0.85 else rng.uniform(5, 50)
    rgb = microscope.photograph(dyes, rng, lamp=lamp, blur=rng.uniform(0.4, 1.5), noise=noise)
    small = np.asarray(Image.fromarray(rgb).reduce(2))
    density = optical_density(small) - tissue_density(small)
    depth = tissue.counterstain * np.exp(rng.normal(0.05, 0.42))
    judged = [colours[0] + rng.uniform(0, 0.8) * colours[1] ** 2, colours[1] * depth]
    judged = [tuple(np.abs(colour * rng.normal(1, 0.07, 3))) for colour in judged]
    return features(density, Dyes(*judged).rounded())


def targets(nuclei):
    """Return the centre map, the mask, and the steps in y and x to each pixel's centre."""
    maps = np.zeros((4, *SHAPE), np.float32)
    y, x = np.indices(SHAPE)
    for label, window in enumerate(ndi.find_objects(nuclei), 1):
        if window is None:
            continue
        inside = nuclei[window] == label
        steps = np.array([axis[window][inside].mean() - axis[window][inside] for axis in (y, x)])
        width = 0.3 * np.sqrt(inside.sum() / np.pi) + 1
        peak = np.exp(-0.5 * (steps**2).sum(axis=0) / width**2)
        maps[:, *window][:, inside] = [peak, np.ones_like(peak), *(steps / GRID_DIAMETER)]
    return maps.reshape(4, SIDE, 2, SIDE, 2).mean(axis=(2, 4))


def example(seed, *, nuclear):
    rng = np.random.default_rng([seed, nuclear])
    tissue = random_tissue(rng, nuclear=nuclear)
    # At a size that is far off, neither nests nor chromatin may pass for nuclei: the estimate
    # of the diameter relies on that.
    scale = rng.choice([1, rng.uniform(0.2, 0.35), rng.uniform(3.2, 4.5)], p=[0.95, 0.03, 0.02])
    tissue = replace(tissue, diameter=tissue.diameter if scale == 1 else 2 * GRID_DIAMETER * scale)
    if scale < 1:
        tissue = replace(tissue, crowding=min(tissue.crowding, 1.5), debris=0)
    truth = section(SHAPE, tissue, rng)
    stain = truth.stain if nuclear else stain_around(truth.nuclei, tissue, rng)
    inputs = photograph(truth, stain, tissue, rng).transpose(2, 0, 1)
    return np.concatenate([inputs, targets(truth.nuclei * (scale == 1))]).astype(np.float16)


def turn(batch, rng):
    """Mirror and transpose a batch at random, and its steps with it."""
    for axis, channel in ((2, 5), (3, 6)):
        if rng.random() < 0.5:
            batch = batch.flip(axis)
            batch[:, channel] *= -1
    if rng.random() < 0.5:
        batch = batch.transpose(2, 3)[:, [0, 1, 2, 3, 4, 6, 5]]
    return batch


def train(network, examples, steps):
    rng, cross_entropy = np.random.default_rng(0), functional.binary_cross_entropy_with_logits

    def loss_of_a_batch():
        batch = turn(examples[rng.integers(len(examples), size=16)].float(), rng)
        guess, truth = network(batch[:, :3]), batch[:, 3:]
        return (
            6 * cross_entropy(guess[:, 0], truth[:, 0])
            + cross_entropy(guess[:, 1], truth[:, 1])
            + 2 * (truth[:, 1:2] ** 2 * (guess[:, 2:] - truth[:, 2:]).abs()).mean()
        )

    network.learn(loss_of_a_batch, steps)


def simulate(count, *, nuclear):
    with ProcessPoolExecutor() as pool:
        fields = list(pool.map(partial(example, nuclear=nuclear), range(count), chunksize=50))
    return torch.from_numpy(np.stack(fields))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fields", type=int, default=16000)
    parser.add_argument("--steps", type=int, default=32000)
    options = parser.parse_args()
    torch.manual_seed(0)
    network = Network(2, inputs=3, outputs=4)
    # The second network starts from the first, and needs a fraction of the training.
    for name, share in (("nucleus", 1), ("around", 3)):
        examples = simulate(options.fields // share, nuclear=name == "nucleus")
        train(network, examples, options.steps // share)
        network.export(WEIGHTS / f"{name}.safetensors")


if __name__ == "__main__":
    main()
