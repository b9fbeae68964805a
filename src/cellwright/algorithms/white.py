"""The white level of a bright-field image, and the colour of its unstained tissue."""

from functools import reduce

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.dyes import WHITE, optical_density
from cellwright.algorithms.tessellation import tessellate
from cellwright.arrays import Array, ByteArray, FloatArray

_THUMBNAIL = 128
_BLOCK = 4
_BLACK = 12
_SHORTEST_MARGIN = 120
_DETAILED = 0.03  # A spread of optical density that only tissue shows.


def thumbnail(rgb: Array, /) -> FloatArray:
    """Return a small (Y, X, 3) version of an image, each of its pixels the mean of sixteen."""
    stride = -(-max(rgb.shape[:2]) // (_THUMBNAIL * _BLOCK))
    sample = np.asarray(rgb[::stride, ::stride], np.float32)
    block = min(_BLOCK, *sample.shape[:2])
    height, width = (size // block for size in sample.shape[:2])
    rows = sample[: height * block, : width * block].reshape(height, block, -1).mean(axis=1)
    small: FloatArray = np.einsum("yxbc->yxc", rows.reshape(height, width, block, 3)) / block
    return small


def white_level(small: FloatArray, /) -> FloatArray:
    """Return the mean colour (3,) of the brightest 3% of a thumbnail: glass, or what is nearest."""
    colours = small[np.isfinite(small).all(axis=2)]
    if not len(colours):
        return np.zeros(3)
    grey = colours.sum(axis=1)
    white: FloatArray = colours[grey >= np.quantile(grey, 0.97)].mean(axis=0, dtype=float)
    return white


def balance(rgb: Array, white: Array, /) -> ByteArray:
    """Scale an image so that empty glass is `WHITE` in each channel.

    Parameters
    ----------
    rgb : (Y, X, 3) array
        Of any type and range. Pixels that are not numbers become glass.
    white : (3,) or (Y, X, 3) array
        What the camera reads on glass. A blank slide's image corrects the shading too.
    """
    height, width = rgb.shape[:2]
    gain = (WHITE / white).astype(np.float32)
    gains = np.tile(gain, width) if gain.ndim == 1 else gain.reshape(height, -1)
    scaled = np.multiply(rgb.reshape(height, -1), gains, dtype=np.float32)
    if rgb.dtype.kind == "f":
        scaled[~np.isfinite(scaled)] = WHITE
    np.clip(np.rint(scaled, out=scaled), 0, 255, out=scaled)
    return scaled.astype(np.uint8).reshape(rgb.shape)


def clear_margins(balanced: ByteArray, /, *, scale: float = 1.0) -> ByteArray:
    """Return the image with glass in place of the black that stitching or a field stop leaves.

    A margin is black that runs along the image's edge for farther than any clump of nuclei.
    `scale` is the width of a pixel, if the image was reduced.
    """
    least = max(_SHORTEST_MARGIN / scale, 0.3 * min(balanced.shape[:2]))
    if (_rim(balanced).max(axis=1) < _BLACK).sum() < least:
        return balanced
    patches, _ = ndi.label(reduce(np.maximum, np.moveaxis(balanced, 2, 0)) < _BLACK)
    contacts = np.bincount(_rim(patches))
    margins = np.flatnonzero(contacts[1:] >= least) + 1
    if not len(margins):
        return balanced
    blurred_edge = tessellate(np.isin(patches, margins).astype(np.int32), reach=max(4 / scale, 1))
    return np.where(blurred_edge[..., None] > 0, np.uint8(WHITE), balanced)


def _rim(image: Array) -> Array:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def tissue_density(small: ByteArray, /) -> FloatArray:
    """Return the optical density (3,) of pale tissue: what a nucleus is seen against.

    Each of 36 tiles offers its pale pixels. Tiles of bare glass show no detail, and so
    have no say, however much of the field they fill.
    """
    tiles = [
        tile.reshape(-1, 3)
        for band in np.array_split(optical_density(small), 6)
        for tile in np.array_split(band, 6, axis=1)
        if tile.size
    ]
    colours, details = [], []
    for tile in tiles:
        grey = tile.mean(axis=1)
        order = grey.argsort(kind="stable")
        colours.append(tile[order[int(0.15 * len(order)) : int(0.4 * len(order)) + 1]].mean(axis=0))
        details.append(min(grey.std(), _DETAILED) ** 2 + 1e-9)
    pale: FloatArray = np.quantile(colours, 0.55, axis=0, weights=details, method="inverted_cdf")
    return pale
