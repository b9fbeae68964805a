"""OME-Zarr: reading images, and writing the labels of large ones."""

from pathlib import Path
from typing import Any

import numpy as np

from cellwright.core.units import PixelSize, micrometres_in
from cellwright.io.series import Series, check_size, pixel_size_of

SUFFIX = ".zarr"
CHUNK = 1024


def is_zarr(path: Path) -> bool:
    """Say whether a path names a Zarr folder."""
    return path.suffix.lower() == SUFFIX and path.is_dir()


def read_series(path: Path) -> list[Series]:
    """Open an image of version 0.1 to 0.5, or each image that bioformats2raw wrote."""
    import zarr  # noqa: PLC0415  Slow to load.

    root: Any = zarr.open_group(path, mode="r")
    if "bioformats2raw.layout" not in root.attrs.get("ome", root.attrs):
        return [_described(root, path.name)]
    numbers = sorted(filter(str.isdecimal, root.group_keys()), key=int)
    return [_described(root[number], path.name) for number in numbers]


def _described(group: Any, name: str) -> Series:
    import dask.array as da  # noqa: PLC0415  Slow to load.

    attributes = group.attrs.get("ome", group.attrs)
    (pyramid, *_) = attributes["multiscales"]
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    letters = "".join(axis["name"][0].upper() for axis in axes)
    arrays = [group[each["path"]] for each in pyramid["datasets"]]
    check_size(arrays[0].shape, letters, name)
    scale = np.ones(len(axes))
    for holder in (pyramid["datasets"][0], pyramid):
        for change in holder.get("coordinateTransformations", ()):
            scale *= change.get("scale", 1)
    steps = {
        letter: step * (micrometres_in(axis.get("unit", "px")) or 0)
        for letter, axis, step in zip(letters, axes, scale.tolist(), strict=True)
        if letter in "ZYX"
    }
    names = tuple(str(c.get("label", "")) for c in attributes.get("omero", {}).get("channels", ()))
    return Series(
        arrays[0].shape,
        letters,
        lambda: list(map(da.from_zarr, arrays)),
        pixel_size_of(map(steps.get, "ZYX")),
        names if all(names) else (),
    )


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
