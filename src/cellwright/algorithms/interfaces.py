"""The faces between voxels of different labels, grouped by the pair of labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.kernel import Scalar, inline, kernel
from cellwright.algorithms.labels import label_volume
from cellwright.algorithms.threads import slabs, spread
from cellwright.arrays import Array, BoolArray, ByteArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Interfaces:
    """Where the labels of an image meet, 0 included.

    Attributes
    ----------
    pairs : (E, 2) array
        The labels that touch, the smaller first.
    pair : (F,) array
        For each face, its row in `pairs`.
    inner, outer : (F,) array
        The flat index of its voxel on the side of the smaller label, and of the other one.
    axis : (F,) array
        The axis that it is perpendicular to; a plane's are 1 and 2.
    """

    pairs: IntArray
    pair: IntArray
    inner: IntArray
    outer: IntArray
    axis: ByteArray

    def total(self, per_face: Array | None = None) -> FloatArray:
        """Add up a value over the faces of each pair; without one, count them."""
        return np.bincount(self.pair, per_face, len(self.pairs)).astype(float, copy=False)

    def higher(self, image: Array) -> Array:
        """Return the higher of the two values that meet at each face."""
        values: Array = np.maximum(image.take(self.inner), image.take(self.outer))
        return values


def interfaces(labels: IntArray, /, *, threads: int = 1) -> Interfaces:
    """Find all faces between unlike labels, in 2D or 3D."""
    volume = label_volume(labels)
    parts = slabs(volume.shape)
    starts = np.cumsum([0, *spread(lambda slab: _count_faces(volume, *slab), parts, threads)])
    faces, axis = np.empty((3, starts[-1]), np.int64), np.empty(starts[-1], np.uint8)
    spread(
        lambda n: _list_faces(volume, *parts[n], starts[n], faces, axis), range(len(parts)), threads
    )
    keys, pair = group(faces[0])
    return Interfaces(np.column_stack(np.divmod(keys, 1 << 32)), pair, faces[1], faces[2], axis)


def seams(labels: IntArray, /) -> BoolArray:
    """Mark the voxels on both sides of every face between unlike labels."""
    marked = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        before, after = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        unlike = labels[before] != labels[after]
        marked[before] |= unlike
        marked[after] |= unlike
    return marked


def true_areas(
    faces: Interfaces, shape: Sequence[int], spacing: Sequence[float], radii: FloatArray
) -> FloatArray:
    """Return the area of each interface or, in 2D, its length.

    Counting faces overstates a sphere by half. But the faces of a patch, added as vectors, give
    its area however it is tilted, and the roughness of single voxels cancels. A narrow patch errs
    upwards by the steps of voxels, and a wide one downwards by its curvature; for spheres the two
    balance at 1.5 times the geometric mean of the voxel and the radius.

    Parameters
    ----------
    radii : (E,) array
        Roughly that of the smaller object at each interface, in the unit of `spacing`.
    """
    steps, sizes = np.array([1.0, *spacing][-3:]), np.array([1, *shape][-3:])
    widths = 1.5 * np.sqrt(radii * np.sqrt(max(spacing) * min(spacing)))
    per_voxel = np.minimum(steps / widths[:, None], 1)
    blocks = _blocks(np.minimum(faces.inner, faces.outer), faces.pair, per_voxel, sizes)
    keys, patches = group(faces.pair << 32 | blocks)
    signs = np.sign(faces.outer - faces.inner)
    vectors = np.bincount(3 * patches + faces.axis, signs, 3 * len(keys)).reshape(-1, 3)
    areas = np.linalg.norm(vectors * steps.prod() / steps, axis=1)
    return np.bincount(keys >> 32, areas, len(faces.pairs)).astype(float)


@kernel
def group(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return the distinct keys, as they first appear, and each key's place among them."""
    distinct, places = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    table, count, done = np.empty(0, np.int32), 0, 0
    for bits in range(12, 32, 2):  # The table grows whenever it is a quarter full.
        table = np.full(1 << bits, -1, np.int32)
        for place in range(count):
            table[_slot(table, distinct, distinct[place], bits)] = place
        while done < len(keys) and 4 * count < len(table):
            slot = _slot(table, distinct, keys[done], bits)
            if table[slot] < 0:
                table[slot], distinct[count] = count, keys[done]
                count += 1
            places[done] = table[slot]
            done += 1
        if done == len(keys):
            break
    return distinct[:count].copy(), places


@inline
def _slot(table: IntArray, distinct: IntArray, key: int, bits: int) -> Scalar:
    slot = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)
    while table[slot] >= 0 and distinct[np.uint64(table[slot])] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@inline
def _rows(labels: IntArray, z: int, y: int, axis: int) -> tuple[IntArray, IntArray]:
    """Return a row and the row one step further along an axis; at the edge, the row itself."""
    if axis == 2:
        return labels[z, y, :-1], labels[z, y, 1:]
    depth, height, _ = labels.shape
    return labels[z, y], labels[min(z + (axis == 0), depth - 1), min(y + (axis == 1), height - 1)]


@kernel
def _count_faces(labels: IntArray, start: int, stop: int) -> int:
    count = 0
    for z in range(start, stop):
        for y in range(labels.shape[1]):
            for axis in range(3):
                here, there = _rows(labels, z, y, axis)
                for x in range(len(here)):
                    count += here[x] != there[x]
    return count


@kernel
def _list_faces(
    labels: IntArray, start: int, stop: int, face: int, faces: IntArray, axes: ByteArray
) -> None:
    _, height, width = labels.shape
    columns = np.empty(width + 1, np.uint32)
    for z in range(start, stop):
        for y in range(height):
            for axis, step in enumerate((height * width, width, 1)):
                here, there = _rows(labels, z, y, axis)
                count = 0
                for x in range(len(here)):
                    columns[np.uint64(count)] = x
                    count += here[x] != there[x]
                for i in range(count):
                    a, b = np.int64(here[columns[i]]), np.int64(there[columns[i]])
                    voxel, n = (z * height + y) * width + np.int64(columns[i]), np.uint64(face + i)
                    faces[0, n], axes[n] = min(a, b) << 32 | max(a, b), axis
                    faces[1, n], faces[2, n] = voxel + step * (a > b), voxel + step * (a < b)
                face += count


@kernel
def _blocks(voxels: IntArray, pair: IntArray, per_voxel: FloatArray, sizes: IntArray) -> IntArray:
    """Return the block of each voxel, where each pair has its own blocks per voxel and axis."""
    blocks = np.empty_like(voxels)
    for i in range(len(voxels)):
        row, x = divmod(np.uint32(voxels[i]), np.uint32(sizes[2]))
        z, y = divmod(np.uint32(row), np.uint32(sizes[1]))
        rate = per_voxel[pair[i]]
        blocks[i] = (int(z * rate[0]) * sizes[1] + int(y * rate[1])) * sizes[2] + int(x * rate[2])
    return blocks
