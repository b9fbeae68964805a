"""Clicks from other programs, which count planes in their own ways or not at all."""

from dataclasses import replace

import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.core.annotations import Click
from cellwright.core.image import Image
from cellwright.core.method import AnyMethod, Example


def fit_clicks(method: AnyMethod, example: Example) -> Example:
    """Give clicks the image's axes. Those made on a projection go to the brightest plane there."""
    image, clicks = example.image, example.annotations.clicks
    fitted = tuple(_from_slices(click, image) if click.in_slices else click for click in clicks)
    if method.joins_layers and len(image.shape) == 3:
        fitted = tuple(click if click.position[2:] else _lifted(click, image) for click in fitted)
    return (
        example if fitted == clicks else Example(image, replace(example.annotations, clicks=fitted))
    )


def _from_slices(click: Click, image: Image) -> Click:
    z, y, x = click.position
    position = (z // image.channel_count, y, x) if len(image.shape) == 3 else (y, x)
    return replace(click, position=position, in_slices=False)


def _lifted(click: Click, image: Image) -> Click:
    if not click.lies_in(image.shape[1:]):
        return click
    rows, columns = (slice(max(at - 3, 0), at + 4) for at in click.pixel)
    light = gaussian(np.nan_to_num(image.pixels[:, :, rows, columns]).mean(axis=(0, 2, 3)), 1.5)
    return replace(click, position=(float(light.argmax()), *click.position))
