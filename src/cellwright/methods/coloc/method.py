"""The block diagram of `coloc`."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from cellwright.arrays import BoolArray, IntArray
from cellwright.core.annotations import Annotations, Click
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example, Mark, Method
from cellwright.core.result import Result, Summary, Tables, counted
from cellwright.errors import UsageError
from cellwright.methods.coloc import cells, classes, summary, teaching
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
        names = tuple(image.column_names[index] for index in survey.channels)
        field = survey.field(image, model.cell, context)
        named = (
            classes.markers_of((settings.markers or "").replace(",", "+"))
            if settings.markers
            else []
        )
        if model.assay:
            found = step(cells.detect_cells, field, model, context, device=settings.device)
            known = model.assay.words
        else:
            found = step(
                cells.guess_cells, field, bright_field=survey.bright_field, ndim=len(image.shape)
            )
            usual = ("cell",) if survey.bright_field else names
            known = _renamed(usual, named, clicks)
        words = known.with_classes(
            [*map(classes.class_of, clicks), *named[len(known.markers) * (not model.assay) :]]
        )
        clicked, standing = cells.corrected(found, clicks, words, survey.cell, settings.least_score)
        measuring = (survey.pixels(image, context), field, survey)
        measures = step(
            measure_cells, found.places, *measuring, names=names, threads=context.threads
        )
        tables = [
            _table(cells.widened(found, len(words.markers)), standing, measures, words, settings)
        ]
        if len(clicked.places):
            measures = measure_cells(clicked.places, *measuring, names=names, threads=1)
            tables.append(_table(clicked, None, measures, words, settings))
        objects = pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
        objects.insert(0, "label", np.arange(1, len(objects) + 1))
        census = _census(words, model, survey, image)
        return Result(
            objects,
            {},
            {f"diameter_{image.unit}": survey.diameter * image.spacing[-1]},
            remark=_remark(image, model, survey, settings, context),
            details=Details(census, image.shape, words),
        )

    def conclude(self, result: Result, example: Example) -> Result:
        """Count over the ground that counts, and in each region."""
        details: Details = result.details
        shape, regions = example.image.shape, example.annotations.regions
        objects, (height, width) = counted(result.objects), shape[-2:]
        ground: BaseGeometry = shapely.box(-0.5, -0.5, width - 0.5, height - 0.5)
        ground -= shapely.union_all([each.outline for each in regions if each.excluded])
        areas: dict[str, shapely.Geometry] = {}
        for each in regions:
            if not each.excluded and not each.clicked:
                areas[each.name] = shapely.union(
                    areas.get(each.name, shapely.Polygon()), each.outline & ground
                )
        planes, (y, x) = math.prod(shape[:-2]), objects[["y", "x"]].to_numpy().T
        rows = [
            {
                "region": name,
                **details.census.count(
                    objects.iloc[np.flatnonzero(shapely.intersects_xy(a, x, y))],
                    planes * shapely.area(a),
                ),
            }
            for name, a in areas.items()
        ]
        whole = shapely.union_all(list(areas.values())) if areas else ground
        numbers = details.census.count(objects, planes * whole.area)
        return replace(result, summary=numbers, regions=pd.DataFrame(rows))

    def labels_of(self, result: Result) -> IntArray:
        """Paint each cell's box into the planes that it spans."""
        details: Details = result.details
        labels, objects = np.zeros(details.shape, np.int32), result.objects
        centres = objects[list("zyx"[-labels.ndim :])].to_numpy()
        corners = [
            (centres + way * np.array(details.census.cell) / 2 + 0.5).round().clip(0)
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

    def classes(self, objects: pd.DataFrame) -> list[str]:
        """Return each cell's class."""
        return objects["class"].tolist()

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


def _renamed(usual: Sequence[str], named: Sequence[str], clicks: Sequence[Click]) -> Vocabulary:
    """Give the first guess's markers the user's names, except those that are already clicked."""
    if len({name.casefold() for name in named}) < len(named):
        raise UsageError("Setting markers: give each marker a name of its own.")
    used = {m.casefold() for click in clicks for m in classes.markers_of(classes.class_of(click))}
    pairs = itertools.zip_longest(usual, named[: len(usual)])
    chosen = [old if old.casefold() in used else new or old for old, new in pairs]
    return Vocabulary(
        tuple(chosen if len({c.casefold() for c in chosen}) == len(chosen) else usual)
    )


def _table(
    found: cells.Cells,
    standing: BoolArray | None,
    measures: pd.DataFrame,
    words: Vocabulary,
    settings: ColocSettings,
) -> pd.DataFrame:
    """List the cells that stand; without `standing`, these are the clicked ones."""
    rows = slice(None) if standing is None else standing
    places, scores = found.places[rows], found.scores[rows]
    has = scores >= settings.least_score
    columns = {
        **dict(zip("zyx"[-places.shape[1] :], places.T, strict=True)),
        "excluded": pd.array([""] * len(places), "str"),
        "class": pd.array(words.names(has), "str"),
        "score": np.where(has, scores, 1).min(axis=1),
        "clicked": np.full(len(places), standing is None),
        **{summary.HAS + marker: own for marker, own in zip(words.markers, has.T, strict=True)},
        **{
            summary.SCORE + marker: own for marker, own in zip(words.markers, scores.T, strict=True)
        },
        **{str(name): column.to_numpy()[rows] for name, column in measures.items()},
        **dict(zip(("box_height", "box_width"), found.sizes[rows].T, strict=True)),
    }
    return pd.DataFrame(columns)


def _census(words: Vocabulary, model: ColocModel, survey: Survey, image: Image) -> summary.Census:
    markers, assay = words.markers, model.assay
    combines = np.ones((len(markers),) * 2, bool)
    if assay:
        combines[: len(assay.combines), : len(assay.combines)] = assay.combines
    pairs = itertools.permutations(range(len(markers)), 2)
    ndim, calibrated = len(image.shape), image.pixel_size is not None
    return summary.Census(
        tuple(words.names(summary.possible_classes(markers, combines.tolist()))),
        tuple((markers[a], markers[b]) for a, b in pairs if combines[a, b]),
        markers[assay.everyone] if assay and assay.everyone is not None else "",
        tuple(survey.cell.tolist()),
        math.prod(image.spacing) / 1000**ndim if calibrated else math.prod(survey.steps) / 1e6,
        f"mm{ndim}" if calibrated else "megapixels",
    )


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
    if len(image.shape) == 3 and not image.pixel_size and settings.z_ratio == 1:
        remarks.append(
            "The distance between planes is unknown, and taken for one pixel; set pixel_size."
        )
    return " ".join(remarks)


def _is_flat(pixels: IntArray) -> bool:
    return bool(pixels.min() == pixels.max())
