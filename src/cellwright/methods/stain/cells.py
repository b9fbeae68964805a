"""The stain in each cell."""

import numpy as np
import pandas as pd

from cellwright.algorithms.dyes import WHITE, Dyes, optical_density
from cellwright.algorithms.labels import Shapes, on_border, sums_over
from cellwright.algorithms.palette import Palette
from cellwright.algorithms.surroundings import surrounding_level
from cellwright.arrays import ByteArray, FloatArray, IntArray
from cellwright.methods.stain.light import Light


def unmix_colours(palette: Palette, light: Light, dyes: Dyes) -> FloatArray:
    """Return four numbers for each colour: 1, stain, counterstain, and the camera's red."""
    amounts = dyes.unmix(optical_density(palette.colours))
    red = palette.colours[:, 0] * (light.white[0] / WHITE)
    return np.column_stack([np.ones(len(red)), amounts, red]).astype(np.float32)


def measure_cells(
    nuclei: IntArray,
    shapes: Shapes,
    cells: IntArray,
    mask: ByteArray,
    palette: Palette,
    amounts: FloatArray,
    *,
    nuclear: bool,
    wash: float,
    diameter: float,
    pixel_area: float,
    unit: str,
) -> pd.DataFrame:
    """Return the measurements of each cell. The stain is sought in its nucleus, or in all of it."""
    count = len(shapes.areas)
    cell_area = sums_over(cells, mask, np.ones((2, 1)), count=count)[:, 0]
    in_nucleus = sums_over(nuclei, palette.index, amounts, count=count)
    stained = sums_over((nuclei if nuclear else cells) * mask, palette.index, amounts, count=count)
    measured = in_nucleus if nuclear else stained
    mean = measured[:, 1] / measured[:, 0].clip(1)
    background = np.zeros(count)
    if nuclear:
        level = surrounding_level(nuclei, shapes, palette.index, amounts[:, 1], diameter=diameter)
        background = np.maximum(level, wash)
    return pd.DataFrame(
        {
            "net_od": mean - background,
            "mean_od": mean,
            "background_od": background,
            f"integrated_od_{unit}2": measured[:, 1] * pixel_area,
            f"stained_area_{unit}2": stained[:, 0] * pixel_area,
            "stained_fraction": stained[:, 0] / (shapes.areas if nuclear else cell_area),
            "red_sum": stained[:, 3],
            "counterstain_od": in_nucleus[:, 2] / shapes.areas,
            f"nucleus_area_{unit}2": shapes.areas * pixel_area,
            f"cell_area_{unit}2": cell_area * pixel_area,
            "elongation": shapes.elongations,
            "on_border": on_border(cells, count=count),
        }
    )
