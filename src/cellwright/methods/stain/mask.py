"""Which pixels are stained."""

import numpy as np

from cellwright.algorithms.dyes import Dyes, optical_density
from cellwright.algorithms.graph_cut import GraphCut
from cellwright.algorithms.mixture import Mixture
from cellwright.algorithms.nmf import stain_coefficients
from cellwright.algorithms.palette import Palette
from cellwright.arrays import ByteArray, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.methods.stain.marks import LEAVE_OUT, STAIN


def score_colours(
    colours: FloatArray, stained: Mixture, unstained: Mixture, *, weight: float
) -> FloatArray:
    """Return what it costs to call each colour stained rather than not: the paper's E1."""
    ratio = unstained.log_density(colours) - stained.log_density(colours)
    return (weight * ratio).astype(np.float32)


def factorise_colours(palette: Palette, dyes: Dyes) -> FloatArray:
    """Return a cost for each colour that is negative where NMF finds over half the usual stain."""
    counts = np.bincount(palette.index.ravel())
    coefficients = stain_coefficients(optical_density(palette.colours), counts, dyes)
    return (0.5 - coefficients).astype(np.float32)


def pixel_costs(palette: Palette, costs: FloatArray, strokes: IntArray | None) -> FloatArray:
    """Spread the colours' costs over the image, and let the strokes bind."""
    cost = costs.take(palette.index)
    if strokes is not None:
        pixels = np.flatnonzero(strokes != 0)
        values = strokes.ravel()[pixels]
        binding = values != LEAVE_OUT
        cost.ravel()[pixels[binding]] = np.where(values[binding] == STAIN, -np.inf, np.inf)
    return cost


def cut_stain(
    graph: GraphCut,
    palette: Palette,
    costs: FloatArray,
    strokes: IntArray | None,
    context: Context,
) -> ByteArray:
    """Return the stain mask of least energy."""
    cost = pixel_costs(palette, costs, strokes)
    return graph.solve(cost, checkpoint=context.checkpoint).view(np.uint8)
