"""The targets and losses of FCOS, and the overlap branch's. Lengths are in diameters."""

from collections.abc import Sequence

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


def fcos_loss(
    answers: Sequence[Tensor], strides: Sequence[int], batch: Batch, design: Design
) -> Tensor:
    """Add the focal, IoU, centre-ness and overlap losses, over the number of positive locations."""
    plan = design.plan
    answer = torch.cat([each.float().flatten(2) for each in answers], dim=2).transpose(1, 2)
    locations, levels = _locations(answers, strides)
    offsets = (batch.places[:, None] - locations[:, None]) / plan.cell
    distances = offsets.square().sum(-1)
    if plan.published:
        farthest, ranges = (offsets.abs().amax(-1) + 0.5) * plan.cell, answer.new_tensor(_RANGES)
        fits = (farthest > ranges[levels, None]) & (farthest <= ranges[levels + 1, None])
        near = (offsets.abs().amax(-1) < 0.5) & fits
    else:
        near = (distances < _CENTRE**2) & (levels == 0)[:, None]
    own = near & (batch.heights < 1)[:, None]
    nearest = distances.masked_fill(~own, torch.inf).argmin(2)
    if plan.published:  # Equal boxes tie, and the nearest click wins.
        own &= functional.one_hot(nearest, own.shape[2]).bool()
    classes = (own.float() @ batch.labels).clamp(max=1)
    known = batch.known[:, *locations.long().T]
    # A plane just off a cell's centre is neither right nor wrong.
    judged = known[..., None] & ((classes > 0) | (near.float() @ batch.labels == 0))
    positive = own.any(2) & known
    rows, columns = positive.nonzero(as_tuple=True)
    ways, said = offsets[rows, columns, nearest[positive]], answer[positive]
    true, sides = torch.cat([0.5 - ways, 0.5 + ways], dim=1), said[:, SIDES].clamp(max=5).exp() / 2
    entropy = functional.binary_cross_entropy_with_logits
    total: Tensor = (
        (ops.sigmoid_focal_loss(answer[..., :CENTRENESS], classes) * judged).sum()
        - _iou(sides, true).log().sum()
        + entropy(said[:, CENTRENESS], centreness(true), reduction="sum")
    )
    if plan.overlap:
        middle = batch.signal.chunk(3, dim=1)[1] if design.stack else batch.signal
        overlaps = box_overlaps(middle, batch.places, plan.cell)[rows, nearest[positive]]
        total = total + entropy(said[:, OVERLAP], overlaps, reduction="sum")
    return total / positive.sum().clamp(min=len(answer))


def _locations(answers: Sequence[Tensor], strides: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Return the pixel on which each answer is centred, and its level."""
    grids = [
        torch.cartesian_prod(
            *(stride * torch.arange(n, device=each.device) for n in each.shape[2:])
        )
        for each, stride in zip(answers, strides, strict=True)
    ]
    levels = [torch.full_like(grid[:, 0], level) for level, grid in enumerate(grids)]
    return torch.cat(grids).float(), torch.cat(levels)


def _iou(first: Tensor, second: Tensor) -> Tensor:
    """Return the IoU of boxes that are given by their distances from one point."""

    def area(sides: Tensor) -> Tensor:
        return (sides[:, :2] + sides[:, 2:]).prod(1)

    shared = area(torch.minimum(first, second))
    return (shared / (area(first) + area(second) - shared)).clamp(min=1e-6)
