"""What holds for a whole image: its light, and the size of its nuclei."""

from dataclasses import dataclass

import numpy as np

from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.methods.stain.diameter import SMALLEST, estimate_diameter
from cellwright.methods.stain.light import Light, survey_light
from cellwright.methods.stain.model import StainModel
from cellwright.methods.stain.settings import StainSettings


@dataclass(frozen=True)
class Survey:
    """What holds for a whole image. Lengths are in pixels along x."""

    light: Light
    aspect: float
    diameter: float
    reach: float


def survey_image(
    image: Image, model: StainModel, settings: StainSettings, context: Context
) -> Survey:
    """Take what the settings give, and estimate the rest."""
    light, aspect = context.step(survey_light, image), image.spacing[0] / image.spacing[1]
    if settings.diameter:
        diameter = image.across(settings.diameter, SMALLEST)
    else:
        dyes = model.dyes.rounded()
        diameter = context.step(
            estimate_diameter,
            image,
            light,
            dyes,
            location=settings.location,
            aspect=aspect,
            threads=context.threads,
        )
    if settings.reach:
        reach = settings.reach.in_pixels(image.pixel_size)
    else:
        reach = np.inf if settings.published else diameter * (0.5 if settings.nuclear else 3)
    return Survey(light, aspect, diameter, reach)
