"""The 24 features by which the published algorithm judges an outline.

The paper names size, perimeter, their ratio, the Feret diameters, and the mean and deviation of
the intensity. The rest are our choice.
"""

import numpy as np
import shapely
from scipy import ndimage as ndi

from cellwright.algorithms.filters import gaussian
from cellwright.arrays import BoolArray, FloatArray, IntArray

COUNT = 24
_TURNS = np.linspace(0, np.pi, 36, endpoint=False)


def describe_outlines(nuclei: IntArray, plane: FloatArray) -> FloatArray:
    """Return (N, 24) features of nuclei, as they lie in the projection `plane`."""
    slopes = np.hypot(*np.gradient(gaussian(np.pad(plane, 1, "edge"), 1)))[1:-1, 1:-1]
    rows = []
    for label, box in enumerate(ndi.find_objects(nuclei), 1):
        near = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box[-2:])
        labels = nuclei[*box[:-2], *near]
        labels = labels.reshape(-1, *labels.shape[-2:])
        inside = (labels == label).any(axis=0)
        rim, values = inside & ~ndi.binary_erosion(inside), plane[near][inside]
        beside = ndi.binary_dilation((labels > 0).any(axis=0) & ~inside)
        mean, deviation = values.mean(), values.std()
        skewness = np.mean(((values - mean) / (deviation or 1)) ** 3)
        light = [mean, deviation, values.min(), values.max(), skewness, slopes[near][rim].mean()]
        rows.append([*_shape(inside), *light, beside[rim].mean()])
    return np.array(rows, float).reshape(-1, COUNT)


def _shape(inside: BoolArray) -> list[float]:
    from skimage.measure import find_contours  # noqa: PLC0415  Slow to load.

    smooth = gaussian(np.pad(inside, 3), 0.8)
    outline = max(find_contours(smooth, smooth.max() / 2), key=len)
    pixels, hull = np.argwhere(inside) + 3, shapely.LineString(outline).convex_hull
    steps = np.diff(outline @ (1j, 1))
    area, perimeter = len(pixels), np.abs(steps).sum()
    ferets = np.ptp(outline @ np.array([np.sin(_TURNS), np.cos(_TURNS)]), axis=0)
    across = ferets[(ferets.argmin() + len(ferets) // 2) % len(ferets)]
    offsets = pixels - pixels.mean(axis=0)
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(offsets.T @ offsets / area) + 1 / 12)
    bending = (
        np.sum(np.angle(np.roll(steps, 1) * steps.conj()) ** 2) * len(steps) / (2 * np.pi) ** 2
    )
    radii = np.linalg.norm(outline - pixels.mean(axis=0), axis=1)
    return [
        *(area, perimeter, perimeter**2 / (4 * np.pi * area)),
        *(ferets.max(), ferets.min(), across, ferets.max() / ferets.min()),
        *(major, minor, np.sqrt(1 - (minor / major) ** 2)),
        *(shapely.Polygon(outline).area / hull.area, hull.length / perimeter, bending),
        *(radii.mean(), radii.std(), radii.min(), radii.max()),
    ]
