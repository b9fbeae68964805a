"""The targets and losses of FCOS, and the overlap branch's. Lengths are in diameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torchvision import ops

from cellwright.methods.detector.crops import Batch
from cellwright.methods.detector.model import Design
from cellwright.methods.detector.networks import CENTRENESS, OVERLAP, SIDES

_CENTRE = 0.3  # By default, only locations this near to a click are positive.
_RANGES = (0, 64, 128, 256, 512, torch.inf)  # Of a box's farthest side, in pixels, for each level.


def centreness(sides: Tensor) -> Tensor:
    """Return FCOS's centre-ness of (..., 4) distances to the top, left, bottom and right."""
    before, after = sides[..., :2], sides[..., 2:]
    return (torch.minimum(before, after) / torch.maximum(before, after)).prod(-1).sqrt()


def box_overlaps(signal: Tensor, places: Tensor, side: int) -> Tensor:
    """Return Manders' overlap coefficient in a box around each of (B, K, 2) places; 0 if empty."""
    light = signal.clamp(min=0) / signal.amax((2, 3), keepdim=True).clamp(min=1e-6)
    parts = torch.cat([light.prod(1, keepdim=True), light ** light.shape[1]], dim=1)
    pixels = torch.arange(signal.shape[-1], device=signal.device)
    rows, columns = ((pixels - places[..., None]).abs() <= side / 2).float().unbind(2)
    sums = torch.einsum("bky,bcyx,bkx->bkc", rows, parts, columns)
    norms = (sums[..., 1:] ** (1 / light.shape[1])).prod(-1)
    return (sums[..., 0] / norms.clamp(min=1e-30)).clamp(0, 1)


@dataclass(frozen=True)
class Targets:
    """What the network should say of a batch, at the N locations of all its levels.

    Attributes
    ----------
    classes, judged : (B, N, outputs) tensor
    positive : (B, N) tensor
    sides : (P, 4) tensor
        From each positive location to its box's top, left, bottom and right.
    overlaps : (P,) tensor or None
    """

    classes: Tensor
    judged: Tensor
    positive: Tensor
    sides: Tensor
    overlaps: Tensor | None


def targets_of(batch: Batch, strides: Sequence[int], design: Design) -> Targets:
    """Assign the clicks to locations."""
    plan, places = design.plan, batch.places
    locations, levels = _locations(batch.signal, strides)
    down, across = ((places[:, None, :, n] - locations[:, n, None]) / plan.cell for n in range(2))
    distances = down.square() + across.square()
    if plan.published:
        apart, ranges = torch.maximum(down.abs(), across.abs()), places.new_tensor(_RANGES)
        farthest = (apart + 0.5) * plan.cell
        fits = (farthest > ranges[levels, None]) & (farthest <= ranges[levels + 1, None])
        near = (apart < 0.5) & fits
    else:
        near = (distances < _CENTRE**2) & (levels == 0)[:, None]
    own = near & (batch.heights < 1)[:, None]
    known = batch.known[:, *locations.long().T]
    positive = own.any(2) & known
    rows, columns = positive.nonzero(as_tuple=True)
    nearest = distances[positive].masked_fill(~own[positive], torch.inf).argmin(1)
    if plan.published:  # Equal boxes tie, and the nearest click wins.
        own[positive] = functional.one_hot(nearest, own.shape[2]).bool()
    classes = (own.float() @ batch.labels).clamp(max=1)
    # A plane just off a cell's centre is neither right nor wrong.
    judged = known[..., None] & ((classes > 0) | (near.float() @ batch.labels == 0))
    ways, overlaps = (places[rows, nearest] - locations[columns]) / plan.cell, None
    if plan.overlap:
        middle = batch.signal.chunk(3, dim=1)[1] if design.stack else batch.signal
        overlaps = box_overlaps(middle, places, plan.cell)[rows, nearest]
    return Targets(classes, judged, positive, torch.cat([0.5 - ways, 0.5 + ways], dim=1), overlaps)


def fcos_loss(answers: Sequence[Tensor], targets: Targets) -> Tensor:
    """Add the focal, IoU, centre-ness and overlap losses, over the number of positive locations."""
    answer = torch.cat([each.float().flatten(2) for each in answers], dim=2).transpose(1, 2)
    said, entropy = answer[targets.positive], functional.binary_cross_entropy_with_logits
    total: Tensor = (
        (ops.sigmoid_focal_loss(answer[..., :CENTRENESS], targets.classes) * targets.judged).sum()
        - _iou(said[:, SIDES].clamp(max=5).exp() / 2, targets.sides).log().sum()
        + entropy(said[:, CENTRENESS], centreness(targets.sides), reduction="sum")
    )
    if targets.overlaps is not None:
        total = total + entropy(said[:, OVERLAP], targets.overlaps, reduction="sum")
    return total / max(len(said), len(answer))


def _locations(signal: Tensor, strides: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Return the pixel on which each answer is centred, and its level."""
    grids = [
        torch.cartesian_prod(
            *(torch.arange(0, side, stride, device=signal.device) for side in signal.shape[2:])
        )
        for stride in strides
    ]
    levels = [torch.full_like(grid[:, 0], level) for level, grid in enumerate(grids)]
    return torch.cat(grids).float(), torch.cat(levels)


def _iou(first: Tensor, second: Tensor) -> Tensor:
    """Return the IoU of boxes that are given by their distances from one point."""

    def area(sides: Tensor) -> Tensor:
        return (sides[:, :2] + sides[:, 2:]).prod(1)

    shared = area(torch.minimum(first, second))
    return (shared / (area(first) + area(second) - shared)).clamp(min=1e-6)
