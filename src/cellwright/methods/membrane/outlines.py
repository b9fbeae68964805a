"""From regions on the grid to outlines at the image's own resolution."""

import math

import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.flooding import flood
from cellwright.algorithms.grids import nearest
from cellwright.algorithms.interfaces import seams
from cellwright.algorithms.labels import moments_of
from cellwright.algorithms.threads import spans, spread
from cellwright.arrays import Array, IntArray
from cellwright.core.context import Context
from cellwright.methods.membrane.grid import Grid

_SLAB = 1 << 21
# Brightness places a clear wall best. Where a wall is faint, an outline would follow the noise,
# so this much of the smooth map of walls is added.
_GUIDANCE = 0.12


def trace_outlines(regions: IntArray, pixels: Array, grid: Grid, context: Context) -> IntArray:
    """Flood the seams between positive regions anew, so that outlines follow the brightest line."""
    inner, scale, sample = ~seams(regions), grid.scale, (slice(None, None, 3),) * pixels.ndim
    contrast = pixels[sample].std(dtype=float) / (grid.image[sample].std() or 1)
    guide = grid.wall * np.float32(_GUIDANCE * contrast)
    cores = regions * inner
    thin = moments_of(cores, count=int(regions.max())).sizes == 0
    if thin.any():
        cores = np.where(np.append(False, thin)[regions], regions, cores)
    lines = [nearest(old, new) for old, new in zip(regions.shape, pixels.shape, strict=True)]
    traced = np.empty(pixels.shape, np.uint16 if len(thin) < 1 << 16 else np.int32)
    # Seams are thin, so slabs that overlap a little flood as the whole would.
    axis = int(np.argmax(regions.shape[:-1]))
    length, halo = pixels.shape[axis], math.ceil(3 * scale.steps[axis])

    def along(start: int, stop: int) -> tuple[slice, ...]:
        return (*[slice(None)] * axis, slice(start, stop))

    def enlarge(coarse: Array, start: int, stop: int) -> Array:
        coarse = coarse.take(lines[axis][start:stop], axis)
        for other in reversed(range(coarse.ndim)):
            coarse = coarse if other == axis else coarse.take(lines[other], other)
        return coarse

    def trace(span: tuple[int, int]) -> None:
        context.checkpoint()
        start, stop = max(span[0] - halo, 0), min(span[1] + halo, length)
        heights = enlarge(guide, start, stop)
        heights += pixels[along(start, stop)]
        flooded = flood(
            gaussian(heights, (0.4 * scale.steps).tolist()), enlarge(cores, start, stop)
        )
        kept = flooded[along(span[0] - start, span[1] - start)]
        traced[along(*span)] = kept if kept.flat[0] else enlarge(regions, *span)

    count = 2 * math.ceil(pixels.size / _SLAB / 2)
    spread(trace, spans(length, max(math.ceil(length / count), 6 * halo)), context.threads)
    return traced
