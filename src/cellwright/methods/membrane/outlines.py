"""From regions on the grid to outlines at the image's own resolution."""

import math

import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.flooding import flood
from cellwright.algorithms.grids import nearest
from cellwright.algorithms.interfaces import seams
from cellwright.algorithms.threads import spans, spread
from cellwright.arrays import Array, IntArray
from cellwright.core.context import Context
from cellwright.methods.membrane.grid import Scale

_SLAB = 1 << 21


def trace_outlines(regions: IntArray, pixels: Array, scale: Scale, context: Context) -> IntArray:
    """Flood the seams between positive regions anew, so that outlines follow the brightest line."""
    inner = ~seams(regions)
    thin = np.bincount(regions[inner], minlength=regions.max() + 1) == 0
    cores = np.where(inner | thin[regions], regions, 0).astype(np.int32)
    lines = [nearest(old, new) for old, new in zip(regions.shape, pixels.shape, strict=True)]
    traced = np.empty(pixels.shape, np.uint16 if len(thin) <= 1 << 16 else np.int32)
    # Seams are thin, so slabs that overlap a little flood as the whole would.
    axis = int(np.argmax(regions.shape[:-1]))
    length, halo = pixels.shape[axis], math.ceil(3 * scale.steps[axis])

    def along(start: int, stop: int) -> tuple[slice, ...]:
        return (*[slice(None)] * axis, slice(start, stop))

    def enlarge(labels: IntArray, start: int, stop: int) -> IntArray:
        labels = labels.take(lines[axis][start:stop], axis)
        for other in reversed(range(labels.ndim)):
            labels = labels if other == axis else labels.take(lines[other], other)
        return labels

    def trace(span: tuple[int, int]) -> None:
        context.checkpoint()
        start, stop = max(span[0] - halo, 0), min(span[1] + halo, length)
        heights = gaussian(pixels[along(start, stop)], (0.4 * scale.steps).tolist())
        flooded = flood(heights, enlarge(cores, start, stop))
        kept = flooded[along(span[0] - start, span[1] - start)]
        traced[along(*span)] = kept if kept.flat[0] else enlarge(regions, *span)

    count = 2 * math.ceil(pixels.size / _SLAB / 2)
    spread(trace, spans(length, max(math.ceil(length / count), 6 * halo)), context.threads)
    return traced
