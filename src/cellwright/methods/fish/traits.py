"""What the default judges an outline by: how sure the network is, and how it looks.

All are measured on the network's grid, so that they carry over between magnifications.
"""

import numpy as np

from cellwright.algorithms.counterstain_finder import GRID_DIAMETERS, Sighting
from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import resize_nearest
from cellwright.algorithms.interfaces import interfaces
from cellwright.algorithms.labels import moments_of, totals
from cellwright.arrays import Array, FloatArray, IntArray

NAMES = (
    "centrality",
    "scatter of the ways to the centre",
    "doubt inside",
    "doubt around",
    "size",
    "oddness of size",
    "pixels",
    "touch",
    "irregularity",
    "elongation",
    "brightness",
    "texture",
    "edge",
    "fall to the edge",
)


def describe_nuclei(nuclei: IntArray, seen: Sighting, *, diameter: float) -> FloatArray:
    """Return (N, len(NAMES)) traits of any nuclei, given what the network saw there."""
    count, ndim = int(nuclei.max(initial=0)), nuclei.ndim
    labels = resize_nearest(nuclei, seen.cover.shape).astype(np.int32)
    moments, faces = moments_of(labels, count=count), interfaces(labels)
    sizes, borders = moments.sizes.clip(1), faces.total()

    def mean(values: Array) -> FloatArray:
        return np.asarray(totals(labels, values, count=count)[1:] / sizes)

    def over_outline(per_pair: FloatArray) -> Array:
        return np.bincount(faces.pairs.ravel(), per_pair.repeat(2), count + 1)[1:]

    def along_outline(per_face: Array) -> FloatArray:
        return np.asarray(over_outline(faces.total(per_face)) / over_outline(borders).clip(1))

    places = np.nonzero(labels)
    own = labels[places] - 1
    misses = np.linalg.norm(
        np.transpose(places) + seen.ways[places] - moments.centroids[own], axis=1
    )
    axes = np.sqrt(np.linalg.eigvalsh(moments.covariances[:, -2:, -2:])) * 2 * np.sqrt(ndim + 2)
    width = np.sqrt(axes.prod(axis=1))
    relative = np.log(width / GRID_DIAMETERS[ndim])
    ellipsoid = np.sqrt(np.linalg.det(moments.covariances * 4 * (ndim + 2))) * np.pi / 2 / ndim
    light, doubt = gaussian(seen.image, 0.5), 4 * seen.cover * (1 - seen.cover)
    level = mean(light) + 0.01
    high, low = faces.higher(light), -faces.higher(-light)
    traits = (
        _logit(mean(seen.central) * (1.5 if ndim == 2 else 3)),
        np.log(np.bincount(own, misses, count) / sizes / width + 0.01),
        np.log(mean(doubt) + 0.01),
        np.log(along_outline(faces.higher(seen.cover) + faces.higher(-seen.cover)) + 0.03),
        relative,
        np.abs(relative),
        np.log(np.minimum(width * diameter / GRID_DIAMETERS[ndim], 30)),
        over_outline(borders * faces.pairs.all(axis=1)) / over_outline(borders).clip(1),
        np.log((1 - sizes / ellipsoid).clip(0) + 0.02),
        np.log(axes[:, 1] / axes[:, 0]),
        np.log(level),
        np.log(np.sqrt((mean(light**2) - mean(light) ** 2).clip(0)) / level + 0.03),
        np.log(along_outline(high - low) / level + 0.02),
        along_outline(high + low) / 2 / level,
    )
    return np.column_stack(traits).astype(float)


def _logit(shares: FloatArray) -> FloatArray:
    return np.asarray(-np.log(1 / shares.clip(0.02, 0.98) - 1))
