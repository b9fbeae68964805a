"""Label images, and the other layers of a result."""

import math
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile

from cellwright.arrays import Array, IntArray
from cellwright.core.image import MOST_PIXELS, describe
from cellwright.core.units import PixelSize
from cellwright.errors import InputError
from cellwright.io import tiffs
from cellwright.io.files import reading, replacing


def read_labels(path: Path) -> IntArray:
    """Read a label image. Where it has a palette, the labels are its indices, not its colours."""
    with reading(path, "a label image"):
        if path.suffix.lower() in tiffs.SUFFIXES:
            (series, *_) = tiffs.read_series(path)
            if math.prod(series.shape) > 4 * MOST_PIXELS:
                raise InputError(f"{path.name} is too large to hold. Give its regions as GeoJSON.")
            return as_labels(tifffile.imread(path), path.name)
        with PIL.Image.open(path) as picture:
            return as_labels(np.asarray(picture), path.name)


def read_layer(path: Path) -> Array:
    """Read what `write_labels` wrote."""
    with reading(path, "an image"):
        return np.asarray(tifffile.imread(path))


def as_labels(array: Array, name: str) -> IntArray:
    """Return an array as whole numbers from 0, in the smallest type that holds them."""
    if array.ndim > 2:
        array = array.squeeze()
    if array.ndim == 3 and array.shape[2] in {3, 4}:
        raise InputError(
            f"{name} is a colour image of {describe(array.shape)}. "
            "Give a label image, in which each pixel is a number such as 0, 1 or 2."
        )
    whole = array.dtype.kind in "biu" or (np.isfinite(array).all() and not (array % 1).any())
    if not whole or array.min(initial=0) < 0:
        raise InputError(f"{name} must hold whole numbers from 0 upwards, as a label image does.")
    return np.ascontiguousarray(array, np.min_scalar_type(int(array.max(initial=0))))


def write_labels(path: Path, frames: list[Array], pixel_size: PixelSize | None) -> None:
    """Write the labels, or the quantities, of one or more time points as a calibrated OME-TIFF."""
    space = "ZYX"[-frames[0].ndim :]
    stack = np.stack(frames) if len(frames) > 1 else frames[0]
    metadata: dict[str, object] = {"axes": "T" * (len(frames) > 1) + space}
    for axis, step in zip(space[::-1], pixel_size.steps[::-1] if pixel_size else (), strict=False):
        metadata[f"PhysicalSize{axis}"] = step
    with replacing(path) as temporary:
        tifffile.imwrite(
            temporary,
            stack
            if stack.dtype.kind == "f"
            else stack.astype(np.min_scalar_type(int(stack.max()))),
            ome=True,
            photometric="minisblack",
            metadata=metadata,
            compression="zlib",
            compressionargs={"level": 1},
        )
