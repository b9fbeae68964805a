"""A quantity as hue with a colour bar, under a layer that darkens its dim parts."""

from typing import Any

import numpy as np
from napari.layers import Image

from cellwright.arrays import Array
from cellwright.study.overlay import COLOURMAP, shading, usual_range


def new_layers(shape: tuple[int, ...]) -> tuple[Any, Any]:
    """Return an empty layer for the quantity, and one for its shading."""
    hue = Image(np.zeros(shape, np.float32), colormap=COLOURMAP, contrast_limits=(0, 1))
    hue.colorbar.visible = True
    shade = Image(np.ones(shape, np.float32), blending="multiplicative", contrast_limits=(0, 1))
    return hue, shade


def fill(hue: Any, shade: Any, values: Array, brightness: Array) -> None:
    """Show new values. Pixels without one are black."""
    low, high = usual_range(values, brightness)
    hue.data, shade.data = values.copy(), shading(brightness) * np.isfinite(values)
    hue.contrast_limits_range = (0, 2 * high)
    hue.contrast_limits = (low, high)
