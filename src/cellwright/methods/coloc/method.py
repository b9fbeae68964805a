"""The block diagram of `coloc`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from cellwright.arrays import IntArray
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example, Mark, Method
from cellwright.core.result import Result, Summary, Tables, centres, counted
from cellwright.methods.coloc import cells, classes, listing, summary, teaching
from cellwright.methods.coloc.classes import Vocabulary
from cellwright.methods.coloc.measure import measure_cells
from cellwright.methods.coloc.model import ColocModel
from cellwright.methods.coloc.settings import ColocSettings
from cellwright.methods.coloc.survey import Survey, survey_image
from cellwright.methods.detector.field import grid_shape
from cellwright.methods.detector.model import Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BACKGROUND = Mark("Not a cell", "#8d99ae", "Click on debris, or on any detection that is false.")
_CELL = Mark("", "#ffffff", "")


@dataclass(frozen=True, eq=False)
class Details:
    """What counting by region needs, and the markers for the widget's buttons."""

    census: summary.Census
    shape: tuple[int, ...]
    words: Vocabulary


class Coloc(Method[ColocSettings, ColocModel, Survey]):
    """Cells that are positive in several channels."""

    name = "coloc"
    citation = (
        "Dou et al. (2021). Co-localization of fluorescent signals using deep learning with "
        "Manders overlapping coefficient."
    )
    procedure: ClassVar = {
        "default": "Cells were detected by a small FCOS network that was trained on clicked cells, "
        "with a score for each marker; calls within 0.35 cell diameters were joined into one cell.",
        "published": "Cells were detected by an FCOS network with a branch for Manders' overlap "
        "coefficient, trained on boxes around clicked cells.",
    }
    subsets: ClassVar = {"objects": "class"}
    settings_type = ColocSettings
    model_type = ColocModel
    dimensions = (2, 3)
    fluorescent = joins_layers = trains = True
    previews = False
    untaught = "Nothing was trained, so these are only blobs. Click cells, and fit a recipe."
    advice = "Draw a Teach region. Correct the cells in it, press Accept, and then Train."
    clicks: ClassVar = {classes.BACKGROUND: BACKGROUND}
    label_images = ()
    layers: ClassVar = {}
    class_colours: ClassVar = {}

    def fit(
        self,
        examples: Sequence[Example],
        settings: ColocSettings,
        context: Context,
        earlier: ColocModel | None,
    ) -> ColocModel:
        """Train the detector, where there are clicks and the time for it."""
        if not context.patient:
            return earlier or ColocModel()
        return (
            teaching.learn(examples, settings, context, earlier or ColocModel())
            if examples
            else ColocModel()
        )

    def survey(
        self, image: Image, model: ColocModel, settings: ColocSettings, context: Context
    ) -> Survey:
        """Find the channels, and the size of the cells."""
        return survey_image(image, model, settings, context)

    def halo(self, survey: Survey) -> int:
        """Reach as far as the background and the network do."""
        return int(6 * survey.diameter)

    def survey_sample(
        self, sample: Image, model: ColocModel, settings: ColocSettings, context: Context
    ) -> Survey:
        """Also fix each channel's noise."""
        survey = self.survey(sample, model, settings, context)
        return replace(survey, units=survey.field(sample, model.cell, context).units)

    def grid(self, survey: Survey, shape: tuple[int, ...]) -> Sequence[int]:
        """Return the small network's."""
        return list(grid_shape(shape, survey.diameter, survey.steps, Plan.cell))[-len(shape) :]

    def incomparable(self, model: ColocModel, settings: ColocSettings) -> Mapping[str, str]:  # noqa: ARG002
        """Refuse the first guess, which goes by each image's brightest blobs."""
        return {} if model.detector else {"objects": "no detector was trained"}

    def pool(self, tables: Tables, /) -> Summary:
        """Count the cells of each class, and the percent of each marker's that have another."""
        return summary.pool(counted(tables["objects"]))

    def run(
        self,
        block: Example,
        model: ColocModel,
        survey: Survey,
        settings: ColocSettings,
        context: Context,
    ) -> Result:
        """Take off the background, detect each marker, join them into cells, and measure those."""
        step, image, clicks = context.step, block.image, block.annotations.clicks
        field = survey.field(image, model.cell, context)
        if model.assay:
            found = step(cells.detect_cells, field, model, context, device=settings.device)
        else:
            ndim = len(image.shape)
            found = step(cells.guess_cells, field, bright_field=survey.bright_field, ndim=ndim)
        names = tuple(image.column_names[index] for index in survey.channels)
        words = listing.vocabulary(
            model, ("cell",) if survey.bright_field else names, clicks, settings
        )
        clicked, standing = cells.corrected(found, clicks, words, survey.cell, settings.least_score)
        measuring = (survey.pixels(image, context), field, survey)
        measures = step(
            measure_cells, found.places, *measuring, names=names, threads=context.threads
        )
        tables = [
            listing.table(
                cells.widened(found, len(words.markers)), standing, measures, words, settings
            )
        ]
        if len(clicked.places):
            measures = measure_cells(clicked.places, *measuring, names=names, threads=1)
            tables.append(listing.table(clicked, None, measures, words, settings))
        return Result(
            listing.numbered(tables),
            {},
            {f"diameter_{image.unit}": survey.diameter * image.spacing[-1]},
            remark=_remark(image, model, survey, settings, context),
            details=Details(listing.census(words, model, survey, image), image.shape, words),
        )

    def conclude(self, result: Result, example: Example) -> Result:
        """Count over the ground that counts, and in each region."""
        census, regions = result.details.census, example.annotations.regions
        whole, by_region = census.over(counted(result.objects), example.image.shape, regions)
        return replace(result, summary=whole, regions=by_region)

    def labels_of(self, result: Result) -> IntArray:
        """Paint each cell's box into the planes that it spans."""
        details: Details = result.details
        labels, objects = np.zeros(details.shape, np.int32), result.objects
        corners = [
            (centres(objects) + way * np.array(details.census.cell) / 2 + 0.5).round().clip(0)
            for way in (-1, 1)
        ]
        for label, starts, stops in zip(
            objects["label"], *(c.astype(int) for c in corners), strict=True
        ):
            labels[*map(slice, starts, np.maximum(stops, starts + 1))] = label
        return labels

    def summarise(self, objects: pd.DataFrame) -> Summary:
        """Count the cells of each class."""
        return summary.summarise(objects)

    def headline(self, numbers: Summary, /) -> str:
        """Say how many there are of each."""
        return summary.headline(numbers)

    def colours(self, objects: pd.DataFrame) -> Mapping[str, str]:
        """Give each combination of markers a colour."""
        return summary.colours(objects)

    def plot(self, axes: "Axes", objects: pd.DataFrame, cutoffs: Mapping[str, float]) -> None:  # noqa: ARG002
        """Draw the count of each class."""
        summary.plot(axes, objects)

    def has_learnt(self, model: ColocModel) -> bool:
        """Say whether a detector was trained."""
        return model.detector is not None

    def progress_of(self, model: ColocModel, settings: ColocSettings) -> str:  # noqa: ARG002
        """Give the F1 on the clicks that were held back."""
        return str(model.detector.record) if model.detector else ""

    def mark(self, kind: str) -> Mark:
        """Take any class."""
        return self.clicks.get(kind, _CELL)

    def as_example(self, annotations: Annotations) -> Annotations:
        """Take the regions that come with clicks for where all cells are clicked."""
        return annotations.with_regions_clicked()

    def teaching_part(self, annotations: Annotations) -> Annotations:
        """Return the clicks, and the regions that say where they are complete."""
        regions = tuple(each for each in annotations.regions if each.clicked or each.excluded)
        return Annotations(clicks=annotations.clicks, regions=regions if annotations.clicks else ())


def _remark(
    image: Image, model: ColocModel, survey: Survey, settings: ColocSettings, context: Context
) -> str:
    flat = [
        image.column_names[index]
        for index, pixels in zip(survey.channels, survey.pixels(image, context), strict=True)
        if context.step(_is_flat, pixels)
    ]
    remarks = [f"{name} is empty, so no cell is positive in it." for name in flat]
    if model.assay and model.detector:
        trained = model.detector.design.plan, model.assay.combinations
        if trained != (settings.plan(), settings.combinations):
            remarks.append(
                "The detector was trained with other settings than these. Train it again."
            )
    return " ".join([*remarks, image.doubt_about_planes(settings.z_ratio)]).strip()


def _is_flat(pixels: IntArray) -> bool:
    return bool(pixels.min() == pixels.max())
