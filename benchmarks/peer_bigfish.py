"""big-FISH's spots, with its own threshold unless one is given. Runs in its own environment."""

from bigfish.detection import detect_spots
from serving import serve


def spots(image, *, sigmas, threshold=None):
    return detect_spots(image, threshold, log_kernel_size=sigmas, minimum_distance=sigmas)


serve(spots)
