"""The slow stages of `fish`, which teaching and running share: nuclei, their traits, peaks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellwright.algorithms.counterstain_finder import Sighting
from cellwright.algorithms.labels import Moments, moments_of, renumber
from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.core.method import Example
from cellwright.errors import InputError
from cellwright.methods.counterstain import nuclei
from cellwright.methods.fish import published, published_traits, spots, survey, traits
from cellwright.methods.fish.settings import FishSettings


@dataclass(frozen=True, eq=False)
class Stages:
    """One image on its way through the pipeline. Each stage is run, or recalled, when asked for."""

    block: Example
    surveyed: survey.Survey
    settings: FishSettings
    context: Context

    @cached_property
    def light(self) -> Array | None:
        """The counterstain."""
        index = self.surveyed.channels.nuclei
        return None if index is None else survey.channel(self.block.image, index, self.context)

    @property
    def has_nuclei(self) -> bool:
        """Whether spots are sought in nuclei, and not alone."""
        return self.light is not None or self.block.annotations.labels is not None

    @cached_property
    def diameter(self) -> float:
        """Of a typical nucleus, in pixels of x. Given outlines know it best."""
        if (given := self.block.annotations.labels) is not None:
            return self.context.step(survey.typical_diameter, given)
        return self.surveyed.diameter

    @cached_property
    def nuclei(self) -> IntArray:
        """The label image, numbered from 1."""
        step, shape, threads = self.context.step, self.block.image.shape, self.context.threads
        if (given := self.block.annotations.labels) is not None:
            return step(renumber, given)
        if self.light is None:
            return step(np.zeros, shape, "uint16")
        if not self.settings.published:
            return step(nuclei.outline_nuclei, self._sighting(), shape=shape, threads=threads)
        plane = step(published.project, self.light)
        enhanced = step(published.enhance_edges, plane, diameter=self.diameter)
        objects = step(published.threshold_objects, enhanced, diameter=self.diameter)
        inside = step(published.evolve_outlines, objects, plane, threads=threads)
        outlines = step(published.split_clusters, inside, diameter=self.diameter)
        return step(published.lift_into_stack, outlines, self.light)

    @cached_property
    def moments(self) -> Moments:
        """The sizes, centres and boxes of the nuclei."""
        return self.context.step(moments_of, self.nuclei)

    def traits(self, *, paper: bool) -> FloatArray:
        """Return what the paper's classifiers, or the default one, judge each nucleus by."""
        step = self.context.step
        if not len(self.moments.sizes):
            return np.empty((0, published_traits.COUNT if paper else len(traits.NAMES)))
        if paper:
            plane = step(published.project, self._picture())
            return step(published_traits.describe_outlines, self.nuclei, plane)
        return step(traits.describe_nuclei, self.nuclei, self._sighting(), diameter=self.diameter)

    def candidates(
        self, channel: int, width: float | None, noises: tuple[float, ...] = ()
    ) -> spots.Candidates:
        """Return a channel's peaks. A width that is set overrules that which was taught."""
        image, settings = self.block.image, self.settings
        if settings.spot_width:
            width = settings.spot_width.in_pixels(image.pixel_size)
            if not 0.5 <= width <= 20:
                raise InputError(
                    f"A spot_width of {settings.spot_width} is {width:.3g} pixels in "
                    f"{image.name}. It must be from 0.5 to 20; check it and pixel_size."
                )
        return self.context.step(
            spots.find_spots,
            survey.channel(image, channel, self.context),
            self.nuclei if self.has_nuclei else None,
            width=width,
            noises=noises,
            multiscale=settings.published,
            diameter=self.diameter,
            steps=self.surveyed.ruler.steps,
            threads=self.context.threads,
        )

    def _picture(self) -> Array:
        """Return the counterstain or, where there is none, the shapes of the given nuclei."""
        return self.context.step(_shapes, self.nuclei) if self.light is None else self.light

    def _sighting(self) -> Sighting:
        return self.context.step(
            nuclei.sight,
            self._picture(),
            (0.0, 1.0) if self.light is None else self.surveyed.ends,
            diameter=self.diameter,
            spacing=self.surveyed.ruler.steps,
            threads=self.context.threads,
        )


def _shapes(labels: IntArray) -> Array:
    return (labels > 0).view(np.uint8)
