"""A small picture of an image with its result."""

import base64
import io

import numpy as np
import PIL.Image
from PIL import ImageColor

from cellwright.arrays import Array, BoolArray, ByteArray
from cellwright.core.image import Image
from cellwright.core.method import EXCLUDED_COLOUR, AnyMethod
from cellwright.core.result import Result

COLOURMAP = "turbo"


def overlay(method: AnyMethod, image: Image, result: Result, *, side: int = 800) -> str:
    """Return a JPEG, in base64, in which each object is outlined in the colour of its class."""
    height, width = image.shape[-2:]
    scale = min(side / max(height, width), 1)
    rows, columns = (
        np.linspace(0, size - 1, max(round(size * scale), 1)).round().astype(int)
        for size in (height, width)
    )

    def shrink(array: Array) -> Array:
        """Sample the middle plane."""
        middle = array[..., array.shape[-3] // 2, :, :] if len(image.shape) == 3 else array
        return middle.take(rows, -2).take(columns, -1)

    picture = _display(shrink(image.pixels[:3]))
    for name, layer in method.layers.items():
        if layer.continuous and (brightness := method.brightness(result)) is not None:
            picture = _weighted(shrink(result.layers[name]), shrink(brightness))
        if layer.colour and not layer.outlined:
            picture[_outline(shrink(result.layers[name]))] = ImageColor.getrgb(layer.colour)
    colours = {name: ImageColor.getrgb(c) for name, c in method.colours(result.objects).items()}
    palette = np.array([(0, 0, 0), *(colours[name] for name in method.classes(result.objects))])
    palette[1:][method.greyed(result.objects)] = ImageColor.getrgb(EXCLUDED_COLOUR)
    labels = shrink(method.labels_of(result))
    edge = _outline(labels)
    rows = np.where(
        labels > 0,
        result.objects["label"].searchsorted(labels.ravel()).reshape(labels.shape) + 1,
        0,
    )
    if method.finds_classes:  # Their outlines would cover the picture.
        picture = np.hstack([picture, palette[rows].astype(np.uint8)])
    else:
        picture[edge] = palette[rows[edge]]
    jpeg = io.BytesIO()
    PIL.Image.fromarray(picture).save(jpeg, "JPEG", quality=80, subsampling=0)
    return base64.b64encode(jpeg.getvalue()).decode()


def _display(channels: Array) -> ByteArray:
    """Return up to three channels as colours, from black to their brightest."""
    colours = np.nan_to_num(channels.take(range(3), 0, mode="clip").astype(np.float32), posinf=0)
    brightest = np.quantile(colours[:, ::4, ::4], 0.999) or 1
    return np.moveaxis((colours * (245 / brightest)).clip(0, 255), 0, -1).astype(np.uint8, "C")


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
