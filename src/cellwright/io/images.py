"""From image files of any format to images, with their calibration and channel names."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from cellwright.core.axes import evident_axes, time_points
from cellwright.core.image import Image
from cellwright.errors import InputError
from cellwright.io import pictures, tiffs, vendors, zarrs
from cellwright.io.files import reading
from cellwright.io.series import Series, check_size

_READERS = {
    **dict.fromkeys(tiffs.SUFFIXES, tiffs.read_series),
    zarrs.SUFFIX: zarrs.read_series,
    **dict.fromkeys(pictures.SUFFIXES, pictures.read_series),
    **dict.fromkeys(vendors.SUFFIXES, vendors.read_series),
}
SUFFIXES = tuple(_READERS)
"""The files of a folder that are taken for images."""

_COLOURS = ("red", "green", "blue")


@dataclass(frozen=True, eq=False)
class Scene:
    """One position of a file, with its time points. `index` is None where it is the only one."""

    index: int | None
    frames: list[Image]


def read_series(path: Path) -> list[Series]:
    """Read a file's header. Any other suffix is left to Pillow, which goes by the contents."""
    with reading(path, "an image"):
        return _READERS.get(path.suffix.lower(), pictures.read_series)(path)


def read_scenes(path: Path, *, axes: str | None = None, name: str | None = None) -> list[Scene]:
    """Open every scene of a file. The pixels of a large one are read when they are needed."""
    found = read_series(path)
    with reading(path, "an image"):
        return [
            Scene(index if found[1:] else None, frames_of(each, axes, name or path.name))
            for index, each in enumerate(found)
        ]


def frames_of(series: Series, axes: str | None, name: str, level: int = 0) -> list[Image]:
    """Return a scene's time points. The user's `axes` overrule those of the file."""
    order, data = axes or series.axes or evident_axes(series.shape, name), series.levels()[level]
    if len(order) < data.ndim:  # Users and files each may leave out the axes of length 1.
        data = data[tuple(0 if size == 1 else slice(None) for size in series.shape)]
    if len(order) > data.ndim == len(series.axes or "") and {*(series.axes or "")} <= {*order}:
        order = "".join(axis for axis in order if axis in (series.axes or ""))
    check_size(data.shape, order, name)
    frames, names = time_points(data, order, name), series.channel_names * ("C" in order)
    if "S" in order and frames[0].shape[0] == 3 * len(names) > 3:
        names = tuple(f"{channel} {colour}" for channel in names for colour in _COLOURS)
    names *= len(names) == frames[0].shape[0]
    return [Image(frame, name, series.pixel_size, names) for frame in frames]


def header_of(path: Path) -> Series | None:
    """Return the first scene of a file that another reader has opened, if its format is known."""
    known = path.suffix.lower() in SUFFIXES and path.exists()
    return _header(path.absolute(), path.stat().st_mtime_ns) if known else None


@lru_cache
def _header(path: Path, _modified: int) -> Series:
    return read_series(path)[0]


def coarser_levels(path: Path | None, image: Image) -> list[Any]:
    """Return a large image at lower resolutions, unread: its file's own, or every nth pixel."""
    levels: list[Any] = []
    if path and not (found := read_series(path))[1:] and found[0].axes:
        numbers = range(1, len(found[0].levels()))
        levels = [frames_of(found[0], None, image.name, n)[0].data for n in numbers]
    while max((last := (levels or [image.data])[-1]).shape[-2:]) > 4096:
        levels.append(last[..., ::4, ::4])
    return levels


def count_pixels(path: Path) -> int:
    """Return the pixels of a file's first image from its header or, failing that, its bytes."""
    try:
        series = read_series(path)[0]
    except InputError:  # It is reported when the file is analysed.
        return path.stat().st_size
    axes = series.axes or "Z" * len(series.shape)
    return math.prod(n for axis, n in zip(axes, series.shape, strict=True) if axis not in "TS")
