"""From arrays with any order of axes to images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellwright.core.image import Lazy, describe
from cellwright.errors import InputError

LETTERS = "TCSZYX"
"""Time, channel, colour sample, and the three directions in space."""

_READINGS = {
    3: {"ZYX": "planes", "CYX": "channels", "TYX": "time points"},
    4: {"ZCYX": "planes of channels", "CZYX": "channels of planes", "TZYX": "stacks in time"},
    5: {"TZCYX": "ImageJ's order", "TCZYX": "OME's order"},
}


class AxesError(InputError):
    """An array does not say what its axes are.

    Attributes
    ----------
    readings : dict
        The likely values of `axes`, each with its meaning.
    """

    def __init__(self, shape: Sequence[int], name: str) -> None:
        rgb = len(shape) > 3 and shape[-1] in {3, 4}
        if len(shape) == 3 and shape[2] < min(shape[:2]) / 4:
            self.readings = {"YXC": "channels", "YXZ": "planes"}
        else:
            usual = _READINGS.get(len(shape) - rgb, {})
            self.readings = {axes + "S" * rgb: meaning for axes, meaning in usual.items()}
        hints = ", ".join(f"{axes} for {meaning}" for axes, meaning in self.readings.items())
        super().__init__(
            f"{name} has the shape {describe(shape)} and does not say what its axes are. "
            f"Set axes: {hints or 'a letter for each'}."
        )


def evident_axes(shape: Sequence[int], name: str) -> str:
    """Name the axes of a bare array, where there is only one sensible reading.

    Examples
    --------
    >>> evident_axes((480, 640, 3), "cells.png")
    'YXS'
    """
    if len(shape) == 2:
        return "YX"
    if len(shape) == 3 and shape[2] in {3, 4}:
        return "YXS"
    if len(shape) == 3 and shape[0] == 1:
        return "CYX"
    raise AxesError(shape, name)


def time_points(data: Any, axes: str, name: str) -> list[Lazy]:
    """Split an array into its time points, each as (C, Y, X) or (C, Z, Y, X), without reading it.

    A second or a fourth colour sample is opacity, and is dropped.
    """
    if len(axes) != len(data.shape):
        raise InputError(
            f"{name} has the shape {describe(data.shape)}, which does not fit axes={axes}. "
            "Give one letter for each axis."
        )
    sizes = dict(zip(axes, data.shape, strict=True))
    if not all(sizes.values()):
        raise InputError(f"{name} has no pixels.")
    if foreign := [axis for axis in axes if axis not in LETTERS and sizes[axis] > 1]:
        raise InputError(
            f"{name} has an axis {foreign[0]}, which is not supported. Split it first."
        )
    kept = [axis for axis in axes if sizes[axis] > 1 or axis in "YX"]
    colours = slice({2: 1, 4: 3}.get(sizes.get("S", 0)))
    data = data[tuple(0 if a not in kept else colours if a == "S" else slice(None) for a in axes)]
    data = np.transpose(data, [kept.index(axis) for axis in LETTERS if axis in kept])
    space = tuple(sizes[axis] for axis in "ZYX" if axis in kept)
    return list(data.reshape(sizes.get("T", 1), -1, *space))
