"""One pass over an image too large to hold: where it is empty, and tiles that stand for it."""

import hashlib
import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from cellwright.algorithms.grids import resize
from cellwright.algorithms.threads import spans
from cellwright.arrays import Array, BoolArray, FloatArray
from cellwright.core.context import Context
from cellwright.core.image import Image, Window
from cellwright.study import quality

_READ = 1 << 23  # Pixels at once.
_BIN = 8
_SMALL = 1200


@dataclass(frozen=True, eq=False)
class Overview:
    """What is known of a large image.

    Attributes
    ----------
    sample : Image
        Tiles from all over what is not empty, side by side, and one of the emptiness.
    occupied : array
        For each tile of `side` pixels in Y and X, whether it shows anything but noise.
    small : (C, Y, X) array
        The image, `shrinkage` times smaller; of a stack, its middle plane.
    """

    fingerprint: str
    sample: Image
    occupied: BoolArray
    side: int
    small: FloatArray
    shrinkage: int
    checks: quality.Checks

    def is_empty(self, window: Window) -> bool:
        """Say whether there is nothing to find in a window."""
        tiles = (slice(start // self.side, -(-stop // self.side)) for start, stop in window[-2:])
        return not self.occupied[*tiles].any()


def look_over(image: Image, context: Context) -> Overview:
    """Read an image once, part by part."""
    (height, width), depth = image.shape[-2:], math.prod(image.shape[:-2])
    side = 512 if len(image.shape) == 2 else 256
    shrinkage = min(2 ** max(math.ceil(math.log2(max(height, width) / _SMALL)), 0), side)
    occupied = np.zeros((-(-height // side), -(-width // side)), bool)
    small = np.zeros((image.channel_count, -(-height // shrinkage), -(-width // shrinkage)), "f4")
    digest, parts = hashlib.sha256(repr(image.data.shape).encode()), _parts(image.shape, side)
    for index, window in enumerate(parts):
        context.report("look over the image", index / len(parts))
        pixels = np.nan_to_num(image.crop(window).pixels, posinf=0, neginf=0)
        digest.update(np.ascontiguousarray(pixels).data)
        pixels = pixels.reshape(len(pixels), -1, *pixels.shape[-2:])
        (first, last), (top, _), (left, _) = ((0, 1), *window)[-3:]
        for y, x in itertools.product(*(range(0, size, side) for size in pixels.shape[2:])):
            tile = (top + y) // side, (left + x) // side
            occupied[tile] = occupied[tile] or _shows_something(
                pixels[..., y : y + side, x : x + side]
            )
        if first <= depth // 2 < last:
            shape = [len(pixels), *(-(-size // shrinkage) for size in pixels.shape[2:])]
            target = small[:, top // shrinkage :, left // shrinkage :][:, : shape[1], : shape[2]]
            target[:] = resize(pixels[:, depth // 2 - first], shape)
    sample = _mosaic(image, occupied, side)
    return Overview(
        digest.hexdigest(), sample, occupied, side, small, shrinkage, quality.check(sample.pixels)
    )


def _parts(shape: tuple[int, ...], side: int) -> list[Window]:
    """Cut an image along its tiles, in bands as wide as fit, since files store rows together."""
    width = min(shape[-1], _READ // 1024)
    height = max(_READ // width // side, 1) * side if len(shape) == 2 else min(shape[-2], 1024)
    planes = [spans(size, max(_READ // (width * height), 1)) for size in shape[:-2]]
    cuts = (
        [(n, min(n + step, size)) for n in range(0, size, step)]
        for size, step in zip(shape[-2:], (height, width), strict=True)
    )
    return list(itertools.product(*planes, *cuts))


def _shows_something(tile: Array) -> bool:
    """Say whether (C, Z, Y, X) pixels, averaged in small squares, vary more than their noise."""
    shape = [max(size // _BIN, 1) for size in tile.shape[2:]]
    for channel in tile:
        binned = resize(channel, [max(len(channel) // 3, 1), *shape])
        steps = np.abs(np.diff(binned)).ravel()
        # Rounding leaves some variation, and on bright glass so does JPEG.
        floor = 0.12 * (tile.dtype.kind in "iu") + 0.001 * binned.min() * (tile.dtype == np.uint8)
        if np.ptp(binned) > 14 * max(np.quantile(steps, 0.4) if len(steps) else 0, floor) / 0.74:
            return True
    return False


def _mosaic(image: Image, occupied: BoolArray, side: int) -> Image:
    """Lay some tiles side by side. A small image stands for itself."""
    across, shape = 4 if len(image.shape) == 2 else 2, image.shape
    if math.prod(shape) <= 4 * _READ and not image.is_large:
        return image
    full, empty = np.argwhere(occupied), np.argwhere(~occupied)
    blank = empty[len(empty) // 2 :][: across > 2 or not len(full)]
    full = full if len(full) else blank
    chosen = [*full[np.linspace(0, len(full) - 1, across**2 - len(blank)).astype(int)], *blank]
    sides = np.minimum((96, side, side)[-len(shape) :], shape)
    windows = []
    for index, corner in enumerate(chosen):
        z = [(size - sides[0]) * (index + 1) // (len(chosen) + 1) for size in shape[:-2]]
        starts = np.minimum([*z, *corner * side], shape - sides)
        windows.append(tuple(zip(starts.tolist(), (starts + sides).tolist(), strict=True)))

    def laid_out(source: Image) -> Image:
        tiles = [source.crop(window).pixels for window in windows]
        data = np.block([tiles[row : row + across] for row in range(0, len(tiles), across)])
        return replace(source, data=data, reference=source.reference and laid_out(source.reference))

    return laid_out(image)
