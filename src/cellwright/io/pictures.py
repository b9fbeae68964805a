"""PNG, JPEG and BMP files."""

from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

from cellwright.arrays import Array
from cellwright.io.series import Series, palette_colours, printers_inks

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")


def read_series(path: Path) -> list[Series]:
    """Open a picture. It has no pixel size: its resolution is a printer's or a screen's."""
    with PIL.Image.open(path) as picture:
        if picture.mode == "CMYK":
            raise printers_inks(path.name)
        shape, grey = picture.size[::-1], PIL.Image.getmodebase(picture.mode) == "L"
        deep = picture.format == "PNG" and ";16" in str(picture.tile[0][3])
        converted = picture.mode in {"P", "LA"} or (deep and not grey)
        if picture.mode == "P":
            grey = (colours := _colours(picture)) is None or colours.ndim == 1
    levels = partial(_read, path, deep=deep and not grey)
    if grey:
        return [Series(shape, "YX", levels, converted=converted)]
    return [Series((*shape, 3), "YXS", levels, converted=converted)]


def _colours(picture: PIL.Image.Image) -> Array | None:
    return palette_colours(np.reshape(np.array(picture.getpalette(), np.uint8), (-1, 3)))


def _read(path: Path, *, deep: bool) -> list[Array]:
    if deep:  # Pillow keeps only eight bits of each colour.
        from imagecodecs import png_decode  # noqa: PLC0415  Slow to load.

        pixels: Array = png_decode(path.read_bytes())
        return [pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., [0, 0, 0]]]
    with PIL.Image.open(path) as picture:
        pixels = np.asarray(picture.convert("L") if picture.mode in {"1", "LA"} else picture)
        if picture.mode == "P" and (colours := _colours(picture)) is not None:
            pixels = colours.take(pixels, axis=0, mode="clip")
    return [pixels[..., :3] if pixels.ndim == 3 else pixels]
