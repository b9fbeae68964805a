"""Pictures of an image with its result."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
import PIL.Image
from PIL import ImageColor, ImageDraw, ImageFont

from cellwright.algorithms.grids import nearest
from cellwright.arrays import Array, BoolArray, ByteArray
from cellwright.core.image import Image
from cellwright.core.method import EXCLUDED_COLOUR, AnyMethod
from cellwright.core.result import Result
from cellwright.study.overview import Overview

COLOURMAP = "turbo"
_CHANNELS = np.array(
    [(1, 0, 1), (0, 1, 1), (1, 1, 0), (1, 0.3, 0), (0.2, 0.3, 1), (0, 1, 0), (1, 1, 1)]
)
Ranges = Sequence[Sequence[float]]
"""Each channel's black and white."""


def draw(
    method: AnyMethod, image: Image, result: Result, ranges: Ranges, *, side: int
) -> PIL.Image.Image:
    """Outline each object in the colour of its class. Of a stack, the middle plane is shown."""
    height, width = image.shape[-2:]
    scale, middle = min(side / max(height, width), 1), image.shape[0] // 2
    rows, columns = (nearest(size, max(round(size * scale), 1)) for size in (height, width))

    def shrink(array: Array) -> Array:
        plane = array[..., middle, :, :] if len(image.shape) == 3 else array
        return plane.take(rows, -2).take(columns, -1)

    picture = _display(method, shrink(image.pixels[: len(ranges)]), ranges)
    for name, layer in method.layers.items():
        if layer.continuous:
            light = method.brightness(result) if result.details else image.pixels.sum(axis=0)
            picture = _weighted(shrink(result.layers[name]), shrink(np.asarray(light)))
        if layer.colour and not layer.outlined:
            picture[_outline(shrink(result.layers[name]))] = ImageColor.getrgb(layer.colour)
    if method.layers:
        labels, palette = shrink(result.layers["labels"]), _palette(method, result)
        painted = labels > 0 if method.finds_classes else _outline(labels)
        # The outlines of classes would cover the picture, so they get one of their own.
        canvas = np.zeros_like(picture) if method.finds_classes else picture
        canvas[painted] = palette[result.objects["label"].searchsorted(labels[painted])]
        picture = np.hstack([picture, canvas]) if method.finds_classes else picture
    drawn = PIL.Image.fromarray(picture)
    _add_points(drawn, method, result, scale, middle)
    return drawn


def draw_overview(
    method: AnyMethod, overview: Overview, result: Result, ranges: Ranges
) -> PIL.Image.Image:
    """Show a large image small, with a dot for each object."""
    picture = _display(method, overview.small[: len(ranges)], ranges)
    places = (result.objects[["y", "x"]].to_numpy(float) / overview.shrinkage).astype(int)
    picture[*places.clip(0, np.subtract(picture.shape[:2], 1)).T] = _palette(method, result)
    return PIL.Image.fromarray(picture)


def as_jpeg(picture: PIL.Image.Image, side: int = 800) -> str:
    """Return a picture in base64, no wider or higher than `side`."""
    jpeg, small = io.BytesIO(), picture.copy()
    small.thumbnail((side, side), PIL.Image.Resampling.BOX)
    small.save(jpeg, "JPEG", quality=80 if side > 200 else 55, subsampling=0 if side > 200 else 2)
    return base64.b64encode(jpeg.getvalue()).decode()


def with_scale_bar(picture: PIL.Image.Image, pixel: float, unit: str) -> PIL.Image.Image:
    """Add a bar of a round length, about a fifth of the width, at the bottom right."""
    power = 10 ** math.floor(math.log10(picture.width * pixel / 5))
    length = max(n * power for n in (1, 2, 5) if n * power <= picture.width * pixel / 5 * 1.001)
    pen, size = ImageDraw.Draw(picture), max(picture.width // 36, 10)
    right, bottom, bar = picture.width - size, picture.height - size, round(length / pixel)
    pen.rectangle(
        (right - bar - size // 2, bottom - 2 * size, right + size // 2, bottom + size // 2), "black"
    )
    pen.rectangle((right - bar, bottom - size // 4, right - 1, bottom), "white")
    font = ImageFont.truetype(_font(), size)
    pen.text(
        (right - bar / 2, bottom - size / 2),
        f"{length:g} {unit.replace('u', 'µ')}",
        "white",
        font,
        "ms",
    )
    return picture


def _font() -> str:
    from matplotlib.font_manager import findfont  # noqa: PLC0415  Slow to load.

    return findfont("DejaVu Sans")


def _palette(method: AnyMethod, result: Result) -> ByteArray:
    """Return each object's colour."""
    colours = {name: ImageColor.getrgb(c) for name, c in method.colours(result.objects).items()}
    palette = np.array(
        [colours[name] for name in method.classes(result.objects)], np.uint8
    ).reshape(-1, 3)
    palette[method.greyed(result.objects).to_numpy(bool)] = ImageColor.getrgb(EXCLUDED_COLOUR)
    return palette


def _add_points(
    picture: PIL.Image.Image, method: AnyMethod, result: Result, scale: float, plane: int
) -> None:
    """Draw what has no label image, near the plane on show: spots as rings, and cells as boxes."""
    pen, table = ImageDraw.Draw(picture), result.all_tables[method.plotted]
    near = np.flatnonzero(abs(table["z"] - plane) <= 2) if "z" in table else np.arange(len(table))
    centres = (table[["x", "y"]].to_numpy(float)[near] + 0.5) * scale - 0.5
    if not method.layers:
        halves = table[["box_width", "box_height"]].to_numpy(float)[near] * scale / 2
        for centre, half, colour in zip(
            centres, halves, _palette(method, result)[near].tolist(), strict=True
        ):
            pen.rectangle((*centre - half, *centre + half), outline=tuple(colour))
    elif method.plotted != "objects":
        for centre in centres:
            pen.ellipse((*centre - 4, *centre + 4), outline="white")


def _display(method: AnyMethod, channels: Array, ranges: Ranges) -> ByteArray:
    """Return a colour picture from black to its brightest, or each channel in its own colour."""
    values = np.nan_to_num(channels[: len(_CHANNELS)], posinf=0, neginf=0).astype(np.float32)
    low, high = np.array(ranges, np.float32)[: len(values)].T
    if not method.fluorescent:
        return np.moveaxis((values[:3] * (245 / (high.max() or 1))).clip(0, 255), 0, -1).astype(
            np.uint8, "C"
        )
    shares = ((np.moveaxis(values, 0, -1) - low) / np.where(high > low, high - low, 1)).clip(0, 1)
    colours = _CHANNELS[: len(values)] if len(values) > 1 else _CHANNELS[-1:]
    return np.asarray((shares @ (235 * colours).astype(np.float32)).clip(0, 255), np.uint8)


def _weighted(values: Array, brightness: Array) -> ByteArray:
    """Return a quantity as hue, from blue to red, and the brightness as value."""
    from matplotlib import colormaps  # noqa: PLC0415  Slow to load.

    low, high = usual_range(values, brightness)
    hues = colormaps[COLOURMAP]((values - low) / (high - low))[..., :3]
    return np.asarray(255 * hues * shading(brightness)[..., None], np.uint8)


def usual_range(values: Array, brightness: Array) -> tuple[float, float]:
    """Return the range of a colour bar: that of nearly all the light, and a little more."""
    shown = np.isfinite(values) & (brightness > 0)
    if not shown.any():
        return 0.0, 1.0
    every = slice(None, None, np.count_nonzero(shown) // 50_000 + 1)
    ends = np.quantile(
        values[shown][every], [0.01, 0.99], weights=brightness[shown][every], method="inverted_cdf"
    )
    return 0.95 * float(ends[0]), 1.05 * float(ends[1])


def shading(brightness: Array) -> Array:
    """Return how bright to show each pixel, from 0 to 1. The root keeps dim cells visible."""
    white = np.quantile(brightness, 0.99) or brightness.max() or 1
    return np.asarray(np.sqrt((brightness / white).clip(0, 1)), np.float32)


def _outline(labels: Array) -> BoolArray:
    padded = np.pad(labels, 1, "edge")
    neighbours = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    return np.asarray((labels > 0) & np.any([labels != other for other in neighbours], axis=0))
