"""From images to the data and the properties of napari's layers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.core.image import Image
from cellwright.io.images import coarser_levels
from cellwright.widgets.axes import KNOWN_AXES

CHANNEL_NAMES = "cellwright channel names"
WHOLE = "cellwright image"
"""The key, in the metadata of a FLIM file's layer, of all that the file holds."""


def as_layer(
    image: Image, *, in_colour: bool = False, file: Path | None = None, later: Sequence[Image] = ()
) -> tuple[Any, dict[str, Any]]:
    """Return a layer that shows an image and its `later` time points, or a FLIM file's light.

    A large image stays unread. With its `file`, it gets the coarser levels that this has.
    """
    if image.signal:
        planes = {"decay": slice(None), "fit": slice(-1, None)}.get(image.signal.kind, slice(1))
        light = image.pixels[planes].sum(axis=0, dtype=np.float32)
        data, properties = as_layer(Image(light[None], image.name, image.pixel_size))
        properties["metadata"][WHOLE] = image
        return data, properties
    rgb = image.channel_count == 3 and in_colour
    sliders = "T" * bool(later) + "C" * (image.channel_count > 1 and not rgb)

    def arranged(data: Any) -> Any:
        return np.moveaxis(data, 0, -1) if rgb else data if "C" in sliders else data[0]

    if later:
        data = np.stack([arranged(frame.data) for frame in (image, *later)])
    elif image.is_large and (coarser := coarser_levels(file, image)):
        data = list(map(arranged, (image.data, *coarser)))
    else:
        data = arranged(image.data if image.is_large else image.pixels)
    axes = sliders + "ZYX"[-len(image.shape) :]
    metadata = {KNOWN_AXES: axes + "S" * rgb, CHANNEL_NAMES: image.channel_names}
    properties = {"name": image.name, "rgb": rgb, "metadata": metadata}
    if image.pixel_size and len(image.pixel_size.steps) >= len(image.shape):
        properties |= {"scale": (1,) * len(sliders) + image.spacing, "units": "um"}
    return data, properties
