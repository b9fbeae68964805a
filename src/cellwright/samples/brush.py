"""Simulated strokes: a few seconds with a brush."""

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.tessellation import tessellate
from cellwright.arrays import BoolArray, ByteArray, IntArray
from cellwright.methods.stain.marks import BACKGROUND, COUNTERSTAIN, STAIN
from cellwright.samples.texture import blob


def paint_strokes(
    stained: BoolArray, nuclei: IntArray, diameter: float, rng: np.random.Generator
) -> ByteArray:
    """Dab on stain, on unstained nuclei and on the background, staying within each."""
    strokes = np.zeros(stained.shape, np.uint8)
    plain = (nuclei > 0) & ~stained
    background = tessellate((stained | plain).astype(int), reach=diameter / 6) == 0
    for value, area, count, radius, elongation in (
        (BACKGROUND, background, 4, 0.42, 9),
        (COUNTERSTAIN, plain, 5, 0.2, 3),
        (STAIN, stained, 6, 0.2, 3),
    ):
        depth = np.asarray(ndi.distance_transform_edt(np.pad(area, 1)))[1:-1, 1:-1]
        if not area.any():
            continue
        roomy = np.argwhere(depth >= min(0.6 * depth.max(), radius * diameter * 1.7))
        for centre in rng.choice(roomy, count):
            window, field = blob(area.shape, centre, radius * diameter, rng, elongation=elongation)
            strokes[window][(field < 1) & (depth[window] > 1.5)] = value
    return strokes
