"""What the axes of an image layer are. napari does not keep what its file said."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.core.axes import LETTERS, AxesError
from cellwright.core.image import describe
from cellwright.errors import InputError
from cellwright.io.images import header_of
from cellwright.io.series import Series

KNOWN_AXES = "cellwright axes"
"""The key, in a layer's metadata, of its axes where Cellwright has arranged them."""
_MOST_CHANNELS = 4


def finest(layer: Any) -> Any:
    """Return a layer's array. Of a pyramid, numpy would silently take the coarsest level."""
    return layer.data[0] if layer.multiscale else layer.data


def name_axes(layer: Any, given: str | None, dimensions: int, *, fluorescent: bool) -> str:
    """Return a letter for each axis of a layer's array, with T for all that sliders choose."""
    shape = finest(layer).shape
    header = header_of(Path(layer.source.path)) if layer.source.path else None
    if len(layer.metadata.get(KNOWN_AXES, "")) == len(shape):
        given = layer.metadata[KNOWN_AXES]
    given = given or _stated(layer, header)
    if given and len(given) != len(shape):
        raise InputError(
            f"{layer.name} has the shape {describe(shape)}, which does not fit axes={given}. "
            "Give one letter for each axis."
        )
    if given:
        given = _space_last(layer, given)
        return given.replace("Z", "T") if dimensions == 2 else given
    if dimensions == 2 and not layer.rgb and len(shape) == 3 and shape[0] in (3, 3 - fluorescent):
        return "CYX"
    if dimensions == 3 and layer.ndim > 2:
        # A volume that was made in the viewer, or given a z step there, has been called a stack.
        from_a_file = header is not None and len({*layer.scale[-3:]}) == 1
        if math.prod(shape[: layer.ndim - 2]) > 1 and (
            from_a_file or min(shape[layer.ndim - 3], shape[layer.ndim - 1]) <= _MOST_CHANNELS
        ):
            raise AxesError(shape, layer.name)
    space = "ZYX"[-min(dimensions, layer.ndim) :]
    return space.rjust(layer.ndim, "T") + ("S" if layer.rgb else "")


def _stated(layer: Any, header: Series | None) -> str | None:
    """Return the axes that a layer's file names, or else its own labels."""
    shape = finest(layer).shape
    if header and header.axes and {*header.axes} <= {*LETTERS}:
        if shape == header.shape:
            return header.axes
        if header.converted and shape == (*header.shape, 2):  # Grey, with opacity.
            return f"{header.axes}C"
    letters = "".join(label[:1].upper() for label in layer.axis_labels) + "S" * layer.rgb
    named = {*"YX"} <= {*letters} <= {*LETTERS} and len({*letters}) == len(shape)
    return letters if named else None


def _space_last(layer: Any, axes: str) -> str:
    """Move the channel slider before that of z, where ImageJ has it after.

    napari matches layers by their last axes, so a stack of labels could not lie on it otherwise.
    """
    axes = axes if layer.rgb or "C" in axes else axes.replace("S", "C")
    arranged = "".join(sorted(axes, key="TCZYXS".index))
    if arranged == axes or layer.multiscale or (axes[-1] == "S") != layer.rgb:
        return axes
    order = [axes.index(axis) for axis in arranged]
    sliders = order[: layer.ndim]
    placement = {
        name: [getattr(layer, name)[index] for index in sliders]
        for name in ("scale", "translate", "units", "axis_labels")
    }
    layer.metadata[KNOWN_AXES] = arranged
    layer.data = np.transpose(layer.data, order)
    for name, values in placement.items():
        setattr(layer, name, values)
    return arranged
