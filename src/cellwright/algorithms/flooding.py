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
    """Flood level by level. A voxel above the water waits in its level's part of `waiting`.

    Queues are arrays, not linked lists, so that the processor can fetch several voxels at once.
    """
    margin = max(steps)
    shore, above = np.zeros(len(labels) - 2 * margin, np.bool_), labels[margin:]
    for step in steps:
        beside = labels[margin + step :]
        for i in range(len(shore)):
            shore[i] |= (above[i] > 0) & (beside[i] == 0)
    sources, room = np.flatnonzero(shore) + margin, np.zeros(_LEVELS + 1, np.int64)
    for i in range(len(labels)):
        if labels[i] == 0:
            room[levels[i] + 1] += 1
    for source in sources:
        room[levels[source] + 1] += 1
    starts = room.cumsum()
    ends, waiting = starts.copy(), np.empty(starts[-1], np.uint32)
    for source in sources:
        waiting[ends[levels[source]]] = source
        ends[levels[source]] += 1
    wet, reached = np.empty_like(waiting), np.empty(len(steps) + 1, np.uint32)
    for water in range(_LEVELS):
        done, count = 0, ends[water] - starts[water]
        wet[:count] = waiting[starts[water] : ends[water]]
        while done < count:
            voxel, found = wet[np.uint64(done)], 0
            done += 1
            for step in steps:
                near = reached[np.uint64(found)] = np.uint64(np.int64(voxel) + step)
                found += labels[near] == 0
            for i in range(found):
                labels[reached[i]], level = labels[voxel], levels[reached[i]]
                if level <= water:
                    wet[np.uint64(count)] = reached[i]
                    count += 1
                else:
                    waiting[np.uint64(ends[level])] = reached[i]
                    ends[level] += 1
