"""A layer's pixels and file, in a form that the worker can use without the viewer."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.core.axes import time_points
from cellwright.core.image import Image, Reading
from cellwright.core.units import PixelSize
from cellwright.io.flim import is_flim_file
from cellwright.io.images import header_of
from cellwright.io.sources import channel_files, open_file


@dataclass(frozen=True, eq=False)
class Source:
    """One image of a layer.

    Where the channels are several layers, `data` is a list of their arrays. Where the layer shows
    only the intensity of a FLIM file, `whole` is all of it. `time` is where its slider stands.
    """

    data: Any
    axes: str
    name: str
    pixel_size: PixelSize | None
    path: Path | None
    channel_names: tuple[str, ...] = ()
    whole: Image | None = None
    time: int = 0

    @property
    def whole_file(self) -> Path | None:
        """Its file, if it is all of that and goes by its name."""
        return self.path if self.path and self.path.name == self.name else None

    @cached_property
    def image(self) -> Image:
        """The image as the layer has it. Nothing is read."""
        if self.whole:
            return replace(self.whole, name=self.name, pixel_size=self.pixel_size)
        data, axes = self.data, self.axes
        if isinstance(data, list):
            data, axes = np.stack(data), f"C{axes}"
        frame = time_points(data, axes, self.name)[0]
        return Image(frame, self.name, self.pixel_size, self.channel_names)

    def open_image(self, how: Reading) -> Image:
        """Return the image, with what napari drops of its file: calibration, names, channels."""
        if not (path := self.path) or not path.exists():
            return self.image
        if self.whole and how.detector is how.frame is None:
            return self.image
        header, single = header_of(path), not isinstance(self.data, list)
        converted = header and header.converted
        if single and (self.whole or converted or is_flim_file(path) or channel_files(path, how)):
            frames = open_file(path, how, self.name)[0].frames
            image = frames[min(self.time, len(frames) - 1)]
            if image.signal or image.shape == self.image.shape:
                return replace(image, pixel_size=self.pixel_size or image.pixel_size)
        if header is None:
            return self.image
        image = replace(self.image, pixel_size=self.pixel_size or header.pixel_size)
        named = single and "C" in self.axes and len(header.channel_names) == image.channel_count
        return replace(image, channel_names=image.channel_names or header.channel_names * named)
