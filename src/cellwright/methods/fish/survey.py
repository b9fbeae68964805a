"""What holds for a whole image: its channels, the size of its nuclei, and its light."""

import re
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.labels import moments_of, renumber
from cellwright.arrays import Array, IntArray
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.methods.counterstain import nuclei
from cellwright.methods.fish import channels
from cellwright.methods.fish.measure import Ruler
from cellwright.methods.fish.model import Layout
from cellwright.methods.fish.settings import FishSettings

_PROJECTION = re.compile(r"(?<![a-z])((max|avg|sum)_|mip(?![a-z])|proj(?!ect(?!ion|ed)))", re.I)


@dataclass(frozen=True, eq=False)
class Survey:
    """The diameter is in pixels of x, and `ends` are the counterstain's black and white."""

    channels: channels.Channels
    ruler: Ruler
    diameter: float
    ends: nuclei.Ends
    projected: bool


def survey_image(
    image: Image, layout: Layout | None, settings: FishSettings, context: Context
) -> Survey:
    """Assign the channels, and find the size and the brightness of the nuclei."""
    ruler = Ruler.of(image, settings.z_ratio)
    roles = channels.assign(image, layout, settings, lambda n: estimate(image, n, context).likeness)
    diameter, ends = np.inf, (0.0, 0.0)
    if roles.nuclei is not None:
        diameter = _given(image, settings) or estimate(image, roles.nuclei, context).diameter
        light = channel(image, roles.nuclei, context)
        ends = context.step(nuclei.light_levels, light, diameter=diameter, spacing=ruler.steps)
    usually = settings.published if len(image.shape) == 3 else bool(_PROJECTION.search(image.name))
    projected = {"yes": True, "no": False, "detect": usually}[settings.projection]
    return Survey(roles, ruler, diameter, ends, projected)


def channel(image: Image, index: int, context: Context) -> Array:
    """Return a channel's pixels, as the same array each time."""
    return context.step(Image.finite_channel, image, index)


def estimate(image: Image, index: int, context: Context) -> nuclei.Estimate:
    """Look for nuclei in a channel."""
    return context.step(nuclei.estimate, channel(image, index, context), threads=context.threads)


def typical_diameter(labels: IntArray) -> float:
    """Return the median width in X and Y of another tool's nuclei."""
    spread = np.linalg.det(moments_of(renumber(labels)).covariances[:, -2:, -2:]) ** 0.25
    if not len(spread):
        return nuclei.SMALLEST
    # By weight, the slivers that the image's edges leave count for little.
    median = np.quantile(spread, 0.5, weights=spread ** (labels.ndim - 1), method="inverted_cdf")
    return max(float(median * 2 * np.sqrt(labels.ndim + 2)), nuclei.SMALLEST)


def _given(image: Image, settings: FishSettings) -> float | None:
    if not settings.diameter:
        return None
    return image.across(settings.diameter, nuclei.SMALLEST, overhang=2)
