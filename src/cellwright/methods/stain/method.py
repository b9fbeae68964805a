"""The block diagram of `stain`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from cellwright.algorithms.labels import shapes_of
from cellwright.algorithms.palette import palette_of
from cellwright.algorithms.surroundings import NEIGHBOURHOOD
from cellwright.algorithms.tessellation import tessellate
from cellwright.arrays import ByteArray, FloatArray
from cellwright.core.annotations import Annotations, Click
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example, Layer, Method
from cellwright.core.result import Result, Summary
from cellwright.methods.detector.model import Detector
from cellwright.methods.stain import (
    corrections,
    crowding,
    marks,
    scoring,
    skipping,
    stages,
)
from cellwright.methods.stain import nuclei as finders
from cellwright.methods.stain.cells import measure_cells, unmix_colours
from cellwright.methods.stain.light import correct_shading
from cellwright.methods.stain.model import StainModel
from cellwright.methods.stain.settings import StainSettings
from cellwright.methods.stain.survey import Survey, survey_image

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Stain(Method[StainSettings, StainModel, Survey]):
    """Stain per cell in bright-field images."""

    name = "stain"
    citation = (
        "Chang H, DeFilippis RA, Tlsty TD, Parvin B (2009). Graphical methods for quantifying "
        "macromolecules through bright field imaging. Bioinformatics 25(8), 1070-1075. "
        "doi:10.1093/bioinformatics/btn426"
    )
    procedure: ClassVar = {
        "default": "Stain was separated from background by a graph cut on colour mixtures, nuclei "
        "were found by a convolutional network, and each cell was scored by the stain's optical "
        "density above that of the surrounding tissue.",
        "published": "Stain was separated from background by a graph cut on colour mixtures, and "
        "nuclei were found as dark elliptic features and grown into cells by tessellation.",
    }
    settings_type = StainSettings
    model_type = StainModel
    dimensions = (2,)
    trains = True
    strokes = marks.STROKES
    clicks = marks.CLICKS
    layers: ClassVar = {
        "masks": Layer("stain mask", "#ff2bd6", outlined=False),
        "cells": Layer("cells", "#8a8a8a"),
        "labels": Layer("nuclei", "#00e676"),
    }
    class_colours = scoring.GRADE_COLOURS

    def fit(
        self,
        examples: Sequence[Example],
        settings: StainSettings,
        context: Context,
        earlier: StainModel | None,
    ) -> StainModel:
        """Learn the colours; then, from clicks, what a nucleus is; and which nuclei to skip."""
        model = stages.fit_colours(examples, settings, context)
        detector = earlier.detector if earlier else None
        if context.patient:
            detector = self._train(examples, model, detector, settings, context)
        model = replace(model, detector=detector) if detector else model
        chosen = [
            self._examples_of_nuclei(example, model, settings, context)
            for example in examples
            if (strokes := example.annotations.strokes) is not None
            and strokes.max() == marks.LEAVE_OUT
        ]
        if not chosen:
            return model
        skipped, kept = map(np.vstack, zip(*chosen, strict=True))
        return replace(model, skipped=skipped, kept=kept)

    def survey(
        self, image: Image, model: StainModel, settings: StainSettings, context: Context
    ) -> Survey:
        """Find the white level and the size of the nuclei."""
        return survey_image(image, model, settings, context)

    def halo(self, survey: Survey) -> int:
        """Reach the neighbours that share a cell's ground or set its background."""
        return int(
            min(2 * survey.reach, 8 * survey.diameter) + (NEIGHBOURHOOD + 2) * survey.diameter
        )

    def grid(self, survey: Survey, shape: tuple[int, ...]) -> Sequence[int]:
        """Return the network's."""
        return finders.grid_shape(shape, survey.diameter, survey.aspect)

    def run(
        self,
        block: Example,
        model: StainModel,
        survey: Survey,
        settings: StainSettings,
        context: Context,
    ) -> Result:
        """Correct the shading, cut out the stain, find nuclei, tessellate, and score each cell."""
        step, image, marked = context.step, block.image, block.annotations
        balanced = step(correct_shading, image, survey.light)
        palette = step(palette_of, balanced)
        mask = stages.stain_mask(
            balanced, palette, marked.strokes, model, survey, settings, context
        )
        context.on_layer("masks", mask)
        nuclei = stages.nuclei_of(balanced, mask, block, model, survey, settings, context)
        shapes = step(shapes_of, nuclei, aspect=survey.aspect)
        cells = step(tessellate, nuclei, reach=survey.reach, aspect=survey.aspect)
        amounts = step(unmix_colours, palette, survey.light, model.dyes)
        measured = step(
            measure_cells,
            *(nuclei, shapes, cells, mask, palette, amounts),
            nuclear=settings.nuclear,
            wash=float(model.dyes.unmix(survey.light.tissue[None])[0, 0]),
            diameter=survey.diameter,
            pixel_area=float(np.prod(image.spacing)),
            unit=image.unit,
        )
        painted = step(corrections.painted_nuclei, nuclei, shapes, marked.strokes)
        objects = scoring.score_cells(
            measured, shapes, cells, painted, marked.clicks, model, settings
        )
        layers = {"masks": mask, "cells": cells, "labels": nuclei}
        return Result(objects, layers, _facts(image, mask, survey))

    def summarise(self, objects: pd.DataFrame) -> Summary:
        """Return the percent positive, the share of each grade and the H-score."""
        return scoring.summarise(objects)

    def headline(self, summary: Summary) -> str:
        """Say a summary in one line."""
        return scoring.headline(summary)

    def classes(self, objects: pd.DataFrame) -> list[str]:
        """Return each cell's grade."""
        names = list(self.class_colours)
        return [names[grade] for grade in objects["grade"]]

    def plot(self, axes: "Axes", objects: pd.DataFrame, cutoffs: Mapping[str, float]) -> None:
        """Draw the histogram on which the cut-offs act."""
        scoring.plot(axes, objects, cutoffs)

    def cutoffs(self, model: StainModel, settings: StainSettings) -> dict[str, float]:
        """Return where 1+, 2+ and 3+ begin."""
        return scoring.cutoffs(model, settings)

    def teaching_part(self, annotations: Annotations) -> Annotations:
        """Return the strokes, and clicks on many nuclei. Other marks correct their own image."""
        strokes = annotations.strokes
        centres = tuple(click for click in annotations.clicks if click.kind in crowding.CENTRES)
        enough = len(centres) >= crowding.LEAST_CLICKS
        return Annotations(
            strokes if strokes is not None and strokes.any() else None, centres * enough
        )

    def as_example(self, annotations: Annotations) -> Annotations:
        """Take regions for where all nuclei are clicked, if there are clicks of that kind."""
        meant = any(click.kind == "nucleus" for click in annotations.clicks)
        return annotations.with_regions_clicked() if meant else annotations

    def progress_of(self, model: StainModel, settings: StainSettings) -> str:  # noqa: ARG002
        """Say how the detector did, if there is one."""
        return str(model.detector.record) if model.detector else ""

    def pin(self, click: Click, result: Result) -> Click:
        """Turn a flip into the state that the user wanted, which further teaching cannot invert."""
        label = result.layers["cells"][click.pixel]
        if click.kind != "flip" or not label:
            return click
        was_positive = result.objects["positive"].iloc[label - 1]
        return replace(click, kind="negative" if was_positive else "positive")

    def _train(
        self,
        examples: Sequence[Example],
        model: StainModel,
        earlier: Detector | None,
        settings: StainSettings,
        context: Context,
    ) -> Detector | None:
        lessons = []
        for example in examples:
            if any(click.kind in crowding.CENTRES for click in example.annotations.clicks):
                survey = self.survey(example.image, model, settings, context)
                found = len(
                    self.run(
                        Example(example.image, Annotations()), model, survey, settings, context
                    ).objects
                )
                balanced = context.step(correct_shading, example.image, survey.light)
                field = context.step(
                    crowding.field_of, balanced, diameter=survey.diameter, aspect=survey.aspect
                )
                lessons += crowding.lessons_of(field, example.annotations, found)
        if not lessons:
            return None
        return crowding.train_on(
            lessons, earlier, context, lambda best: replace(model, detector=best)
        )

    def _examples_of_nuclei(
        self, example: Example, model: StainModel, settings: StainSettings, context: Context
    ) -> tuple[FloatArray, FloatArray]:
        survey = self.survey(example.image, model, settings, context)
        result = self.run(example, model, survey, settings, context)
        nuclei = result.layers["labels"]
        shapes = context.step(shapes_of, nuclei, aspect=survey.aspect)
        painted = corrections.painted_nuclei(nuclei, shapes, example.annotations.strokes)
        traits = skipping.describe_nuclei(shapes, result.objects, depth=model.dyes.depth)
        return skipping.choose_examples(traits, painted)


def _facts(image: Image, mask: ByteArray, survey: Survey) -> dict[str, float]:
    white = zip(("red", "green", "blue"), survey.light.white.tolist(), strict=True)
    return {
        "percent_of_field_stained": 100 * np.count_nonzero(mask) / mask.size,
        f"diameter_{image.unit}": survey.diameter * image.spacing[1],
        **{f"white_{colour}": level for colour, level in white},
    }
