"""The faces of a thin section, inside a stack that reaches beyond it."""

import numpy as np

from cellwright.arrays import IntArray
from cellwright.methods.fish.settings import Decision

_LEAST_CUT = 0.15  # Of the nuclei at each face, this share must be at their widest there.


def find_section(nuclei: IntArray, *, told: Decision) -> tuple[int, int]:
    """Return the first plane of the specimen and that after its last; without a knife, of all.

    Whole nuclei taper towards the top of the specimen, even if they lie flat on the glass. Many
    that a knife has cut are as wide at both faces as they ever get.
    """
    depth = len(nuclei) if nuclei.ndim == 3 else 1
    if told == "no" or depth < 3 or not (count := int(nuclei.max())):
        return 0, depth
    areas = np.array([np.bincount(plane.ravel(), minlength=count + 1)[1:] for plane in nuclei])
    profile = areas.sum(axis=1) / areas.sum(axis=1).max()
    filled = np.flatnonzero(profile >= 0.4)
    start, stop = int(filled[0]), int(filled[-1]) + 1
    abrupt = np.count_nonzero(profile > 0.8) >= 0.62 * np.count_nonzero(profile > 0.2)
    near = max(round(0.3 * np.median(np.count_nonzero(areas, axis=0))), 1)
    faces = (areas[start : start + near], areas[max(stop - near, 0) : stop])
    cut = [np.count_nonzero(face.max(axis=0) >= 0.97 * areas.max(axis=0)) for face in faces]
    reaching = [np.count_nonzero(face.any(axis=0)) for face in faces]
    # Few planes leave nothing to taper.
    evident = stop - start > 4 and all(
        n >= max(_LEAST_CUT * m, 2) for n, m in zip(cut, reaching, strict=True)
    )
    return (start, stop) if told == "yes" or (evident and abrupt) else (0, depth)
