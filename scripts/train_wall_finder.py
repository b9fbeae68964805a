"""Train the networks that find walls, on simulated tissue alone.

It takes about 30 minutes on two cores.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from u_network import Network

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import normalise, resize, resize_nearest
from cellwright.algorithms.interfaces import seams
from cellwright.algorithms.wall_finder import GRID_DIAMETER, features
from cellwright.samples.packing import Packing, pack

WEIGHTS = Path(__file__).parent.parent / "src/cellwright/methods/membrane/weights"
SIDES = {2: 176, 3: 80}  # Of a simulated field, on the network's grid.


def process(image, outside, rng):
    """Treat an image as people do before they save it."""
    image = image.astype(np.float32)
    if rng.random() < 0.3:
        image = gaussian(image, rng.uniform(0.4, 1.2))
    low = np.quantile(image, rng.uniform(0, 0.15)) if rng.random() < 0.2 else image.min()
    if outside.mean() > 0.15 and rng.random() < 0.4:  # The background is subtracted, to black.
        low = min(np.quantile(image[outside], rng.uniform(0.5, 0.97)), np.quantile(image, 0.75))
        image = np.where(gaussian(image, 2) > low, image, low)
    high = np.quantile(image, rng.uniform(0.97, 1)) if rng.random() < 0.2 else image.max()
    image = (image.clip(low, high) - low) / (high - low + 1e-6)
    return image ** rng.uniform(0.6, 1.4) if rng.random() < 0.3 else image


def example(seed, *, ndim):
    rng = np.random.default_rng([seed, ndim])
    section = ndim == 2 and rng.random() < 0.06  # Planes of a stack, where walls may lie flat.
    diameter = np.exp(rng.uniform(np.log(13), np.log(34 if ndim == 3 or section else 50)))
    side = SIDES[ndim] * diameter / GRID_DIAMETER / np.exp(0.25 * np.clip(rng.normal(), -2, 2))
    plan, shape = Packing.random(diameter, rng), (round(side),) * 2
    if ndim == 3 or section:
        shape = (round((1.3 * diameter if section else side) / plan.z_step), *shape)
    tissue = pack(shape, plan, rng)
    image, cells = process(tissue.walls, tissue.cells == 0, rng), tissue.cells
    if rng.random() < 0.04:  # An empty field, or the wrong channel.
        noise = gaussian(rng.poisson(np.exp(rng.uniform(-4, 5)), shape), rng.uniform(0, 1))
        image, cells = (noise if rng.random() < 0.7 else tissue.nuclei), 0 * cells
    planes = [len(image) // 2 + step for step in range(-2, 3)] if section else [...]
    grid, fields = (SIDES[ndim],) * ndim, []
    for plane in planes:
        labels = resize_nearest(cells[plane], grid)
        inputs = np.moveaxis(features(normalise(resize(image[plane], grid))), -1, 0)
        fields.append(np.concatenate([inputs, [seams(labels), labels == 0]]).astype(np.float16))
    return fields


def simulate(count, ndim):
    with ProcessPoolExecutor() as pool:
        fields = pool.map(partial(example, ndim=ndim), range(count), chunksize=10)
        return torch.from_numpy(np.stack([field for some in fields for field in some]))


def draw_batch(examples, rng):
    """Cut out windows and mirror them at random. Some are as thin as a short stack."""
    ndim, side = examples.ndim - 2, examples.shape[-1]
    size, count = ((96, 96), 12) if ndim == 2 else ((40, 40, 40), 6)
    if ndim == 3 and rng.random() < 0.15:
        size = (rng.choice([8, 16]), 56, 56)
    windows = []
    for index in rng.integers(len(examples), size=count):
        starts = [rng.integers(side - n + 1) for n in size]
        window = examples[index, :, *(slice(s, s + n) for s, n in zip(starts, size, strict=True))]
        window = window.flip([axis for axis in range(1, ndim + 1) if rng.random() < 0.5])
        windows.append(window.transpose(-1, -2) if rng.random() < 0.5 else window)
    return torch.stack(windows).float()


def train(examples, steps):
    ndim, rng = examples.ndim - 2, np.random.default_rng(0)
    network = Network(2, 2, 2) if ndim == 2 else Network(3, 2, 2, (16, 24, 32), last_size=1)

    def loss_of_a_batch():
        batch = draw_batch(examples, rng)
        # In bfloat16, torch's gradients of a stack that is two planes deep are wrong.
        with torch.autocast("cpu", torch.bfloat16, enabled=batch.shape[2] > 16):
            guess = network(batch[:, :2])
        losses = functional.binary_cross_entropy_with_logits(
            guess.float(), batch[:, 2:], reduction="none"
        )
        return losses[:, 0].mean() + 0.3 * losses[:, 1].mean()

    network.learn(loss_of_a_batch, steps)
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=1.0, help="scales fields and steps")
    effort = parser.parse_args().effort
    for ndim, fields, steps in ((2, 4000, 16000), (3, 1200, 15000)):
        torch.manual_seed(0)
        network = train(simulate(round(effort * fields), ndim), round(effort * steps))
        network.export(WEIGHTS / f"walls_{ndim}d.safetensors")


if __name__ == "__main__":
    main()
