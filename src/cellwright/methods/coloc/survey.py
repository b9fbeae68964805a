"""What holds for a whole image: the channels to read, and the size of its cells."""

from dataclasses import dataclass

import numpy as np

from cellwright.arrays import Array, FloatArray
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.units import Length
from cellwright.errors import InputError
from cellwright.methods.coloc.model import Assay, ColocModel
from cellwright.methods.coloc.settings import ColocSettings
from cellwright.methods.detector import blobs
from cellwright.methods.detector.field import Field, is_bright_field, prepare

_LARGE = 512  # Pixels. A recipe's cells may exceed a small crop, but not this.


@dataclass(frozen=True)
class Survey:
    """The diameter and the steps along each axis are in pixels of x."""

    channels: tuple[int, ...]
    diameter: float
    steps: tuple[float, ...]
    bright_field: bool
    units: tuple[float, ...] = ()  # Of the signal, if not a block's own.

    @property
    def cell(self) -> FloatArray:
        """A diameter, in pixels along each axis."""
        return np.asarray(np.divide(self.diameter, self.steps))

    def pixels(self, image: Image, context: Context) -> tuple[Array, ...]:
        """Return the channels, as the same arrays each time."""
        return tuple(context.step(Image.finite_channel, image, index) for index in self.channels)

    def field(self, image: Image, cell: int, context: Context) -> Field:
        """Return the image as a detector sees it."""
        return context.step(
            prepare,
            self.pixels(image, context),
            diameter=self.diameter,
            steps=self.steps,
            cell=cell,
            bright_field=self.bright_field,
            units=self.units,
            threads=context.threads,
        )


def survey_image(
    image: Image,
    model: ColocModel,
    settings: ColocSettings,
    context: Context,
    clicks: tuple[tuple[float, ...], ...] = (),
) -> Survey:
    """Follow the settings, else the model; else look at the image, where it is clicked if it is."""
    assay, steps = model.assay, image.steps(settings.z_ratio)
    if assay:
        channels = _as_taught(image, assay, settings)
    else:
        chosen = map(image.channel_index, settings.channels or ())
        channels = tuple(dict.fromkeys(chosen)) or tuple(range(image.channel_count))
    pixels = Survey(channels, 0, steps, False).pixels(image, context)
    if model.detector:
        bright_field = model.detector.design.bright_field
        if model.detector.design.stack != (len(steps) == 3):
            taught, given = ("stacks", "a plane") if len(steps) == 2 else ("planes", "a stack")
            raise InputError(
                f"{image.name} is {given}, and the recipe was taught on {taught}. Teach another."
            )
    else:
        bright_field = context.step(is_bright_field, pixels)
    if settings.diameter:
        diameter = image.across(settings.diameter, blobs.SMALLEST)
    elif assay:
        both = assay.pixel and image.pixel_size
        diameter = assay.diameter * ((assay.pixel or 1) / image.spacing[-1] if both else 1)
        if not blobs.SMALLEST <= diameter <= _LARGE:
            image.across(Length(float(f"{diameter:.3g}"), "px"), blobs.SMALLEST)
    else:
        diameter = context.step(blobs.estimate_diameter, pixels, clicks, bright_field=bright_field)
    return Survey(channels, diameter, steps, bright_field)


def _as_taught(image: Image, assay: Assay, settings: ColocSettings) -> tuple[int, ...]:
    """Find the recipe's channels: by name where both have names, unless others are asked for."""
    taught = Image(np.empty((assay.count, 1, 1)), channel_names=assay.names)
    own = [name.casefold() for name in image.channel_names]
    wanted = [assay.names[index] for index in assay.channels] if assay.names else []
    remedy = "Set channels to name those that stand for the recipe's, in order."
    try:
        asked = tuple(map(taught.channel_index, settings.channels or ()))
    except InputError:
        asked = (-1,)
    if settings.channels and asked != assay.channels:
        if len(settings.channels) != len(assay.channels):
            raise InputError(
                f"The detector was trained on {len(assay.channels)} channels, and channels names "
                f"{len(settings.channels)}. Train it again, or name as many."
            )
        return tuple(map(image.channel_index, settings.channels))
    if {*own} & {name.casefold() for name in assay.names} and len({*own}) == len(own):
        if missing := [name for name in wanted if name.casefold() not in own]:
            raise InputError(
                f'{image.name} has no channel "{missing[0]}", which the recipe needs; it has '
                f"{', '.join(image.channel_names)}. {remedy}"
            )
        return tuple(map(image.channel_index, wanted))
    if image.channel_count != assay.count:
        raise InputError(
            f"{image.name} has {image.channel_count} channel{'s' * (image.channel_count > 1)} "
            f"and the recipe was taught on {assay.count}. {remedy}"
        )
    return assay.channels
