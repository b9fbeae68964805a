"""Running a network over a field, tile by tile."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cellwright.algorithms.threads import spans, spread
from cellwright.arrays import FloatArray
from cellwright.core.context import Context
from cellwright.methods.detector import networks
from cellwright.methods.detector.field import Field
from cellwright.methods.detector.model import Design, Detector, Plan
from cellwright.methods.detector.networks import CENTRENESS, OVERLAP, SIDES, Network
from cellwright.methods.detector.sightings import Sightings, thin

TILE = 384
_TILES_ON_CUDA = 16
_LEAST_CLASS = 0.05
Tile = tuple[int, tuple[int, int], tuple[int, int]]
"""A plane, and the rows and the columns that the tile answers for."""


def detect(field: Field, detector: Detector, context: Context, *, device: str) -> Sightings:
    """Find each output's cells. Scores are rescaled so that its threshold is at a half."""
    network = context.step(networks.restore, detector).to(networks.choose_device(device))
    seen = sight(field, network.eval(), detector.design, context)
    odds = seen.scores * (1 / detector.thresholds[seen.outputs] - 1)
    return replace(seen, scores=odds / (odds + (1 - seen.scores).clip(0)))


def sight(
    field: Field, network: Network, design: Design, context: Context, *, tile: int = TILE
) -> Sightings:
    """Return the network's sightings, with their raw scores."""
    device = next(network.parameters()).device
    step, halo, odd = network.strides[:3][-1], network.reach, not design.plan.backbone
    tiles = list(_tiles(field.signal.shape[1:], tile, step))
    # Beyond the image lies background, as in training.
    rims = [(halo, halo + step + 1 + -size % step) for size in field.signal.shape[2:]]
    padded = np.pad(field.signal, ((0, 0), (0, 0), *rims))
    height, width = (np.diff([t[1:] for t in tiles]).max(axis=0).ravel() + 2 * halo + odd).tolist()
    together = _TILES_ON_CUDA if device.type == "cuda" else 1

    @torch.inference_mode()
    def look(some: list[Tile]) -> list[Sightings]:
        context.checkpoint()
        windows = [
            with_neighbours(padded[:, :, y : y + height, x : x + width], z, stack=design.stack)
            for z, (y, _), (x, _) in some
        ]
        with networks.mixed_precision(device), _on_one_thread():
            answers = network(torch.from_numpy(np.stack(windows)).to(device))
            levels = ([level[row].float() for level in answers] for row in range(len(some)))
            return [
                _read(own, network.strides, design.plan, each, halo)
                for own, each in zip(levels, some, strict=True)
            ]

    batches = [tiles[first : first + together] for first in range(0, len(tiles), together)]
    parts = spread(look, batches, context.threads if device.type == "cpu" else 1)
    seen = Sightings.joined([each for part in parts for each in part])
    limits = np.subtract(field.signal.shape[1:], 0.51)
    inside = np.flatnonzero(((seen.places > -1.5) & (seen.places < limits + 1)).all(axis=1))
    return thin(replace(seen, places=seen.places.clip(-0.49, limits)).only(inside), field.cell)


def with_neighbours(signal: FloatArray, z: int, *, stack: bool) -> FloatArray:
    """Return a plane's channels; for a stack, between those of the planes below and above."""
    planes = np.clip([z - 1, z, z + 1] if stack else [z], 0, signal.shape[1] - 1)
    return np.concatenate([signal[:, plane] for plane in planes])


def ranking_score(classes: Tensor, centreness: Tensor, overlap: Tensor | None) -> Tensor:
    """Return the score of FCOS or, given the overlap, the paper's."""
    return classes * (centreness if overlap is None else (centreness + overlap) / 1.5)


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """Share out tiles, and not torch's own sums, whose last digits depend on the threads."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def _tiles(shape: tuple[int, ...], side: int, step: int) -> Iterator[Tile]:
    """Cut each plane into nearly equal tiles, on the network's coarsest lattice."""
    rows, columns = [
        [(a * step, b * step) for a, b in spans(-(-size // step), side // step)]
        for size in shape[1:]
    ]
    return itertools.product(range(shape[0]), rows, columns)


def _read(
    levels: list[Tensor], strides: tuple[int, ...], plan: Plan, tile: Tile, halo: int
) -> Sightings:
    """Turn the answers for one tile into boxes: all likely ones as published, else the peaks."""
    z, (top, bottom), (left, right) = tile
    rows = []
    for level, stride in zip(levels, strides, strict=True):
        chances = level[: OVERLAP + 1].contiguous().sigmoid()
        classes = chances[:-2]
        scores = ranking_score(
            classes, level[CENTRENESS].sigmoid(), chances[-1] if plan.overlap else None
        )
        likely = classes > _LEAST_CLASS
        if not plan.published:
            likely &= scores == functional.max_pool2d(scores, 3, 1, 1)
        outputs, y, x = likely.nonzero(as_tuple=True)
        at, sides = (
            stride * torch.stack([y, x], 1),
            level[SIDES, y, x].T.clamp(max=5).exp() * plan.cell / 2,
        )
        box = torch.cat([at - sides[:, :2], at + sides[:, 2:]], 1)
        rows.append(torch.column_stack([at, box, scores[likely], outputs]).cpu())
    table = torch.cat(rows)
    if plan.published:
        from torchvision import ops  # noqa: PLC0415  Slow to load.

        table = table[ops.batched_nms(table[:, 2:6], table[:, 6], table[:, 7].long(), 0.5)]
    found = table.numpy().astype(float)
    found[:, :6] += np.tile((top - halo, left - halo), 3)
    found = found[((found[:, :2] >= (top, left)) & (found[:, :2] < (bottom, right))).all(axis=1)]
    places = np.column_stack([np.full(len(found), z), (found[:, 2:4] + found[:, 4:6]) / 2])
    return Sightings(
        places, found[:, 4:6] - found[:, 2:4], found[:, 6].clip(0, 1), found[:, 7].astype(int)
    )
