"""The faces of a thin section, inside a stack that reaches beyond it."""

import numpy as np

from cellwright.arrays import IntArray
from cellwright.methods.fish.settings import Decision

_LEAST_CUT = 0.15  # The share of nuclei that must be at their widest next to each face.


def find_section(nuclei: IntArray, *, told: Decision) -> tuple[int, int]:
    """Return the first plane of the specimen and that after its last; without a knife, of all.

    Whole nuclei taper towards the top of the specimen, even if they lie flat on the glass. Many
    that a knife has cut are as wide at both faces as they ever get.
    """
    depth = len(nuclei) if nuclei.ndim == 3 else 1
    if told == "no" or depth < 3 or not (count := int(nuclei.max())):
        return 0, depth
    areas = np.array([np.bincount(plane.ravel(), minlength=count + 1)[1:] for plane in nuclei])
    filled = np.flatnonzero(areas.sum(axis=1) >= areas.sum(axis=1).max() / 2)
    start, stop = int(filled[0]), int(filled[-1]) + 1
    inset = max(round(0.12 * (stop - start)), int(stop - start > 4))
    widest = areas[[start + inset, stop - 1 - inset]] >= 0.95 * areas.max(axis=0)
    # Small nuclei, or few planes, leave nothing to taper.
    evident = stop - start > 4 and widest.sum(axis=1).min() >= max(_LEAST_CUT * count, 2)
    abrupt = (
        areas.sum(axis=1)[[start + inset, stop - 1 - inset]].min() > 0.75 * areas.sum(axis=1).max()
    )
    return (start, stop) if told == "yes" or (evident and abrupt) else (0, depth)
