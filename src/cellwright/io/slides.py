"""Images that are read in parts (tiled TIFF, SVS, OME-Zarr), and labels for them."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from cellwright.core.units import PixelSize, micrometres_in

ZARR = ".zarr"
TIFF_SUFFIXES = (".svs", ".ndpi", ".btf")
CHUNK = 1024
_LAZY_FROM = 30_000_000  # Samples in one plane or stack.


def is_zarr(path: Path) -> bool:
    """Say whether a path names a Zarr folder."""
    return path.suffix.lower() == ZARR and path.is_dir()


def tiled_series(
    path: Path, scene: int, *, always: bool = False, level: int = 0
) -> tuple[Any, str] | None:
    """Return a large TIFF series, as an array that reads only what is asked for, and its axes."""
    import dask.array as da  # noqa: PLC0415  Slow to load.

    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[scene].levels[level]
        if math.prod(series.shape) < _LAZY_FROM and not always:
            return None
        shape, axes, kind = series.shape, series.axes, series.dtype
    chunks = [
        CHUNK if a in "YX" and series.keyframe.is_tiled else -1 if a in "YXS" else 1 for a in axes
    ]
    if not series.keyframe.is_tiled and "Y" in axes:  # Strips run from side to side.
        chunks[axes.index("Y")] = max((1 << 22) // shape[axes.index("X")], 1)
    parts = _TiffParts(path, scene, level, shape, kind)
    return da.from_array(
        parts, tuple(chunks), name=False, meta=np.empty((0,) * len(shape), kind), fancy=False
    ), axes


class _TiffParts:
    """Opens its file for each part, so that none stays open or mapped."""

    def __init__(
        self, path: Path, scene: int, level: int, shape: tuple[int, ...], dtype: Any
    ) -> None:
        self._path, self._scene, self._level = path, scene, level
        self.shape, self.dtype, self.ndim = shape, dtype, len(shape)

    def __getitem__(self, index: Any) -> Any:
        import zarr  # noqa: PLC0415  Slow to load.

        with tifffile.TiffFile(self._path) as tiff:
            series = tiff.series[self._scene]
            if series.dataoffset is not None and not self._level:
                return np.array(tifffile.memmap(self._path, series=self._scene, mode="r")[index])
            with series.aszarr(level=self._level) as store:
                return zarr.open_array(store, mode="r")[index]


def svs_pixel_size(path: Path) -> PixelSize | None:
    """Return the pixel size that an Aperio file states."""
    with tifffile.TiffFile(path) as tiff:
        match = re.search(r"\|\s*MPP\s*=\s*([\d.]+)", tiff.pages.first.description)
    return PixelSize((float(match[1]),) * 2) if match and float(match[1]) else None


def open_zarr(path: Path) -> tuple[list[Any], str, PixelSize | None, tuple[str, ...]]:
    """Return an OME-Zarr image's levels, finest first, its axes, pixel size and channel names."""
    import dask.array as da  # noqa: PLC0415  Slow to load.
    import zarr  # noqa: PLC0415

    group: Any = zarr.open_group(path, mode="r")
    if "bioformats2raw.layout" in group.attrs.get("ome", group.attrs):
        group = group["0"]
    attributes = group.attrs.get("ome", group.attrs)
    (pyramid, *_) = attributes["multiscales"]
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    scale = np.ones(len(axes))
    for holder in (pyramid["datasets"][0], pyramid):
        for change in holder.get("coordinateTransformations", ()):
            scale *= change.get("scale", 1)
    steps = {
        axis["name"].upper(): step * (micrometres_in(axis.get("unit", "px")) or 0)
        for axis, step in zip(axes, scale.tolist(), strict=True)
    }
    known = tuple(float(f"{steps[a]:.7g}") for a in "ZYX" if steps.get(a))
    names = tuple(str(c.get("label", "")) for c in attributes.get("omero", {}).get("channels", ()))
    levels = [da.from_zarr(group[each["path"]]) for each in pyramid["datasets"]]
    size = PixelSize(known) if steps.get("Y") and steps.get("X") else None
    return levels, "".join(steps), size, names if all(names) else ()


class LabelStore:
    """A label image in an OME-Zarr folder, filled block by block. Empty chunks take no room."""

    def __init__(self, path: Path, shape: tuple[int, ...], pixel_size: PixelSize | None) -> None:
        import zarr  # noqa: PLC0415  Slow to load.

        self._group: Any = zarr.open_group(path, mode="w", zarr_format=2)
        self._pixel_size = pixel_size
        self.array = self._level(0, shape)

    def finish(self) -> None:
        """Add coarser levels, each half as wide, and say what they are."""
        levels = [self.array]
        while max(levels[-1].shape[-2:]) > 2 * CHUNK:
            finer = levels[-1]
            levels.append(
                coarser := self._level(
                    len(levels), (*finer.shape[:-2], *(-(-n // 2) for n in finer.shape[-2:]))
                )
            )
            for corner in np.ndindex(*coarser.cdata_shape):
                *planes, rows, columns = (
                    slice(n * c, (n + 1) * c) for n, c in zip(corner, coarser.chunks, strict=True)
                )
                doubled = (slice(2 * side.start, 2 * side.stop) for side in (rows, columns))
                coarser[*planes, rows, columns] = finer[*planes, *doubled][..., ::2, ::2]
        ndim, size = self.array.ndim, self._pixel_size
        steps = np.array((1.0, 1.0, 1.0, *(size.steps if size else ()))[-ndim:])
        unit = {"unit": "micrometer"} if size else {}
        scales = ((steps * (1, 2**n, 2**n)[-ndim:]).tolist() for n in range(len(levels)))
        pyramid = {
            "version": "0.4",
            "axes": [{"name": axis, "type": "space", **unit} for axis in "zyx"[-ndim:]],
            "datasets": [
                {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
                for n, scale in enumerate(scales)
            ],
        }
        self._group.attrs.update({"multiscales": [pyramid], "image-label": {"version": "0.4"}})

    def _level(self, number: int, shape: tuple[int, ...]) -> Any:
        chunks = (CHUNK, CHUNK) if len(shape) == 2 else (32, 256, 256)
        keys = {"name": "v2", "separator": "/"}
        return self._group.create_array(
            str(number),
            shape=shape,
            chunks=chunks,
            dtype="uint32",
            fill_value=0,
            chunk_key_encoding=keys,
        )
