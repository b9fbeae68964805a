"""One spot channel of one image, from its peaks to its rows of the table."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from cellwright.algorithms.spots import automatic_threshold
from cellwright.arrays import FloatArray
from cellwright.core.settings import ByChannel
from cellwright.methods.fish import marks, measure, survey
from cellwright.methods.fish.model import Layout, Probe
from cellwright.methods.fish.positions import Envelopes
from cellwright.methods.fish.settings import Count
from cellwright.methods.fish.spots import Candidates
from cellwright.methods.fish.stages import Stages

T = TypeVar("T")


@dataclass(frozen=True)
class SettledProbe(Probe):
    """A channel of one large image, with its noise at each scale."""

    noises: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Probed:
    """A channel's spots, what was in force for it, and the strengths of all its peaks."""

    channel: int
    name: str
    table: pd.DataFrame
    strengths: FloatArray
    width: float
    threshold: float
    offset: tuple[float, ...]
    expected: Count | None


def probe_channel(
    stages: Stages,
    channel: int,
    taught: Probe | None,
    layout: Layout | None,
    envelopes: Envelopes,
) -> Probed:
    """Apply the user's threshold, else the recipe's, else that which the image calls for."""
    image, settings, context = stages.block.image, stages.settings, stages.context
    index_of, found = stages.surveyed.channels.index, _candidates(stages, channel, taught, layout)

    def value_in(setting: ByChannel[T] | None) -> T | None:
        return setting.of(channel, index_of) if setting else None

    own, shift = value_in(settings.channel_thresholds), value_in(settings.offsets)
    expected = value_in(settings.expected_spots)
    usual = taught.threshold if taught else automatic_threshold(found.peaks.strengths)
    threshold, ndim = own or settings.spot_threshold or usual, len(image.shape)
    offset = shift.in_pixels(image.pixel_size, ndim) if shift else (0.0,) * ndim
    edits = tuple(
        (edit[0], click.position)
        for click in stages.block.annotations.clicks
        if (edit := marks.read_spot_edit(click.kind))
        and stages.surveyed.channels.own_index(edit[1]) == channel
    )
    table = context.step(
        measure.measure_spots,
        *(found, survey.channel(image, channel, context), envelopes, context),
        edits=edits,
        threshold=threshold,
        offset=offset,
        diameter=stages.diameter,
        ruler=stages.surveyed.ruler,
    )
    name, strengths = image.column_names[channel], found.peaks.strengths
    return Probed(channel, name, table, strengths, found.width, threshold, offset, expected)


def settle_probe(
    stages: Stages, channel: int, taught: Probe | None, layout: Layout | None
) -> Probe:
    """Return what a sample of a large image says about a channel, for all its blocks."""
    found = _candidates(stages, channel, taught, layout)
    threshold = taught.threshold if taught else automatic_threshold(found.peaks.strengths)
    return SettledProbe(channel, found.width, threshold, found.noises)


def _candidates(
    stages: Stages, channel: int, taught: Probe | None, layout: Layout | None
) -> Candidates:
    if isinstance(taught, SettledProbe):
        return stages.candidates(channel, taught.width, taught.noises)
    width, size = taught.width if taught else None, stages.block.image.pixel_size
    if width and layout and layout.pixel and size:
        width = float(np.clip(width * layout.pixel / size.steps[-1], 1, 20))
    return stages.candidates(channel, width)
