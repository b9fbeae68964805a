"""TIFF files: plain, ImageJ's, OME, and those of slide scanners."""

import logging
import math
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from cellwright.arrays import Array
from cellwright.core.units import micrometres_in
from cellwright.errors import InputError
from cellwright.io.series import (
    LAZY_FROM,
    Series,
    check_size,
    palette_colours,
    pixel_size_of,
    printers_inks,
)

SUFFIXES = (".tif", ".tiff", ".svs", ".ndpi", ".btf")
_CHUNK = 1024
_MOST_SEGMENT_BYTES = 4 << 30
# A TIFF's own resolution is usually a printer's. No microscope has pixels as large as 600 dpi.
_LARGEST_PIXEL = 40.0

# What it would log about a damaged file is raised here, in one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_series(path: Path) -> list[Series]:
    """Open each scene. The other series of a scanner's file only show the glass and the label."""
    with tifffile.TiffFile(path) as tiff:
        if tiff.pages.first.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            raise printers_inks(path.name)
        text = tiff.ome_metadata
        headers = ElementTree.fromstring(text).findall("{*}Image/{*}Pixels") if text else []
        for header in headers:
            check_size([int(header.get(f"Size{axis}", 1)) for axis in "TCZYX"], "TCZYX", path.name)
        scenes = tiff.series[:1] if tiff.is_svs or tiff.is_ndpi else tiff.series
        for series in scenes:
            check_size(series.shape, series.axes, path.name)
            _check_whole(tiff, series, path.name)
        lazy = sum(math.prod(series.shape) for series in scenes) >= LAZY_FROM
        return [
            _described(
                path, tiff, index, headers[index] if len(headers) == len(scenes) else None, lazy
            )
            for index in range(len(scenes))
        ]


def _check_whole(tiff: Any, series: Any, name: str) -> None:
    """Refuse a file that was cut short. tifffile would give its first planes, or zeros."""
    file, key = tiff.filehandle, series.keyframe
    file.seek(tiff.pages.next_page_offset)
    following = file.read(tiff.tiff.offsetsize)[:: -1 if tiff.byteorder == "<" else 1]
    broken_off = int.from_bytes(following) >= file.size
    planes = (tiff.imagej_metadata or {}).get("images", 1) if series is tiff.series[0] else 1
    too_few = math.prod(series.shape) < planes * key.imagelength * key.imagewidth
    missing = series.kind == "ome" and any(page is None for page in series.pages)
    ends = (start + n for start, n in zip(key.dataoffsets, key.databytecounts, strict=False))
    promised = key.nbytes if key.compression == 1 and not key.is_tiled else 0
    beyond = key.parent is tiff and max(*ends, promised // 8) > file.size
    missing |= key.is_tiled and len(key.dataoffsets) < math.prod(key.chunked)
    if (broken_off and not tiff.is_ndpi) or too_few or missing or beyond:
        raise InputError(
            f"{name} lacks some of its pixels. It was cut short, or needs the other files of its "
            "set. Copy it again."
        )
    if key.compression != 1 and math.prod(key.chunks) * key.dtype.itemsize > _MOST_SEGMENT_BYTES:
        raise InputError(
            f"{name} claims over {_MOST_SEGMENT_BYTES >> 30} GB in one compressed piece. "
            "If it is not damaged, save it in tiles."
        )


def _described(path: Path, tiff: Any, index: int, ome: Any, lazy: bool) -> Series:
    series = tiff.series[index]
    shape, axes, key, colours = series.shape, series.axes, series.keyframe, None
    if key.photometric == tifffile.PHOTOMETRIC.PALETTE and key.colormap is not None:
        table = key.colormap.T
        colours = palette_colours((table >> 8 if table.max() > 255 else table).astype(np.uint8))
    if "S" in axes and "C" not in axes and not lazy and _are_channels(key):
        axes = axes.replace("S", "C")
    if colours is not None and colours.ndim == 2:
        shape, axes = (*shape, 3), f"{axes}S"
    named = not any(a in "QI" and n > 1 for a, n in zip(axes, shape, strict=True))
    names = () if ome is None else tuple(c.get("Name", "") for c in ome.findall("{*}Channel"))
    return Series(
        shape,
        axes if named else None,
        partial(_levels, path, index, colours, lazy=lazy),
        pixel_size_of(_steps(tiff, key) if ome is None else _ome_steps(ome)),
        names if all(names) and "C" in axes else (),
        converted=colours is not None,
    )


def _are_channels(page: Any) -> bool:
    """Say whether a pixel's last sample holds light. Writers call any fourth one opacity."""
    if page.samplesperpixel not in {2, 4}:
        return False
    last = page.asarray().take(-1, page.axes.index("S"))
    opaque = np.iinfo(last.dtype).max if last.dtype.kind in "iu" else 1
    return bool(last.min() < last.max() and np.mean(last == opaque) < 0.2)


def _ome_steps(pixels: Any) -> list[float]:
    return [
        float(pixels.get(f"PhysicalSize{axis}", 0))
        * (micrometres_in(pixels.get(f"PhysicalSize{axis}Unit", "um")) or 0)
        for axis in "ZYX"
    ]


def _steps(tiff: Any, page: Any) -> list[float]:
    """Return z, y and x steps, 0 where unknown."""
    if aperio := tiff.is_svs and re.search(r"\|\s*MPP\s*=\s*([\d.]+)", page.description):
        return [0, float(aperio[1]), float(aperio[1])]
    imagej, (across, down) = tiff.imagej_metadata or {}, page.resolution
    if "unit" in imagej:
        plane, depth = (
            micrometres_in(str(imagej.get(key, imagej["unit"])).replace("\\u00B5", "u")) or 0
            for key in ("unit", "zunit")
        )
    else:
        plane, depth = {2: 25400, 3: 1e4, 4: 1e3, 5: 1}.get(page.resolutionunit, 0), 0
        plane *= plane <= _LARGEST_PIXEL * across
    return [depth * imagej.get("spacing", 0), *(plane / n if n else 0 for n in (down, across))]


def _levels(path: Path, index: int, colours: Array | None, *, lazy: bool) -> list[Any]:
    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[index]
        if not lazy:
            return [series.asarray() if colours is None else colours[series.asarray()]]
        levels = [_in_parts(path, index, n, level) for n, level in enumerate(series.levels)]
    if colours is None:
        return levels
    planes = ([each.map_blocks(c.take) for c in np.atleast_2d(colours.T)] for each in levels)
    return [np.stack(each, axis=-1) if each[1:] else each[0] for each in planes]


def _in_parts(path: Path, index: int, level: int, series: Any) -> Any:
    import dask.array as da  # noqa: PLC0415  Slow to load.

    shape, axes, tiled = series.shape, series.axes, series.keyframe.is_tiled
    chunks = [_CHUNK if a in "YX" and tiled else -1 if a in "YXS" else 1 for a in axes]
    if not tiled and "Y" in axes:  # Strips run from side to side.
        chunks[axes.index("Y")] = max((1 << 22) // shape[axes.index("X")], 1)
    parts = _Parts(path.absolute(), index, level, shape, series.dtype, len(shape))
    meta = np.empty((0,) * len(shape), series.dtype)
    return da.from_array(parts, tuple(chunks), name=False, meta=meta, fancy=False)


@dataclass(frozen=True)
class _Parts:
    """Opens its file for each part, so that none stays open or mapped."""

    path: Path
    scene: int
    level: int
    shape: tuple[int, ...]
    dtype: Any
    ndim: int

    def __getitem__(self, index: Any) -> Any:
        import zarr  # noqa: PLC0415  Slow to load.

        with tifffile.TiffFile(self.path) as tiff:
            series = tiff.series[self.scene]
            if series.dataoffset is not None and not self.level:
                return np.array(tifffile.memmap(self.path, series=self.scene, mode="r")[index])
            with series.aszarr(level=self.level) as store:
                return zarr.open_array(store, mode="r")[index]
