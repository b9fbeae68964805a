"""Train a network that finds fluorescent nuclei.

Stacks are all simulated. Planes are simulated too, mixed with three quarters of the fluorescence
images of the 2018 Data Science Bowl (BBBC038, CC0) in $CELLWRIGHT_DATA/nuclei/dsb2018. The rest
are held out for the benchmark. On one core, the 2D network takes 20 minutes and the 3D one 40.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import tifffile
import torch
from torch.nn import functional
from u_network import Network

from cellwright.algorithms.counterstain_finder import GRID_DIAMETERS, features
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import nearest, normalise, resize, resize_nearest
from cellwright.algorithms.labels import moments_of
from cellwright.samples.counterstain import Culture, blotches, grow, image_of

WEIGHTS = Path(__file__).parent.parent / "src/cellwright/methods/counterstain/weights"
FIELDS = {2: (144, 144), 3: (32, 64, 64)}
NOT_NUCLEI = -1  # The label of objects far from the grid's size, which must give no centres.


def bowl_images():
    """Return the images that teach, with their labels."""
    paths = sorted(Path(os.environ["CELLWRIGHT_DATA"], "nuclei/dsb2018").glob("*_image.tif"))
    return [
        (tifffile.imread(path), tifffile.imread(str(path).replace("_image", "_labels")))
        for index, path in enumerate(paths)
        if index % 4 != 3
    ]


def process(image, empty, rng):
    """Treat an image as people do before they save it."""
    if rng.random() < 0.15:
        image = gaussian(image, rng.uniform(0.4, 1.0))
    low = image.min()
    if empty.mean() > 0.2 and rng.random() < 0.25:  # The background is cut off, to black.
        low = np.quantile(image[empty], rng.uniform(0.2, 0.9))
    high = np.quantile(image, rng.uniform(0.93, 1)) if rng.random() < 0.2 else image.max()
    image = (image.clip(low, max(high, low)) - low) / (abs(high - low) + 1e-6)
    if rng.random() < 0.3:
        image = image ** rng.uniform(0.6, 1.4)
    return np.round(image * rng.uniform(12, 255)) if rng.random() < 0.2 else image


def field(image, labels, grid, rng):
    """Put an image on the grid. Something brighter may lie out of view."""
    gain = np.exp(-rng.uniform(0, 2.5)) if rng.random() < 0.25 else rng.uniform(0.8, 1.3)
    inputs = features(normalise(resize(image, grid)) * np.float32(gain))
    cover = resize(labels != 0, grid)
    known = np.concatenate([inputs, cover[..., None]], axis=-1).astype(np.float16)
    return known, resize_nearest(labels, grid).astype(np.int16)


def simulated(ndim, rng):
    grid, kind = FIELDS[ndim], rng.random()
    pixels = np.exp(rng.uniform(np.log(0.6), np.log(2))) if ndim == 2 else rng.uniform(0.8, 1.4)
    zoom = np.exp((0.2 if ndim == 2 else 0.24) * np.clip(rng.normal(), -2.2, 2.2))
    if kind < 0.1:
        zoom = rng.uniform(3.5, 9) if kind < 0.07 or ndim == 3 else rng.uniform(0.17, 0.27)
    plan = Culture.random(GRID_DIAMETERS[ndim] * pixels * zoom, rng)
    shape = [round(size * pixels) for size in grid]
    if zoom < 1 / 3:  # Few enough to be drawn quickly.
        plan = Culture(**vars(plan) | {"cover": plan.cover / 3})
    dye, labels = grow(shape, plan, rng)
    planes = slice(None)
    if ndim == 3:
        planes = nearest(shape[0], round(shape[0] / np.exp(rng.uniform(0, np.log(4)))))
    if kind > 0.96:  # An empty field.
        dye, labels = plan.background * np.exp(0.2 * blotches(shape, 40, rng)), 0 * labels
    image = process(image_of(dye, planes, plan, rng), labels[planes] == 0, rng)
    return field(image, np.where(labels > 0, NOT_NUCLEI, 0) if kind < 0.1 else labels, grid, rng)


def real(image, labels, rng):
    """Zoom, stretch, shade and dirty a real image; return a part that is a field at least."""
    diameter = np.sqrt(4 / np.pi * np.median(np.bincount(labels.ravel())[1:]))
    zoom = GRID_DIAMETERS[2] / diameter * np.exp(0.2 * np.clip(rng.normal(), -2.2, 2.2))
    grid = np.maximum(np.multiply(image.shape, zoom * np.exp(rng.normal(0, 0.08, 2))), 96)
    image = normalise(image.astype(np.float32))
    if rng.random() < 0.5:
        image *= np.exp(rng.uniform(0, 0.6) * blotches(image.shape, 2 * diameter, rng))
        image += rng.uniform(0, 0.15) * np.exp(0.5 * blotches(image.shape, 3 * diameter, rng))
    if rng.random() < 0.3:
        image = gaussian(image, diameter * rng.uniform(0.02, 0.07))
    if rng.random() < 0.3:
        image += rng.normal(0, rng.uniform(0, 0.008) * diameter, image.shape) * (0.3 + image**0.5)
    known, labels = field(process(image, labels == 0, rng), labels, grid.astype(int), rng)
    places = np.argwhere(labels)
    for centre in places[rng.integers(len(places), size=2)] + rng.integers(-40, 40, (2, 2)):
        top, left = np.clip(centre - 72, 0, np.maximum(np.subtract(labels.shape, 144), 0))
        yield tuple(a[top : top + 144, left : left + 144].copy() for a in (known, labels))


def targets(labels):
    """Return how central each pixel is in what is seen of its nucleus, the way there, a weight."""
    ndim, places = labels.ndim, np.nonzero(labels > 0)
    result = np.zeros((*labels.shape, ndim + 2), np.float32)
    if len(places[0]):
        moments, own = moments_of(labels.clip(0).astype(np.int32)), labels[places] - 1
        ways = moments.centroids[own] - np.transpose(places)
        inverses = np.linalg.inv(np.nan_to_num(moments.covariances) + 1.5 * np.eye(ndim))
        central = np.exp(-0.8 * np.einsum("ni,nij,nj->n", ways, inverses[own], ways))
        typical = np.pi / 2 / ndim * GRID_DIAMETERS[ndim] ** ndim
        weight = np.sqrt(typical / moments.sizes[own]).clip(0.5, 2)
        result[places] = np.column_stack([central, 2 * ways / GRID_DIAMETERS[ndim], weight])
    return result


def draw_batch(sources, ndim, rng):
    """Cut out windows and mirror them at random. Some are as thin as a section."""
    size, count = ((96, 96), 12) if ndim == 2 else ((rng.choice([24, 32]), 40, 40), 6)
    if ndim == 3 and rng.random() < 0.15:
        size = (rng.choice([8, 16]), 40, 40)
    windows = []
    for index in range(count):
        fields = sources[index % len(sources)]
        known, labels = fields[rng.integers(len(fields))]
        starts = [rng.integers(side - n + 1) for side, n in zip(labels.shape, size, strict=True)]
        if ndim == 3:  # A monolayer lies in the middle.
            starts[0] = (starts[0] + (len(labels) - size[0]) // 2) // 2
        ways = rng.choice([1, -1], ndim)
        window = tuple(slice(s, s + n) for s, n in zip(starts, size, strict=True))
        mirror = tuple(slice(None, None, way) for way in ways)
        known, labels = known[window][mirror], labels[window][mirror]
        if rng.random() < 0.5:
            known, labels = known.swapaxes(ndim - 2, ndim - 1), labels.swapaxes(-2, -1)
        judged = np.full((*size, 1), labels.min() != NOT_NUCLEI)
        windows.append(np.concatenate([known, judged, targets(labels)], -1, dtype=np.float32))
    return torch.from_numpy(np.stack(windows)).movedim(-1, 1)


def train(sources, ndim, steps):
    rng = np.random.default_rng(0)
    network = Network(2, 2, 4, (24, 48, 64)) if ndim == 2 else Network(3, 2, 5, (16, 32, 48), 1)

    def loss_of_a_batch():
        batch = draw_batch(sources, ndim, rng)
        # In bfloat16, torch's gradients of a stack that is two planes deep are wrong.
        with torch.autocast("cpu", torch.bfloat16, enabled=batch.shape[2] > 16):
            guess = network(batch[:, :2]).float()
        cover, judged, central = batch[:, 2], batch[:, 3], batch[:, 4]
        ways, weight = batch[:, 5:-1], batch[:, -1]
        entropy = functional.binary_cross_entropy_with_logits
        astray = functional.smooth_l1_loss(guess[:, 2:], ways, reduction="none", beta=0.1)
        return (
            1.5 * ndim * entropy(guess[:, 0], central)
            + entropy(guess[:, 1], cover, judged * (1 + weight / 2))
            + 1.5 * (astray.sum(1) * weight).mean()
        )

    network.learn(loss_of_a_batch, steps)
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndim", type=int, choices=(2, 3))
    parser.add_argument("--effort", type=float, default=1.0, help="scales fields and steps")
    ndim, effort = vars(parser.parse_args()).values()
    fields, steps = (round(effort * n) for n in ((6000, 22000) if ndim == 2 else (2600, 26000)))
    rng = np.random.default_rng(ndim)
    sources = [[simulated(ndim, rng) for _ in range(fields)]] * 2
    if ndim == 2:
        pairs = bowl_images() * (fields // 150 + 1)
        sources.append([part for pair in pairs for part in real(*pair, rng)])
    torch.manual_seed(0)
    train(sources, ndim, steps).export(WEIGHTS / f"nuclei_{ndim}d.safetensors")


if __name__ == "__main__":
    main()
