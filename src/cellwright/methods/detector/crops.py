"""Batches for training: turned, mirrored and zoomed crops of the lessons, with their clicks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cellwright.arrays import FloatArray, IntArray
from cellwright.methods.detector.inference import with_neighbours
from cellwright.methods.detector.lessons import Lesson
from cellwright.methods.detector.model import Design

_SOILED = 0.3
_NEAREST = 28  # The most clicks in one crop.
_OVERLAID = 0.375  # The share of crops onto which a second is added.


@dataclass(frozen=True)
class Batch:
    """Crops with their clicks.

    Attributes
    ----------
    signal : (B, C, Y, X) tensor
    known : (B, Y, X) tensor
    places : (B, K, 2) tensor
        Of the nearest cells, in the crop's pixels. Spare rows lie far away.
    heights : (B, K) tensor
        How far each is from the crop's plane: below 1 it is in it, and from 2 on it is not.
    labels : (B, K, outputs) tensor
    """

    signal: Tensor
    known: Tensor
    places: Tensor
    heights: Tensor
    labels: Tensor

    def to(self, device: torch.device) -> "Batch":
        """Move it to a device."""
        return Batch(*(part.to(device) for part in vars(self).values()))


class Cropper:
    """Draws crops, most of them near clicks, and those of rare classes more often.

    With `overlays`, some are the sum of two, placed so that two cells coincide or just touch.
    Light adds up, so this shows double positives and their look-alikes where none was clicked.
    """

    def __init__(
        self, lessons: Sequence[Lesson], design: Design, *, holding_back: bool, overlays: bool
    ) -> None:
        self._lessons, self._design, self._overlays = lessons, design, overlays
        self._side, self._cell = design.plan.crop, design.plan.cell
        self._margin = margin = round(0.85 * self._side)
        known = [each.known(holding_back=holding_back) for each in lessons]
        rim = ((0, 0), (0, 0), (margin, margin), (margin, margin))
        self._signals = [np.pad(each.field.signal, rim) for each in lessons]
        self._known = [np.pad(each[None], rim) for each in known]
        self._clicks = np.vstack([_numbered(n, e.places) for n, e in enumerate(lessons)])
        self._labels = np.vstack([each.labels for each in lessons])
        self._cells = np.flatnonzero(self._labels.any(axis=1))
        self._depths = np.array([max(0.3 * each.field.cell[0], 0.501) for each in lessons])
        ground = [_numbered(n, np.argwhere(each)[::7]) for n, each in enumerate(known)]
        self._ground = np.vstack([*ground, self._clicks[:1]])
        aside = np.concatenate([e.lie_in(e.held_back, e.places) & holding_back for e in lessons])
        kinds = np.column_stack([self._labels, ~self._labels.any(axis=1)]) & ~aside[:, None]
        chances = np.sqrt((kinds / kinds.sum(axis=0).clip(3)).sum(axis=1))
        self._chances = chances / chances.sum()

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        """Return a batch."""
        extra = round(_OVERLAID * count) * self._overlays
        anchors = self._clicks[rng.choice(len(self._clicks), count + extra, p=self._chances)]
        at = rng.uniform(-0.35, 0.35, (count + extra, 2)) * self._side
        anywhere = extra + np.flatnonzero(rng.random(count - extra) < 0.4)
        anchors[anywhere] = self._ground[rng.integers(len(self._ground), size=len(anywhere))]
        turns, apart = rng.uniform(0, 7, extra), rng.uniform(0.6, 1.1, extra)
        gaps = np.where(rng.random(extra) < 0.5, rng.uniform(0, 0.12, extra), apart) * self._cell
        at[count:] = at[:extra] + (gaps * np.array([np.sin(turns), np.cos(turns)])).T
        shifted = rng.random(len(anchors)) < 0.4 * self._design.stack
        anchors[:, 1] += shifted * rng.normal(0, 2, len(anchors))
        signal, known, places, heights, labels = self._cut(anchors, at, rng)
        signal[:extra] += signal[count:]
        known[:extra] &= known[count:]
        spare = count - extra

        def both(part: Tensor, blank: float) -> Tensor:
            second = torch.cat([part[count:], torch.full_like(part[:spare], blank)])
            return torch.cat([part[:count], second], dim=1) if extra else part

        return Batch(
            signal[:count], known[:count], both(places, 1e4), both(heights, 9), both(labels, 0)
        )

    def _cut(
        self, anchors: FloatArray, at: FloatArray, rng: np.random.Generator
    ) -> tuple[Tensor, ...]:
        """Cut crops in which each anchor, a lesson and a place in it, lies `at` from the middle."""
        count, side, margin = len(anchors), self._side, self._margin
        warps = _warps(count, rng)
        centres = anchors[:, 2:] - np.einsum("bi,bij->bj", at, warps)
        sources, planes, corners = (
            anchors[:, 0].astype(int),
            np.empty(count, int),
            np.empty((count, 2), int),
        )
        windows = []
        for row, source in enumerate(sources):
            signal, known = self._signals[source], self._known[source]
            planes[row] = z = np.clip(round(anchors[row, 1]), 0, known.shape[1] - 1)
            last = np.subtract(known.shape[2:], 2 * margin)
            corners[row] = top, left = np.clip(centres[row].round(), 0, last).astype(int)
            box = np.s_[:, :, top : top + 2 * margin, left : left + 2 * margin]
            seen = with_neighbours(signal[box], z, stack=self._design.stack)
            windows.append(np.concatenate([seen, known[box][:, z]]))
        offsets = np.moveaxis(np.indices((side, side), np.float32), 0, -1) - (side - 1) / 2
        grid = offsets.reshape(-1, 2) @ warps + (centres - corners + 0.5)[:, None]
        flat = torch.from_numpy(
            (grid[..., ::-1] / margin).astype(np.float32).reshape(count, side, side, 2)
        )
        cut = functional.grid_sample(torch.from_numpy(np.stack(windows)), flat, align_corners=False)
        signal = self._dim(cut[:, :-1], rng)
        if not self._design.bright_field:
            self._soil(signal, rng)
        return signal, cut[:, -1] > 0.5, *self._clicks_in(sources, planes, centres, warps)

    def _dim(self, signal: Tensor, rng: np.random.Generator) -> Tensor:
        """Vary each channel's gain, and add noise to some crops."""
        design, count = self._design, len(signal)
        spreads = (0.06, 0.2) if design.bright_field else (0.2, 0.12)
        gains = rng.normal(0, spreads[0], (count, design.channels)) + rng.normal(
            0, spreads[1], (count, 1)
        )
        gains = np.tile(np.exp(gains), signal.shape[1] // design.channels)[..., None, None]
        levels = rng.uniform(-0.5, 0.5, (count, 1, 1, 1)).clip(0) * (
            0.4 if design.bright_field else 1
        )
        noise = rng.standard_normal(signal.shape, np.float32) * levels.astype(np.float32)
        return signal * torch.from_numpy(gains).float() + torch.from_numpy(noise)

    def _soil(self, signal: Tensor, rng: np.random.Generator) -> None:
        """Add to some crops what is bright and no cell: a fibre, a tissue's edge, or a speck."""
        cell, side, channels = self._cell, self._side, self._design.channels
        y, x = np.indices((side, side), np.float32) / cell
        for row in np.flatnonzero(rng.random(len(signal)) < _SOILED):
            turn, (top, left) = rng.uniform(0, 7), rng.uniform(0, side / cell, 2)
            along = (y - top) * np.cos(turn) + (x - left) * np.sin(turn)
            across = (y - top) * np.sin(turn) - (x - left) * np.cos(turn)
            across += rng.normal(0, 0.15) * along**2 + rng.normal(0, 0.1) * np.sin(3 * along)
            width, kind = rng.uniform(0.05, 0.14), rng.integers(3)
            width *= rng.uniform(1, 5) if kind == 1 else 1
            shape = np.exp(-0.5 * (across / width) ** 2)
            if kind == 0:
                shape *= np.exp(-0.5 * (along / width) ** 2)
            elif kind == 1:
                shape = np.where(across < 0, shape, np.exp(-np.abs(across) / rng.uniform(0.2, 0.8)))
            if kind:
                lumps = np.sin(rng.uniform(1, 6) * along) * np.cos(rng.uniform(0, 6) * across)
                shape *= np.exp(0.5 * lumps)
            gains = np.exp(rng.uniform(0.7, 4)) * rng.random(channels) ** 2
            soil = np.tile(gains, len(signal[row]) // channels)[:, None, None] * shape
            signal[row] += torch.from_numpy(soil)

    def _clicks_in(
        self, sources: IntArray, planes: IntArray, centres: FloatArray, warps: FloatArray
    ) -> tuple[Tensor, ...]:
        cells = self._clicks[self._cells]
        heights = np.abs(cells[:, 1] - planes[:, None]) / self._depths[sources, None]
        away = (cells[:, 0] != sources[:, None]) | (heights >= 2)
        places = (cells[:, 2:] - centres[:, None]) @ np.linalg.inv(warps) + 1e4 * away[..., None]
        nearest = np.argsort(np.abs(places).max(axis=2), axis=1)[:, :_NEAREST]
        rows = np.arange(len(sources))[:, None]
        parts = places[rows, nearest] + (self._side - 1) / 2, heights[rows, nearest]
        return tuple(
            torch.from_numpy(p).float() for p in (*parts, self._labels[self._cells][nearest])
        )


def _numbered(number: int, places: FloatArray | IntArray) -> FloatArray:
    return np.column_stack([np.full(len(places), float(number)), places])


def _warps(count: int, rng: np.random.Generator) -> FloatArray:
    """Return matrices that take a step in a crop to one in its lesson."""
    turns = rng.uniform(0, 2 * np.pi, count)
    warps = np.array([[np.cos(turns), np.sin(turns)], [-np.sin(turns), np.cos(turns)]]).T
    zooms = np.exp(0.07 * (rng.normal(size=(count, 2, 1)) + rng.normal(size=(count, 1, 1))))
    return np.asarray(
        warps * zooms * np.stack([rng.choice([1, -1], count), np.ones(count)], 1)[..., None]
    )
