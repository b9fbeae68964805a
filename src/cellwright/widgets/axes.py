"""What the axes of an image layer are. napari does not keep what its file said."""

from pathlib import Path
from typing import Any

import numpy as np

from cellwright.core.image import describe
from cellwright.errors import InputError
from cellwright.io.images import named_axes

KNOWN_AXES = "cellwright axes"
"""The key, in a layer's metadata, of its axes where Cellwright has arranged them."""


def finest(layer: Any) -> Any:
    """Return a layer's array. Of a pyramid, numpy would silently take the coarsest level."""
    return layer.data[0] if layer.multiscale else layer.data


def name_axes(layer: Any, given: str | None, dimensions: int, *, fluorescent: bool) -> str:
    """Return a letter for each axis of a layer's array, with T for all that sliders choose."""
    shape = finest(layer).shape
    if len(layer.metadata.get(KNOWN_AXES, "")) == len(shape):
        given = layer.metadata[KNOWN_AXES]
    elif not given and fluorescent and layer.source.path:
        given = named_axes(Path(layer.source.path), shape)
    if given and len(given) != len(shape):
        raise InputError(
            f"{layer.name} has the shape {describe(shape)}, which does not fit axes={given}. "
            "Give one letter for each axis."
        )
    if given:
        given = _space_last(layer, given) if fluorescent else given
        return given.replace("Z", "T") if dimensions == 2 else given
    if dimensions == 2 and not layer.rgb and len(shape) == 3 and shape[0] in (3, 3 - fluorescent):
        return "CYX"
    if dimensions == 3 and layer.ndim > 3 and shape[layer.ndim - 3] <= 4:
        raise InputError(
            f"{layer.name} has the shape {describe(shape)} and does not say what its axes are. "
            "Set axes under Advanced, such as ZCYX for a stack with channels."
        )
    space = "ZYX"[-min(dimensions, layer.ndim) :]
    return space.rjust(layer.ndim, "T") + ("S" if layer.rgb else "")


def _space_last(layer: Any, axes: str) -> str:
    """Move the channel slider before that of z, where ImageJ has it after.

    napari matches layers by their last axes, so a stack of labels could not lie on it otherwise.
    """
    arranged = "".join(sorted(axes, key="TCZYXS".index))
    if arranged == axes or layer.multiscale or (axes[-1] == "S") != layer.rgb:
        return axes
    order = [axes.index(axis) for axis in arranged]
    sliders = order[: layer.ndim]
    placement = {
        name: [getattr(layer, name)[index] for index in sliders]
        for name in ("scale", "translate", "units")
    }
    layer.metadata[KNOWN_AXES] = arranged
    layer.data = np.transpose(layer.data, order)
    for name, values in placement.items():
        setattr(layer, name, values)
    return arranged
