"""An image as a list of its distinct colours, so that each is worked on only once."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import ByteArray, IntArray


@dataclass(frozen=True, eq=False)
class Palette:
    """``colours[index]`` is the image."""

    colours: ByteArray
    index: IntArray


def palette_of(rgb: ByteArray, /) -> Palette:
    """Return the distinct colours of a (Y, X, 3) image, in the order in which they appear.

    Examples
    --------
    >>> palette_of(np.array([[[9, 9, 9], [1, 2, 3], [9, 9, 9]]], np.uint8)).index.tolist()
    [[0, 1, 0]]
    """
    # Only the pages of this table that hold a colour are ever touched.
    seen = np.zeros(1 << 24, np.int32)
    colours, index = _list_colours(np.ascontiguousarray(rgb).reshape(-1, 3), seen)
    return Palette(colours, index.reshape(rgb.shape[:2]))


@kernel
def _list_colours(pixels: ByteArray, seen: IntArray) -> tuple[ByteArray, IntArray]:
    colours, index = np.empty_like(pixels), np.empty(len(pixels), np.int32)
    count = 0
    for i in range(len(pixels)):
        red, green, blue = np.int32(pixels[i, 0]), np.int32(pixels[i, 1]), np.int32(pixels[i, 2])
        # Real colours lie near the grey axis; counting from it keeps their entries together.
        key = ((red - green) & 255) << 16 | ((blue - green) & 255) << 8 | green
        if not seen[key]:
            colours[count, 0], colours[count, 1], colours[count, 2] = red, green, blue
            count += 1
            seen[key] = count
        index[i] = seen[key] - 1
    return colours[:count].copy(), index
