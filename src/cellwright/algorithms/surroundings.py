"""The level of a signal in the tissue around each nucleus."""

import numpy as np
from scipy.spatial import KDTree

from cellwright.algorithms.labels import Shapes
from cellwright.arrays import FloatArray, IntArray

_BEARINGS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_NEIGHBOURS = 7
NEIGHBOURHOOD = 3.0
"""How far neighbours are sought, in typical diameters."""


def surrounding_level(
    nuclei: IntArray, shapes: Shapes, index: IntArray, values: FloatArray, /, *, diameter: float
) -> FloatArray:
    """Return, for each nucleus, the typical ``values[index]`` between it and its neighbours.

    Each nucleus takes the median on a ring around it, without other nuclei, and then the median
    of that among its neighbours. So neither a dark neighbour nor a gap in the tissue sways it.
    """
    if not len(shapes.areas):
        return np.empty(0)
    radii = shapes.diameters[:, None] / 2 + 0.25 * diameter
    ring = tuple(
        (shapes.centroids[:, axis, None] + radii * wave(_BEARINGS))
        .round()
        .astype(int)
        .clip(0, size - 1)
        for axis, (wave, size) in enumerate(zip((np.sin, np.cos), nuclei.shape, strict=True))
    )
    own = _median(np.where(nuclei[ring] == 0, values[index[ring]], np.nan))
    _, nearest = KDTree(shapes.centroids).query(
        shapes.centroids, _NEIGHBOURS, distance_upper_bound=NEIGHBOURHOOD * diameter
    )
    return np.nan_to_num(_median(np.append(own, np.nan)[nearest]))


def _median(rows: FloatArray) -> FloatArray:
    """Return each row's lower median, ignoring NaN; NaN if there is nothing else."""
    middle = (np.isfinite(rows).sum(axis=1) - 1) // 2
    medians: FloatArray = np.sort(rows, axis=1)[np.arange(len(rows)), middle]
    return medians
