"""The outlines of a plane's labels, along the edges of its pixels."""

from collections import defaultdict

import numpy as np
import shapely

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import IntArray

Polygon = list[IntArray]
"""An outer ring, and then its holes. A ring lists its corners once each, as (x, y)."""


def polygons_of(labels: IntArray, /, *, top: int = 0, left: int = 0) -> dict[int, list[Polygon]]:
    """Return each label's parts. No ring touches itself, as GeoJSON's readers demand.

    Examples
    --------
    >>> polygons_of(np.array([[0, 7, 7]]))[7][0][0].tolist()
    [[3, 0], [3, 1], [1, 1], [1, 0]]
    """
    corners, rings = _trace(np.pad(labels, 1).astype(np.uint32))
    corners = corners + np.array((left - 1, top - 1))
    parts: dict[int, list[Polygon]] = defaultdict(list)
    holes: dict[int, list[IntArray]] = defaultdict(list)
    for label, start, stop, area in rings.tolist():
        if area > 0:
            parts[label].append([corners[start:stop]])
        else:
            holes[label].append(corners[start:stop])
    for label, own in holes.items():
        owners = _owners([rim for (rim,) in parts[label]], own)
        for owner, hole in zip(owners, own, strict=True):
            parts[label][owner].append(hole)
    return parts


def _owners(rims: list[IntArray], holes: list[IntArray]) -> list[int]:
    """Return, for each hole, the smallest of the rims around its first pixel."""
    if len(rims) == 1:
        return [0] * len(holes)
    areas = np.array([shapely.Polygon(rim) for rim in rims])
    places = shapely.points([hole[np.lexsort(hole.T)[0]] + 0.5 for hole in holes])
    around, inside = shapely.STRtree(places).query(areas, "contains")
    order = np.lexsort((shapely.area(areas)[around], inside))
    owners: list[int] = around[order][np.unique(inside[order], return_index=True)[1]].tolist()
    return owners


@kernel
def _trace(labels: IntArray) -> tuple[IntArray, IntArray]:
    """Walk along each edge with its label on the right. Return corners, and rows for the rings."""
    passed = np.zeros(labels.shape, np.bool_)
    corners, rings, path = [(0, 0)], [(0, 0, 0, 0)], [(0, 0)]
    path.clear()
    for row in range(1, labels.shape[0] - 1):
        for column in range(1, labels.shape[1] - 1):
            label = labels[row, column]
            if not label or passed[row, column] or labels[row - 1, column] == label:
                continue
            x, y, dx, dy = column, row, 1, 0
            while dx != 1 or not passed[y, x]:
                if dx == 1:
                    passed[y, x] = True
                x, y = x + dx, y + dy
                on_the_right = labels[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2] == label
                on_the_left = labels[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2] == label
                if on_the_right and not on_the_left:
                    continue
                dx, dy = (dy, -dx) if on_the_right else (-dy, dx)
                if on_the_left and not on_the_right and (x, y) in path:
                    _close(path, path.index((x, y)), label, corners, rings)
                path.append((x, y))
            _close(path, 0, label, corners, rings)
    return np.array(corners), np.array(rings)[1:]


@kernel
def _close(
    path: list[tuple[int, int]],
    first: int,
    label: int,
    corners: list[tuple[int, int]],
    rings: list[tuple[int, int, int, int]],
) -> None:
    """Move the end of a path to the rings, with its area, which is negative for a hole."""
    area, (_, before) = 0, path[-1]
    for x, y in path[first:]:
        area, before = area + x * (y - before), y
    rings.append((np.int64(label), len(corners), len(corners) + len(path) - first, area))  # type: ignore[arg-type]
    corners.extend(path[first:])
    del path[first:]
