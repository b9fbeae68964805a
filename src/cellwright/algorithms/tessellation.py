"""Cells from nuclei: each pixel goes to the nearest nuclear region."""

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import IntArray


def tessellate(regions: IntArray, /, *, reach: float = np.inf, aspect: float = 1.0) -> IntArray:
    """Give each pixel the label of the nearest region, by exact Euclidean distance.

    Parameters
    ----------
    regions : (Y, X) array
        Labels, with 0 between them.
    reach : float
        Pixels farther than this from every region stay 0. In pixels along X.
    aspect : float
        A pixel's height over its width.

    Examples
    --------
    >>> tessellate(np.array([[1, 0, 0, 0, 0, 0, 2]]), reach=2).tolist()
    [[1, 1, 1, 0, 2, 2, 2]]
    """
    return _tessellate(np.ascontiguousarray(regions, np.int32), float(reach), float(aspect))


@kernel
def _tessellate(regions: IntArray, reach: float, aspect: float) -> IntArray:
    """Felzenszwalb and Huttenlocher's distance transform: columns first, then rows."""
    height, width = regions.shape
    nearest_rows = _nearest_in_columns(regions)
    cells = np.zeros_like(regions)
    # The lower envelope of one parabola for each column: column k is nearest from starts[k] on.
    columns, starts, lifts = np.empty(width, np.int64), np.empty(width), np.empty(width)
    for y in range(height):
        top = -1
        for x in range(width):
            rise = (nearest_rows[y, x] - y) * aspect
            if abs(nearest_rows[y, x] - y) >= height or abs(rise) > reach:
                continue
            lift, start = rise * rise + x * x, 0.0
            while top >= 0:
                start = (lift - lifts[top]) / (2 * (x - columns[top]))
                if start > starts[top]:
                    break
                top -= 1
            top += 1
            columns[top], starts[top], lifts[top] = x, start if top else -1.0, lift
        for x in range(width - 1, -1 if top >= 0 else width, -1):
            while starts[top] >= x:
                top -= 1
            column = columns[top]
            if lifts[top] + x * (x - 2 * column) <= reach * reach:
                cells[y, x] = regions[nearest_rows[y, column], column]
    return cells


@kernel
def _nearest_in_columns(regions: IntArray) -> IntArray:
    """Return the row of the nearest labelled pixel in each pixel's column; far outside if none."""
    height, width = regions.shape
    rows = np.empty_like(regions)
    latest = np.full(width, -2 * height, np.int32)
    for y in range(height):
        for x in range(width):
            latest[x] = y if regions[y, x] else latest[x]
            rows[y, x] = latest[x]
    latest[:] = 3 * height
    for y in range(height - 1, -1, -1):
        for x in range(width):
            latest[x] = y if regions[y, x] else latest[x]
            rows[y, x] = latest[x] if latest[x] - y < y - rows[y, x] else rows[y, x]
    return rows
