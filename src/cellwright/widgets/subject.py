"""The image that the widget works on: a layer, at one position of its sliders."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.arrays import FloatArray
from cellwright.core.axes import time_points
from cellwright.core.image import Image, Window, describe
from cellwright.core.units import PixelSize, micrometres_in
from cellwright.errors import InputError
from cellwright.io.images import TIFF_SUFFIXES, check_colour_model, read_calibration

SAMPLE_SETTINGS = "cellwright settings"
"""The key, in the metadata of a sample's layer, of the settings that suit it."""

_PREVIEW_SIDE = 1536
_PREVIEW_GRID = 256  # A small pan then asks for the same part, which is in the cache.


def finest(layer: Any) -> Any:
    """Return a layer's array. Of a pyramid, numpy would silently take the coarsest level."""
    return layer.data[0] if layer.multiscale else layer.data


@dataclass(frozen=True, eq=False)
class Source:
    """What the worker needs of a layer, so that it never touches the viewer."""

    data: Any
    axes: str
    name: str
    pixel_size: PixelSize | None
    path: Path | None

    @cached_property
    def image(self) -> Image:
        """The image as the layer has it. Nothing is read."""
        return Image(time_points(self.data, self.axes, self.name)[0], self.name, self.pixel_size)

    def open_image(self) -> Image:
        """Return the image. napari drops a file's calibration, so that is read from the file."""
        if self.path is None or not self.path.is_file():
            return self.image
        check_colour_model(self.path)
        if self.pixel_size is None and self.path.suffix.lower() in TIFF_SUFFIXES:
            return replace(self.image, pixel_size=read_calibration(self.path))
        return self.image


class Subject:
    """One image of a layer. Axes that the method does not take are fixed by their sliders."""

    def __init__(self, viewer: Any, layer: Any, axes: str | None, dimensions: int) -> None:
        self.layer = layer
        self._axes = _name_axes(layer, axes, dimensions)
        self._space = [index for index, axis in enumerate(self._axes) if axis in "ZYX"]
        sliders, shape = layer.world_to_data(viewer.dims.point), finest(layer).shape
        self._fixed = {
            index: int(np.clip(round(sliders[index]), 0, shape[index] - 1))
            for index, axis in enumerate(self._axes)
            if axis == "T"
        }
        self.shape = tuple(shape[index] for index in self._space)
        self.key = " ".join(map(str, (layer.unique_id, *self._fixed.values())))
        self.is_sample = SAMPLE_SETTINGS in layer.metadata
        self.suggested_settings = layer.metadata.get(SAMPLE_SETTINGS, {})
        self.name = layer.name + "".join(f" [{index}]" for index in self._fixed.values())

    @cached_property
    def source(self) -> Source:
        """The pixels and their calibration. It is the same object until the layer changes."""
        data, path = finest(self.layer), self.layer.source.path and Path(self.layer.source.path)
        if self._fixed:
            data = data[tuple(self._fixed.get(i, slice(None)) for i in range(len(self._axes)))]
        units = [micrometres_in(str(self.layer.units[index])) for index in self._space]
        steps = np.abs(self.layer.scale[self._space]) * [unit or 0 for unit in units]
        return Source(
            data,
            self._axes.replace("T", ""),
            path.name if path and not self._fixed and path.stem == self.name else self.name,
            PixelSize(tuple(float(f"{step:.7g}") for step in steps)) if steps.all() else None,
            path or None,
        )

    def channels(self) -> list[str]:
        """Return the channels to choose from; none where napari already shows them as colours."""
        counts = [
            n for axis, n in zip(self._axes, finest(self.layer).shape, strict=True) if axis == "C"
        ]
        return [str(index) for index in range(sum(counts))]

    def reread(self) -> None:
        """Drop what is known of the pixels."""
        vars(self).pop("source", None)

    def same_as(self, other: "Subject") -> bool:
        """Say whether both describe the same pixels of the same layer."""
        return all(getattr(self, a) == getattr(other, a) for a in ("key", "name", "shape", "_axes"))

    def placement(self, origin: tuple[int, ...] | None = None) -> dict[str, Any]:
        """Return the properties that put a layer exactly on the image, from its pixel `origin`."""
        layer, (rotate, shear, scale) = self.layer, self._linear()
        shift = rotate @ shear @ (scale * (origin or 0))
        return {
            "scale": scale,
            "translate": layer.translate[self._space] + shift,
            "rotate": rotate,
            "shear": shear if np.tril(shear, -1).any() else shear[np.triu_indices(len(shear), 1)],
            "affine": layer.affine.set_slice(self._space).affine_matrix,
            "units": [str(layer.units[index]) for index in self._space],
            "axis_labels": [layer.axis_labels[index] for index in self._space],
        }

    def place(self, layer: Any, origin: tuple[int, ...] | None = None) -> None:
        """Put a layer on the image, changing only what differs, since each change redraws it."""
        for name, value in self.placement(origin).items():
            current = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
            if not np.array_equal([*map(str, current)] if name == "units" else current, value):
                setattr(layer, name, value)

    def shares_plane(self, layer: Any, point: FloatArray) -> bool:
        """Say whether another layer's point lies at this image's position of the sliders."""
        if layer.ndim < self.layer.ndim:
            return True
        position = self.layer.world_to_data(layer.data_to_world(point))
        return all(round(position[axis]) == index for axis, index in self._fixed.items())

    def pixels_of(self, layer: Any, points: FloatArray) -> FloatArray:
        """Return where another layer's points lie in the image's array."""
        world = np.array([layer.data_to_world(point) for point in points])[:, -len(self.shape) :]
        physical = self.layer.affine.set_slice(self._space).inverse(world)
        rotate, shear, scale = self._linear()
        offsets = np.atleast_2d(physical) - self.layer.translate[self._space]
        pixels: FloatArray = np.linalg.solve(rotate @ shear * scale, offsets.T).T.round(4)
        return pixels

    def part_in_view(self) -> Window | None:
        """Return the part that Live should preview, or None if the whole image is quick enough."""
        if np.prod(self.shape) <= 2 * _PREVIEW_SIDE**2:
            return None
        corners = self.layer.corner_pixels
        if self.layer.multiscale:
            corners = corners * self.layer.downsample_factors[self.layer.data_level]
        window = []
        for (low, high), size in zip(corners.T[self._space], self.shape, strict=True):
            surplus = max(high - low - _PREVIEW_SIDE, 0) / 2
            start = int(np.clip(low + surplus, 0, size - 1)) // _PREVIEW_GRID * _PREVIEW_GRID
            stop = (int(high - surplus) // _PREVIEW_GRID + 1) * _PREVIEW_GRID
            window.append((start, min(max(stop, start + 1), size)))
        return tuple(window)

    def _linear(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the rotation and the shear, as matrices, and the scale of the spatial axes."""
        layer, part = self.layer, np.ix_(self._space, self._space)
        shear = np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1) if layer.shear.ndim == 1 else ...] = layer.shear
        return layer.rotate[part], shear[part], layer.scale[self._space]


def _name_axes(layer: Any, given: str | None, dimensions: int) -> str:
    """Return a letter for each axis of a layer's array, with T for all that sliders choose."""
    shape = finest(layer).shape
    if given and len(given) != len(shape):
        raise InputError(
            f"{layer.name} has the shape {describe(shape)}, which does not fit axes={given}. "
            "Give one letter for each axis."
        )
    if given:
        return given.replace("Z", "T") if dimensions == 2 else given
    if dimensions == 2 and not layer.rgb and len(shape) == 3 and shape[0] == 3:
        return "CYX"
    space = "ZYX"[-min(dimensions, layer.ndim) :]
    return space.rjust(layer.ndim, "T") + ("S" if layer.rgb else "")
