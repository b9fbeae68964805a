"""Sums over labelled objects, and their shapes. Results have a row for each label from 1 on."""

from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import Array, BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Shapes:
    """Areas (N,), centroids (N, 2) and the ratio of the long axis to the short one (N,)."""

    areas: FloatArray
    centroids: FloatArray
    elongations: FloatArray

    @property
    def diameters(self) -> FloatArray:
        """The diameters of discs of the same areas."""
        diameters: FloatArray = 2 * np.sqrt(self.areas / np.pi)
        return diameters


def shapes_of(labels: IntArray, /, *, aspect: float = 1.0) -> Shapes:
    """Measure the objects of a (Y, X) label image, in pixels whose height is `aspect` widths."""
    moments = _moments(np.ascontiguousarray(labels, np.int32), int(labels.max(initial=0)))[1:]
    y, x, yy, xx, yx = (moments[:, 1:] / moments[:, :1].clip(1)).T
    # A pixel is a square, not a point, and adds a twelfth to each variance.
    yy, xx, yx = (yy - y * y + 1 / 12) * aspect**2, xx - x * x + 1 / 12, (yx - y * x) * aspect
    mean, gap = (yy + xx) / 2, np.hypot((yy - xx) / 2, yx)
    return Shapes(moments[:, 0], np.column_stack([y, x]), np.sqrt((mean + gap) / (mean - gap)))


def sums_over(labels: IntArray, index: IntArray, values: Array, /, *, count: int) -> FloatArray:
    """Sum ``values[index]`` over each of `count` objects, without building that image.

    Examples
    --------
    >>> labels, index = np.array([[1, 1, 2]]), np.array([[0, 1, 1]])
    >>> sums_over(labels, index, np.array([[10.0], [1.0]]), count=2).tolist()
    [[11.0], [1.0]]
    """
    flat = [np.ascontiguousarray(image, np.int32).ravel() for image in (labels, index)]
    return _sums(flat[0], flat[1], np.ascontiguousarray(values, np.float32), count)[1:]


def keep(labels: IntArray, wanted: BoolArray, /) -> IntArray:
    """Return only the wanted objects, numbered from 1 in their old order."""
    return np.pad(wanted.cumsum() * wanted, (1, 0)).astype(np.int32).take(labels)


def on_border(labels: IntArray, /, *, count: int) -> BoolArray:
    """Say which objects touch the edge of the image."""
    sides = [labels.take([0, -1], axis).ravel() for axis in range(labels.ndim)]
    return np.isin(np.arange(1, count + 1), np.concatenate(sides))


@kernel
def _moments(labels: IntArray, count: int) -> FloatArray:
    """Return each label's sums of 1, y, x, yy, xx and yx, added up a run of pixels at a time."""
    sums = np.zeros((count + 1, 6))
    for y in range(labels.shape[0]):
        start = 0
        for stop in range(1, labels.shape[1] + 1):
            if stop < labels.shape[1] and labels[y, stop] == labels[y, start]:
                continue
            n, x = stop - start, (start + stop - 1) / 2
            terms = (1.0, float(y), x, float(y * y), x * x + (n * n - 1) / 12, y * x)
            for term in range(6):
                sums[labels[y, start], term] += n * terms[term]
            start = stop
    return sums


@kernel
def _sums(labels: IntArray, index: IntArray, values: FloatArray, count: int) -> FloatArray:
    sums = np.zeros((count + 1, values.shape[1]))
    for pixel in range(len(labels)):
        if labels[pixel]:
            for column in range(values.shape[1]):
                sums[labels[pixel], column] += values[index[pixel], column]
    return sums
