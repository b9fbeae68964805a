"""Images, through bioio, with their calibration and channel names."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import tifffile

from cellwright.arrays import Array, IntArray
from cellwright.core.axes import LETTERS, evident_axes, time_points
from cellwright.core.image import Image, describe
from cellwright.core.units import PixelSize, micrometres_in
from cellwright.errors import InputError
from cellwright.io import slides
from cellwright.io.files import reading, replacing

TIFF_SUFFIXES = (".tif", ".tiff", *slides.TIFF_SUFFIXES)
SUFFIXES = (
    *TIFF_SUFFIXES,
    slides.ZARR,
    ".png",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".czi",
    ".nd2",
    ".lif",
    ".dv",
)
"""The files of a folder that are taken for images."""

# A TIFF's own resolution is usually a printer's. No microscope has pixels as large as 600 dpi.
_LARGEST_PIXEL = 40.0


@dataclass(frozen=True, eq=False)
class Scene:
    """One position of a file, with its time points. `index` is None where it is the only one."""

    index: int | None
    frames: list[Image]


def read_scenes(path: Path, *, axes: str | None = None, name: str | None = None) -> list[Scene]:
    """Open every scene of a file, without reading its pixels."""
    name, scenes = name or path.name, []
    with reading(path, "an image"):
        if slides.is_zarr(path):
            (data, *_), order, size, names = slides.open_zarr(path)
            return [
                Scene(
                    None,
                    [Image(f, name, size, names) for f in time_points(data, axes or order, name)],
                )
            ]
        check_colour_model(path)
        if path.suffix.lower() in TIFF_SUFFIXES and (slide := _slide(path, name)):
            return [slide]
        reader = _open(path)
        for index in range(len(reader.scenes)):
            reader.set_scene(index)
            data, size = reader.dask_data, _pixel_size(reader, path, index)
            order = _axes(reader, path, index, axes, name)
            named = [str(channel) for channel in reader.channel_names or ()]
            if path.suffix.lower() in TIFF_SUFFIXES and (tiled := slides.tiled_series(path, index)):
                data, order = tiled[0], order if _is_plain_tiff(reader) or axes else tiled[1]
            frames = [
                Image(frame, name, size, _channel_names(named, order, frame.shape[0]))
                for frame in time_points(data[_squeezed(data.shape, order)], order, name)
            ]
            scenes.append(Scene(index if len(reader.scenes) > 1 else None, frames))
    return scenes


def _slide(path: Path, name: str) -> Scene | None:
    """Open a scanner's file. Its other series are only pictures of the glass and the label."""
    with tifffile.TiffFile(path) as tiff:
        scanned = tiff.is_svs or tiff.is_ndpi
    if not scanned or not (tiled := slides.tiled_series(path, 0, always=True)):
        return None
    steps = _tiff_steps(path, 0)[1:]
    size = slides.svs_pixel_size(path) or (PixelSize(tuple(steps)) if all(steps) else None)
    return Scene(None, [Image(frame, name, size) for frame in time_points(*tiled, name)])


def coarser_levels(path: Path | None, image: Image) -> list[Any]:
    """Return a large image at lower resolutions, unread: its file's own, or every nth pixel."""
    levels: list[Any] = []
    if path and slides.is_zarr(path):
        stored, axes, *_ = slides.open_zarr(path)
        levels = [time_points(each, axes, image.name)[0] for each in stored[1:]]
    elif path and path.suffix.lower() in TIFF_SUFFIXES:
        with tifffile.TiffFile(path) as tiff:
            count = len(tiff.series[0].levels) * (
                len(tiff.series) == 1 or tiff.is_svs or tiff.is_ndpi
            )
        tiled = (slides.tiled_series(path, 0, always=True, level=n) for n in range(1, count))
        levels = [time_points(*each, image.name)[0] for each in tiled if each]
    while max((last := (levels or [image.data])[-1]).shape[-2:]) > 4096:
        levels.append(last[..., ::4, ::4])
    return levels


def count_pixels(path: Path) -> int:
    """Return the pixels of a file's first image from its header or, failing that, its bytes."""
    try:
        if slides.is_zarr(path):
            return int(slides.open_zarr(path)[0][0].size)
        if path.suffix.lower() in TIFF_SUFFIXES:
            with tifffile.TiffFile(path) as tiff:
                return math.prod(
                    n for axis, n in tiff.series[0].sizes.items() if axis not in {"time", "sample"}
                )
        with PIL.Image.open(path) as picture:
            return picture.width * picture.height
    except Exception:  # Whatever is wrong with it is reported when it is analysed.
        return path.stat().st_size


def check_colour_model(path: Path) -> None:
    """Refuse a file of printer's inks, whose four channels would pass for colour with opacity."""
    suffix, inks = path.suffix.lower(), False
    with reading(path, "an image"):
        if suffix in TIFF_SUFFIXES:
            with tifffile.TiffFile(path) as tiff:
                inks = tiff.pages.first.photometric == tifffile.PHOTOMETRIC.SEPARATED
        elif suffix in {".jpg", ".jpeg"}:
            with PIL.Image.open(path) as picture:
                inks = picture.mode == "CMYK"
    if inks:
        raise InputError(f"{path.name} is in CMYK, for print. Use the RGB original.")


def read_calibration(path: Path) -> PixelSize | None:
    """Return the pixel size of a file's first scene."""
    with reading(path, "an image"):
        return _pixel_size(_open(path), path, 0)


def read_channel_names(path: Path) -> tuple[str, ...]:
    """Return the names of the channels of a file's first scene, if it gives any."""
    with reading(path, "an image"):
        reader = _open(path)
        named = [str(channel) for channel in reader.channel_names or ()]
        return _channel_names(named, reader.dims.order, len(named))


@lru_cache
def named_axes(path: Path, shape: tuple[int, ...]) -> str | None:
    """Return the axes that a TIFF file gives its array of this shape, if it names them all."""
    if path.suffix.lower() not in TIFF_SUFFIXES or not path.is_file():
        return None
    with reading(path, "an image"), tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        return series.axes if series.shape == shape and set(series.axes) <= set(LETTERS) else None


def read_labels(path: Path) -> IntArray:
    """Read a label image. Where it has a palette, the labels are its indices, not its colours."""
    with reading(path, "a label image"):
        if path.suffix.lower() in TIFF_SUFFIXES:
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


def _open(path: Path) -> Any:
    """Return the reader that bioio picks, which keeps the file's own axes."""
    import bioio  # noqa: PLC0415  It takes a second to load, and arrays do not need it.
    from bioio_base.exceptions import UnsupportedFileFormatError  # noqa: PLC0415

    reader: Any = None
    if path.suffix.lower() in TIFF_SUFFIXES:  # The contents decide: OME files are often just .tif.
        with tifffile.TiffFile(path) as tiff:
            plugins = ["bioio_ome_tiff"] * tiff.is_ome + ["bioio_tifffile"]
        reader = [import_module(plugin).Reader for plugin in plugins]
    try:
        return bioio.BioImage(path, reader=reader).reader
    except UnsupportedFileFormatError:
        extra = path.suffix.lower().lstrip(".")
        remedy = (
            f"It may be damaged, or need its reader: pip install bioio-{extra}."
            if extra in {"czi", "nd2", "lif", "dv"}
            else "It may be damaged. TIFF, PNG, JPEG and BMP files can be read."
        )
        raise InputError(f"{path.name} cannot be read as an image. {remedy}") from None


def _is_plain_tiff(reader: Any) -> bool:
    return type(reader).__module__.startswith("bioio_tifffile")


def _axes(reader: Any, path: Path, scene: int, given: str | None, name: str) -> str:
    """Return the user's axes, else the file's. bioio would take any unnamed axis for z."""
    if given:
        return given
    if _is_plain_tiff(reader):
        with tifffile.TiffFile(path) as tiff:
            series = tiff.series[scene]
            if any(a in "QI" and n > 1 for a, n in zip(series.axes, series.shape, strict=True)):
                return evident_axes(series.shape, name)
    return str(reader.dims.order)


def _squeezed(shape: tuple[int, ...], axes: str) -> tuple[int | slice, ...]:
    """Index away the axes of length 1 that a reader adds, where `axes` does not name them."""
    return tuple(0 if size == 1 and len(shape) > len(axes) else slice(None) for size in shape)


def _channel_names(named: list[str], axes: str, count: int) -> tuple[str, ...]:
    invented = any(re.fullmatch(r"Channel:\d+:\d+", name) for name in named)
    return tuple(named) if len(named) == count and "C" in axes and not invented else ()


def _pixel_size(reader: Any, path: Path, scene: int) -> PixelSize | None:
    steps = _tiff_steps(path, scene) if _is_plain_tiff(reader) else [*reader.physical_pixel_sizes]
    if type(reader).__module__.startswith("bioio_ome_tiff"):  # It ignores the units.
        pixels = reader.ome_metadata.images[scene].pixels
        units = (getattr(pixels, f"physical_size_{axis}_unit").value for axis in "zyx")
        steps = [
            (step or 0) * (micrometres_in(u) or 0) for step, u in zip(steps, units, strict=True)
        ]
    if not all(steps[1:]):
        return None
    return PixelSize(tuple(float(f"{abs(step):.7g}") for step in steps if step))


def _tiff_steps(path: Path, scene: int) -> list[float]:
    """Return z, y and x steps, 0 where unknown. bioio would report a missing unit as 1 µm."""
    with tifffile.TiffFile(path) as tiff:
        page, imagej = tiff.series[scene].keyframe, tiff.imagej_metadata or {}
        across, down = page.resolution
        if "unit" in imagej:
            unit = micrometres_in(str(imagej["unit"]).replace("\\u00B5", "u")) or 0
        else:
            unit = {2: 25400, 3: 1e4, 4: 1e3, 5: 1}.get(page.resolutionunit, 0)
            unit *= unit <= _LARGEST_PIXEL * across
    return [unit * imagej.get("spacing", 0), *(unit / n if n else 0 for n in (down, across))]
