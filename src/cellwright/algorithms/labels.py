"""Sums over labelled objects, and their shapes. Results have a row for each label from 1 on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.algorithms.threads import as_volume, spans, spread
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


@dataclass(frozen=True, eq=False)
class Moments:
    """Sizes (N,), centroids (N, D), covariances (N, D, D) and boxes (N, D, 2), all in pixels."""

    sizes: FloatArray
    centroids: FloatArray
    covariances: FloatArray
    boxes: IntArray

    def axes(self, spacing: Sequence[float]) -> FloatArray:
        """Return the full axes, longest first, of the ellipsoids with the same covariances."""
        variances = np.linalg.eigvalsh(self.covariances * np.outer(spacing, spacing))
        return np.asarray(2 * np.sqrt((len(spacing) + 2) * variances[:, ::-1]))


def moments_of(labels: IntArray, /, *, count: int | None = None) -> Moments:
    """Measure the objects of a 2D or 3D label image. A box is a start and a stop for each axis."""
    count = int(labels.max(initial=0)) if count is None else count
    sums, boxes = _moments(label_volume(labels), count)
    space = slice(3 - labels.ndim, 3)
    means = sums[1:] / sums[1:, 3:, 3:].clip(1)
    centroids = means[:, 3, space]
    products = np.tril(means[:, space, space]) + np.tril(means[:, space, space], -1).mT
    # A pixel is a square, not a point, and adds a twelfth to each variance.
    spread = products - centroids[:, None] * centroids[..., None] + np.eye(labels.ndim) / 12
    return Moments(sums[1:, 3, 3], centroids, spread, boxes[1:, space])


def shapes_of(labels: IntArray, /, *, aspect: float = 1.0) -> Shapes:
    """Measure the objects of a (Y, X) label image, in pixels whose height is `aspect` widths."""
    moments = moments_of(labels)
    (yy, yx), (_, xx) = moments.covariances.T * np.outer([aspect, 1], [aspect, 1])[..., None]
    mean, gap = (yy + xx) / 2, np.hypot((yy - xx) / 2, yx)
    return Shapes(moments.sizes, moments.centroids, np.sqrt((mean + gap) / (mean - gap)))


def label_volume(labels: IntArray) -> IntArray:
    """Return labels as a volume of one of the two types for which kernels are compiled."""
    return as_volume(labels, np.uint16 if labels.dtype in (np.uint8, np.uint16) else np.int32)


def totals(labels: IntArray, image: Array, /, *, count: int) -> FloatArray:
    """Sum an image over each label from 0 to `count`."""
    return _totals(label_volume(labels).ravel(), as_volume(image, np.float32).ravel(), count)


def nonzero(labels: IntArray, /) -> IntArray:
    """Return the flat indices that are not 0. Unlike numpy, it skips empty rows at once."""
    rows = np.ascontiguousarray(labels).reshape(-1, labels.shape[-1])
    used = _used_rows(rows.view(np.uint8))
    row, column = np.nonzero(rows[used])
    return np.asarray(used[row] * rows.shape[1] + column)


def rank_labels(labels: IntArray, known: IntArray, /) -> IntArray:
    """Replace each label by its place in `known`, which holds them all in order."""
    places = np.zeros(known[-1] + 1, np.int32)
    places[known] = np.arange(len(known))
    return relabel(labels, places)


def renumber(labels: IntArray, /) -> IntArray:
    """Return another tool's objects, numbered from 1 in their own order."""
    return np.searchsorted(labels_in(labels), labels).astype(np.int32)


def labels_in(labels: IntArray, /) -> IntArray:
    """Return 0 and the labels that occur, in order."""
    flat = labels.ravel()
    return np.union1d(flat[:-1][flat[:-1] != flat[1:]], [0, flat[-1]]).astype(np.int64)


def relabel(labels: IntArray, new: IntArray, /, *, most: int = 0, threads: int = 1) -> IntArray:
    """Return ``new[labels]``, in 16 bits if those hold its values and `most`."""
    table: Array = new.astype(np.uint16 if new.max(initial=most) < 1 << 16 else np.int32)
    old, result = label_volume(labels).ravel(), np.empty(labels.size, table.dtype)
    parts = [slice(*span) for span in spans(labels.size, 1 << 21)]
    spread(lambda part: _look_up(old[part], table, result[part]), parts, threads)
    return result.reshape(labels.shape)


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
def _moments(labels: IntArray, count: int) -> tuple[FloatArray, IntArray]:
    """Return each label's sums of the products of z, y, x and 1, a run of pixels at a time."""
    sums, boxes = np.zeros((count + 1, 4, 4)), np.zeros((count + 1, 3, 2), np.int64)
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            row, start = labels[z, y], 0
            for stop in range(1, len(row) + 1):
                if stop < len(row) and row[np.uint64(stop)] == row[np.uint64(start)]:
                    continue
                label, n, new = row[start], stop - start, sums[row[start], 3, 3] == 0
                for axis, (low, high) in enumerate(((z, z + 1), (y, y + 1), (start, stop))):
                    boxes[label, axis, 0] = low if new else min(boxes[label, axis, 0], low)
                    boxes[label, axis, 1] = max(boxes[label, axis, 1], high)
                place = (float(z), float(y), (start + stop - 1) / 2, 1.0)
                for i in range(4):
                    for j in range(i + 1):
                        sums[label, i, j] += n * place[i] * place[j]
                sums[label, 2, 2] += n * (n * n - 1) / 12
                start = stop
    return sums, boxes


@kernel
def _totals(labels: IntArray, values: FloatArray, count: int) -> FloatArray:
    sums, run = np.zeros(count + 1), 0.0
    for i in range(len(labels)):
        run += values[i]
        if i + 1 == len(labels) or labels[i + 1] != labels[i]:
            sums[labels[i]] += run
            run = 0.0
    return sums


@kernel
def _used_rows(rows: IntArray) -> IntArray:
    used = np.zeros(len(rows), rows.dtype)
    for row in range(len(rows)):
        bits = used[row]
        for column in range(rows.shape[1]):
            bits |= rows[row, column]
        used[row] = bits
    return np.flatnonzero(used)


@kernel
def _look_up(old: IntArray, table: IntArray, new: IntArray) -> None:
    for i in range(len(old)):
        new[i] = table[np.uint64(old[i])]


@kernel
def _sums(labels: IntArray, index: IntArray, values: FloatArray, count: int) -> FloatArray:
    sums = np.zeros((count + 1, values.shape[1]))
    for pixel in range(len(labels)):
        if labels[pixel]:
            for column in range(values.shape[1]):
                sums[labels[pixel], column] += values[index[pixel], column]
    return sums
