"""Seeds from a nuclear channel."""

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import local_mean
from cellwright.arrays import FloatArray, IntArray


def find_nuclei(image: FloatArray, detail: int) -> IntArray:
    """Return the flat index of each bright blob's centre, on a grid where cells span `detail`."""
    root = np.sqrt(image)
    blobs = gaussian(root, detail / 8) - local_mean(root, detail / 3)
    peaks = np.flatnonzero(
        (blobs == ndi.maximum_filter(blobs, int(0.6 * detail) | 1)) & (blobs > 0)
    )
    heights = blobs.take(peaks)
    if not len(peaks):
        return peaks
    # Noise makes many low peaks, so the typical nucleus is the median by energy, not by count.
    typical = np.quantile(heights, 0.5, weights=heights**2, method="inverted_cdf")
    return peaks[heights > max(0.3 * typical, 0.02)]
