"""The level of a signal in the tissue around each nucleus."""

import numpy as np
from scipy.spatial import KDTree

from cellwright.algorithms.labels import Shapes
from cellwright.arrays import FloatArray, IntArray

_BEARINGS = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_NEIGHBOURS = 25
NEIGHBOURHOOD = 6.0
"""How far neighbours are sought, in typical diameters."""


def surrounding_level(
    nuclei: IntArray, shapes: Shapes, index: IntArray, values: FloatArray, /, *, diameter: float
) -> FloatArray:
    """Return, for each nucleus, the typical ``values[index]`` between it and its neighbours.

    Each nucleus takes an upper quantile on a ring around it, without other nuclei, so that gaps
    in the tissue do not lower it. It then takes the upper quartile of that among its neighbours:
    a few dark rings cannot raise this, and many that lie on glass cannot lower it.
    """
    if not len(shapes.areas):
        return np.empty(0)
    radii = shapes.diameters[:, None] / 2 + np.resize([0.15, 0.3], len(_BEARINGS)) * diameter
    ring = tuple(
        (shapes.centroids[:, axis, None] + radii * wave(_BEARINGS))
        .round()
        .astype(int)
        .clip(0, size - 1)
        for axis, (wave, size) in enumerate(zip((np.sin, np.cos), nuclei.shape, strict=True))
    )
    own = _quantile(np.where(nuclei[ring] == 0, values[index[ring]], np.nan), 0.7)
    _, nearest = KDTree(shapes.centroids).query(
        shapes.centroids, _NEIGHBOURS, distance_upper_bound=NEIGHBOURHOOD * diameter
    )
    return np.nan_to_num(_quantile(np.append(own, np.nan)[nearest], 0.75))


def _quantile(rows: FloatArray, share: float) -> FloatArray:
    """Return each row's quantile, ignoring NaN. numpy's own would loop over the rows."""
    places = ((np.isfinite(rows).sum(axis=1) - 1) * share).astype(int)
    quantiles: FloatArray = np.sort(rows, axis=1)[np.arange(len(rows)), places]
    return quantiles
