"""The image that the widget works on: a layer, at one position of its sliders."""

import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer

from cellwright.arrays import Array, FloatArray
from cellwright.core.image import Reading, Window
from cellwright.core.method import AnyMethod
from cellwright.core.units import PixelSize, micrometres_in
from cellwright.io.images import header_of
from cellwright.io.sources import channel_files
from cellwright.widgets.axes import finest, name_axes
from cellwright.widgets.image_layers import CHANNEL_NAMES, WHOLE
from cellwright.widgets.roles import is_result
from cellwright.widgets.source import Source

SAMPLE_SETTINGS = "cellwright settings"
"""The key, in the metadata of a sample's layer, of the settings that suit it."""
OTHER_CHANNELS = "cellwright channels"
"""The key of the ids of all the layers that are an image's channels, in order."""

_PREVIEW_SIDE = 1536
_PREVIEW_GRID = 256  # A small pan then asks for the same part, which is in the cache.


class Subject:
    """One image of a layer. Axes that the method does not take are fixed by their sliders."""

    def __init__(self, viewer: Any, layer: Any, axes: str | None, method: AnyMethod) -> None:
        self.layer = layer
        self._axes = name_axes(layer, axes, max(method.dimensions), fluorescent=method.fluorescent)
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
        fitting = {
            each.unique_id: each
            for each in viewer.layers
            if isinstance(each, ImageLayer)
            and not is_result(each)
            and finest(each).shape == shape
            and not {*self._axes} & {*"CS"}
        }
        self.alike = [each for each in fitting.values() if each != layer]
        self.layers = [fitting[n] for n in layer.metadata.get(OTHER_CHANNELS, ()) if n in fitting]
        if not self.layers and (method.joins_layers or not method.fluorescent):
            self.layers = _blended([*fitting.values()], layer)
        self.layers = self.layers or [layer]
        self.name = layer.name + "".join(f" [{index}]" for index in self._fixed.values())

    @cached_property
    def source(self) -> Source:
        """The pixels and their calibration. It is the same object until the layer changes."""
        path = self.layer.source.path and Path(self.layer.source.path)
        index = tuple(self._fixed.get(i, slice(None)) for i in range(len(self._axes)))
        data = [finest(each)[index] if self._fixed else finest(each) for each in self.layers]
        units = [micrometres_in(str(self.layer.units[index])) for index in self._space]
        steps = np.abs(self.layer.scale[self._space]) * [unit or 0 for unit in units]
        return Source(
            data if data[1:] else data[0],
            self._axes.replace("T", ""),
            path.name
            if path and not self._fixed and self.name in {path.stem, path.name.split(".")[0]}
            else self.name,
            PixelSize(tuple(float(f"{step:.7g}") for step in steps)) if steps.all() else None,
            path or None,
            tuple(each.name for each in self.layers)
            if data[1:]
            else self.layer.metadata.get(CHANNEL_NAMES, ()),
            None if data[1:] else self.layer.metadata.get(WHOLE),
            next(iter(self._fixed.values()), 0),
        )

    def suggested_settings(self) -> dict[str, object]:
        """Return the settings that suit a sample, and the anisotropy of a layer without units."""
        suggested, steps = (
            dict(self.layer.metadata.get(SAMPLE_SETTINGS, {})),
            self.layer.scale[self._space],
        )
        if len(steps) == 3 and steps[0] != steps[2] and not self.source.pixel_size:
            suggested["z_ratio"] = float(f"{abs(steps[0] / steps[2]):.7g}")
        return suggested

    def use_as_channel(self, viewer: Any, layer: Any, *, wanted: bool) -> None:
        """Add a layer to the image's channels, or take it out. They are in the viewer's order."""
        kept = (
            each for each in viewer.layers if (wanted if each == layer else each in self.layers)
        )
        self.layer.metadata[OTHER_CHANNELS] = tuple(each.unique_id for each in kept)

    def plane(self) -> "Subject":
        """Return the image's XY plane, on which regions are drawn."""
        flat = copy.copy(self)
        flat._space, flat.shape = self._space[-2:], self.shape[-2:]
        return flat

    def channels(self, how: Reading) -> list[str]:
        """Return the channels to choose from; none where napari already shows them as colours."""
        if self.layers[1:]:
            return [each.name for each in self.layers]
        if (path := self.source.path) and (files := channel_files(path, how)):
            return list(files)
        counts = [
            n for axis, n in zip(self._axes, finest(self.layer).shape, strict=True) if axis == "C"
        ]
        header = header_of(path) if path else None
        names = self.layer.metadata.get(CHANNEL_NAMES) or (header.channel_names if header else ())
        return list(names if len(names) == sum(counts) else map(str, range(sum(counts))))

    def reread(self) -> None:
        """Drop what is known of the pixels."""
        vars(self).pop("source", None)

    def same_as(self, other: "Subject") -> bool:
        """Say whether both describe the same pixels of the same layer."""
        traits = ("key", "name", "shape", "_axes", "layers")
        return all(getattr(self, trait) == getattr(other, trait) for trait in traits)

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
                if name == "units":  # napari goes on slicing in the old ones until this is set.
                    layer.scale = layer.scale

    def shares_plane(self, layer: Any, point: FloatArray) -> bool:
        """Say whether another layer's point lies at this image's position of the sliders."""
        if layer.ndim < self.layer.ndim or not self._fixed:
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

    def corners_in_view(self) -> Array:
        """Return the first and the last pixel on screen."""
        corners: Array = self.layer.corner_pixels
        if self.layer.multiscale:
            corners = corners * self.layer.downsample_factors[self.layer.data_level]
        return corners[:, self._space]

    def plane_on_show(self, viewer: Any) -> float:
        """Return where the slider of a stack stands."""
        return float(self.layer.world_to_data(viewer.dims.point)[self._space[0]])

    def part_in_view(self) -> Window | None:
        """Return the part that Live should preview, or None if the whole image is quick enough."""
        if np.prod(self.shape) <= 2 * _PREVIEW_SIDE**2:
            return None
        window = []
        for (low, high), size in zip(self.corners_in_view().T, self.shape, strict=True):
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


def _blended(layers: list[Any], chosen: Any) -> list[Any]:
    """Return the layers that make one picture with the chosen one, as napari splits channels."""
    pictures: list[list[Any]] = []
    for layer in layers:
        if pictures and layer.blending == "additive":
            pictures[-1].append(layer)
        else:
            pictures.append([layer])
    return next((picture for picture in pictures if chosen in picture), [])
