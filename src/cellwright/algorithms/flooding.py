"""The watershed from markers, in 2D and 3D."""

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.algorithms.threads import as_volume
from cellwright.arrays import Array, IntArray

_LEVELS = 4096


def flood(heights: Array, markers: IntArray, /) -> IntArray:
    """Grow positive markers over the voxels that are 0, lowest first. Negative ones are barred.

    Heights are told apart to a 4096th of their range.

    Examples
    --------
    >>> flood(np.array([[0, 1, 9, 3, 2, 0]]), np.array([[4, 0, 0, 0, 0, 6]])).tolist()
    [[4, 4, 4, 6, 6, 6]]
    """
    volume = as_volume(markers, np.int32)
    rim = [(1, 1) if size > 1 else (0, 0) for size in volume.shape]
    inner = tuple(
        slice(before, before + n) for (before, _), n in zip(rim, volume.shape, strict=True)
    )
    labels, low = np.pad(volume, rim, constant_values=-1), float(heights.min())
    levels = np.zeros(labels.shape, np.uint16)
    scale = (_LEVELS - 1) / (float(heights.max()) - low or 1)
    np.multiply(as_volume(heights, np.float32) - low, scale, out=levels[inner], casting="unsafe")
    # An axis of one voxel has no rim, and a step of 0 leads nowhere.
    z, y, x = (s // 4 * (n > 1) for s, n in zip(labels.strides, volume.shape, strict=True))
    _flood(levels.ravel(), labels.ravel(), (-z, -y, -x, x, y, z))
    return labels[inner].reshape(markers.shape)


@kernel
def _flood(levels: IntArray, labels: IntArray, steps: tuple[int, ...]) -> None:
    """Each level has a list of voxels, linked by `after`; its head comes after the voxels."""
    size, margin = len(labels), max(steps)
    after = np.empty(size + _LEVELS, np.uint32)
    last = np.arange(size, size + _LEVELS).astype(np.uint32)
    shore, above = np.zeros(size - 2 * margin, np.bool_), labels[margin:]
    for step in steps:
        beside = labels[margin + step :]
        for i in range(len(shore)):
            shore[i] |= (above[i] > 0) & (beside[i] == 0)
    for start in np.flatnonzero(shore) + margin:
        level = levels[np.uint64(start)]
        after[last[level]] = start
        last[level] = start
    reached = np.empty(len(steps) + 1, np.uint32)
    for water in range(_LEVELS):
        voxel = np.uint32(size + water)
        while voxel != last[water]:
            voxel, count = after[voxel], 0
            for step in steps:
                near = reached[np.uint64(count)] = np.uint64(np.int64(voxel) + step)
                count += labels[near] == 0
            for i in range(count):
                labels[reached[i]] = labels[voxel]
                place = np.uint64(max(levels[reached[i]], np.uint16(water)))
                after[last[place]] = reached[i]
                last[place] = reached[i]
