"""What holds for a whole image: which channel shows the walls, and how large the cells are."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.overlap import overlaps
from cellwright.arrays import IntArray
from cellwright.core.context import Context
from cellwright.core.image import Image, describe
from cellwright.errors import InputError
from cellwright.methods.membrane.diameter import SMALLEST, estimate_diameter, typical_diameter
from cellwright.methods.membrane.grid import Scale, wall_channel
from cellwright.methods.membrane.settings import MembraneSettings


@dataclass(frozen=True)
class Survey:
    """The scale, and the indices of the channels."""

    scale: Scale
    channel: int
    nuclei_channel: int | None


def survey_image(image: Image, settings: MembraneSettings, context: Context) -> Survey:
    """Take what the settings give, and estimate the rest."""
    spacing, wanted = _spacing(image, settings), (settings.nuclei_channel or "none")
    nuclei = None if wanted.lower() == "none" else image.channel_index(wanted)
    channels = [index for index in range(image.channel_count) if index != nuclei]
    if settings.channel:
        channels = [index for index in channels if index == image.channel_index(settings.channel)]
    if not channels:
        raise InputError(
            f"Channel {wanted} of {image.name} cannot show both walls and nuclei. "
            "Check channel and nuclei_channel."
        )
    diameter = _given_diameter(image, settings, spacing)
    if diameter is None or len(channels) > 1:
        step = context.step
        pixels = [step(wall_channel, image, channel=c, walls=settings.walls) for c in channels]
        estimates = [step(estimate_diameter, each, spacing, diameter, context) for each in pixels]
        best = int(np.argmax([estimate.support for estimate in estimates]))
        channels, diameter = [channels[best]], diameter or estimates[best].diameter
    return Survey(Scale(diameter, spacing, settings.detail), channels[0], nuclei)


def diameter_of(labels: IntArray, scale: Scale) -> float:
    """Return the diameter of a typical cell among another tool's."""
    cells, _, counts = overlaps(labels, labels)
    sizes = counts[cells > 0] * np.prod(scale.spacing)
    return max(typical_diameter(sizes, labels.ndim), SMALLEST) if sizes.any() else scale.diameter


def _spacing(image: Image, settings: MembraneSettings) -> tuple[float, ...]:
    if min(image.shape[-2:]) < SMALLEST:
        raise InputError(
            f"{image.name} has {describe(image.shape)} pixels, too few to hold a cell. "
            "If its axes are in another order, set axes."
        )
    return image.steps(settings.z_ratio)


def _given_diameter(
    image: Image, settings: MembraneSettings, spacing: tuple[float, ...]
) -> float | None:
    if not settings.diameter:
        return None
    pixels = image.across(settings.diameter, SMALLEST)
    if pixels < 2 * spacing[0]:
        raise InputError(
            f"In {image.name}, a diameter of {settings.diameter} is less than two steps between "
            "its planes, so cells cannot be followed from one to the next. Check diameter and "
            "pixel_size, or take the planes singly: axes=TYX."
        )
    return pixels
