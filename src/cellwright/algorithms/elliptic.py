"""Dark elliptic features (Yang and Parvin, 2003): where an image is shaped like a bowl."""

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.filters import gaussian
from cellwright.arrays import Array, IntArray

LUMINANCE = np.array([0.21, 0.72, 0.07], np.float32)


def dark_elliptic_regions(grey: Array, /, *, sigma: float, aspect: float = 1.0) -> IntArray:
    """Label the connected regions in which the smoothed image's Hessian is positive definite.

    Parameters
    ----------
    grey : (Y, X) array
    sigma : float
        The scale, in pixels along X.
    aspect : float
        A pixel's height over its width.
    """
    # Second differences of a wide blur are as small as its rounding errors and the kinks where
    # its kernel is cut off. Taking the differences first leaves only relative errors.
    sigmas = np.array([sigma / aspect, sigma])
    above, left = (4 * sigmas).astype(int) + 1
    padded = np.pad(grey.astype(np.float32), [(above + 1,), (left + 1,)], "symmetric")
    centre, across = padded[1:-1, 1:-1], padded[:, 2:] - padded[:, :-2]
    yy, xx, yx = (
        gaussian(difference, sigmas.tolist(), truncate=4)[above:-above, left:-left]
        for difference in (
            padded[2:, 1:-1] + padded[:-2, 1:-1] - 2 * centre,
            padded[1:-1, 2:] + padded[1:-1, :-2] - 2 * centre,
            (across[2:] - across[:-2]) / 4,
        )
    )
    return np.asarray(ndi.label((xx > 0) & (xx * yy > yx**2))[0], np.int32)
