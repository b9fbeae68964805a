"""Cells from the intensity image, for those who bring no labels."""

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.agglomeration import Graph, agglomerate
from cellwright.algorithms.drainage import basins
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.interfaces import interfaces
from cellwright.algorithms.labels import keep
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.methods.flim.evidence import Evidence

_LEAST_AREA = 20
_WAIST = 0.85  # Two parts are two cells if they meet along less than this of the smaller's width.


def find_cells(image: Evidence) -> IntArray:
    """Take what stands out from the background, and divide it at its waists."""
    bright = np.asarray(ndi.binary_fill_holes(_foreground(image)))
    if bright.all() or not bright.any():
        return np.zeros(bright.shape, np.int32)
    depth = gaussian(np.asarray(ndi.distance_transform_edt(bright)), 1.5)
    parts = basins(-depth) * bright
    faces = interfaces(parts)
    upright, level = faces.total(faces.axis == 1), faces.total(faces.axis == 2)
    sizes = np.bincount(parts.ravel())[:, None].astype(float)
    graph = Graph(sizes, faces.pairs, np.hypot(upright, level)[:, None]).only(faces.pairs[:, 0] > 0)
    cells = agglomerate(graph, _narrowness).owners[parts]
    return keep(cells, np.bincount(cells.ravel())[1:] >= _LEAST_AREA)


def _foreground(image: Evidence) -> BoolArray:
    """Return the specimen or, where a glowing background is part of that, its brighter share."""
    if image.mask.mean() < 0.8:
        return image.mask
    levels = np.log(gaussian(image.light, 1.5) + 0.01 * image.light.mean())
    sample = np.sort(levels[::2, ::2], axis=None)
    # Otsu's threshold. On logarithms, the brightest cells do not pull it above the dim ones.
    below, sums = np.arange(1, len(sample)), np.cumsum(sample - sample.mean(), dtype=float)[:-1]
    if not len(below):
        return image.mask
    cut = (sums**2 / below / (len(sample) - below)).argmax() + 1
    return np.asarray(
        levels >= sample[cut] if sample[cut:].mean() - sample[:cut].mean() > 0.4 else image.mask
    )


def _narrowness(graph: Graph) -> FloatArray:
    widths = 2 * np.sqrt(graph.regions[graph.pairs, 0].min(axis=1) / np.pi)
    return np.asarray(_WAIST - graph.walls[:, 0] / widths)
