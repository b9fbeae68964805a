"""The files of Zeiss, Nikon, DeltaVision and Leica microscopes."""
# ruff: noqa: PLC0415  The readers take a second to load, and most images need none.

import math
import re
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.io.series import LAZY_FROM, Series, check_size, pixel_size_of

SUFFIXES = (".czi", ".nd2", ".dv", ".lif")


def read_series(path: Path) -> list[Series]:
    """Open each scene."""
    if path.suffix.lower() == ".lif":
        return _leica(path)
    reader, found = import_module(f"bioio_{path.suffix.lower()[1:]}").Reader(path), []
    for index in range(len(reader.scenes)):
        reader.set_scene(index)
        shape, axes = tuple(reader.shape), reader.dims.order
        check_size(shape, axes, path.name)
        names = tuple(map(str, reader.channel_names or ()))
        invented = all(re.fullmatch(r"(Channel:\d+:)?\d+", name) for name in names)
        lazy = math.prod(shape) * len(reader.scenes) >= LAZY_FROM
        levels = partial(_levels, path, reader, index, lazy=lazy)
        size = pixel_size_of(reader.physical_pixel_sizes)
        found.append(Series(shape, axes, levels, size, () if invented else names))
    return found


def _levels(path: Path, reader: Any, index: int, *, lazy: bool) -> list[Any]:
    reader.set_scene(index)
    data = reader.dask_data if lazy else reader.data
    backwards = path.suffix.lower() in {".czi", ".nd2"} and reader.dims.order.endswith("S")
    return [data[..., 2::-1] if backwards else data]  # They store blue, green, red.


def _leica(path: Path) -> list[Series]:
    """Take each tile of a mosaic for a scene, and a lone XZ scan's depth for its height."""
    import liffile

    found = []
    with liffile.LifFile(path) as lif:
        for index, image in enumerate(lif.images):
            sizes, coords = dict(image.sizes), image.coords
            tiles = [(tile,) for tile in range(sizes.pop("M"))] if "M" in sizes else [()]
            steps = {
                a: round(1e6 * (at[1] - at[0]), 5)
                for a, at in coords.items()
                if a in "ZYX" and at[1:].size
            }
            axes = "".join(sizes) if "C" in sizes else re.sub("[λΛ]", "C", "".join(sizes))
            if "Y" not in axes:
                axes, steps["Y"] = axes.replace("Z", "Y"), steps.pop("Z", 0)
            check_size(image.shape, "".join(image.sizes), path.name)
            shape, size = tuple(sizes.values()), pixel_size_of(map(steps.get, "ZYX"))
            found += [
                Series(shape, axes, partial(_leica_levels, path, index, t), size) for t in tiles
            ]
    return found


def _leica_levels(path: Path, index: int, tile: tuple[int, ...]) -> list[Any]:
    import liffile

    with liffile.LifFile(path) as lif:
        image = lif.images[index]
        in_place = image.size >= LAZY_FROM and "S" not in image.dims  # Colours get reordered.
        data = image.asarray(out="memmap" if in_place else None)
        return [np.moveaxis(data, image.dims.index("M"), 0)[tile] if tile else data]
