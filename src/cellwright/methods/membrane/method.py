"""The block diagram of `membrane`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from cellwright.algorithms.agglomeration import Score
from cellwright.algorithms.grids import levels, resize
from cellwright.arrays import FloatArray
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example, Layer, Method
from cellwright.core.result import Result, Summary
from cellwright.methods.membrane import cutting, evidence, grid, marks, published, summary, teaching
from cellwright.methods.membrane.claims import Claims, stake_claims
from cellwright.methods.membrane.cutup import HUGE, Cutup, Grouping, group_pieces, ungrouped
from cellwright.methods.membrane.grid import Scale
from cellwright.methods.membrane.measure import compare_with_truth, measure_cells
from cellwright.methods.membrane.model import MembraneModel, signature
from cellwright.methods.membrane.proof import Proof, bind_marks, remarks_on
from cellwright.methods.membrane.review import Review
from cellwright.methods.membrane.settings import MembraneSettings
from cellwright.methods.membrane.survey import Survey, diameter_of, survey_image

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NO_WALLS = (
    "No walls were found. Check that the channel shows them, whether they are bright or dark, "
    "and the diameter."
)


class Membrane(Method[MembraneSettings, MembraneModel, Survey]):
    """Every cell of a volume or a plane whose membranes are labelled."""

    name = "membrane"
    citation = (
        "Delibaltov D, Ghosh P, Veeman M, Smith W, Manjunath BS (2011). An automatic feature based "
        "model for cell segmentation from confocal microscopy volumes. IEEE International "
        "Symposium on Biomedical Imaging, 199-203."
    )
    procedure: ClassVar = {
        "default": "Cell walls were detected by a convolutional network, and the watershed basins "
        "between them were merged into cells by a classifier of neighbouring pairs.",
        "published": "The volume was over-segmented by fast marching from dense seeds, and "
        "segments were merged into cells by a classifier of neighbouring pairs.",
    }
    settings_type = MembraneSettings
    model_type = MembraneModel
    dimensions = (2, 3)
    fluorescent = True
    previews = False
    clicks = marks.CLICKS
    label_images = ("strokes", "labels", "locked", "truth")
    layers: ClassVar = {"labels": Layer("cells", None)}
    tables = ("contacts",)
    charts: ClassVar = {
        "Pairs": "Pairs of touching pieces: this image's in grey, those that you kept apart in "
        "orange, and those that you joined in green. The line is where the classifier decides."
    }
    class_colours = summary.CLASS_COLOURS

    def fit(
        self,
        examples: Sequence[Example],
        settings: MembraneSettings,
        context: Context,
        earlier: MembraneModel | None,
    ) -> MembraneModel:
        """Turn each image's marks into pairs, and learn from them what a real wall is like."""
        step, dense = context.step, settings.seeds == "dense"
        marked = [each for each in examples if dense and self.teaching_part(each.annotations)]
        claims = [_untaught_claims(example, settings, context) for example in marked]
        pairs = tuple(
            step(
                teaching.collect_pairs,
                own,
                each.annotations.clicks,
                as_published=settings.published,
            )
            for own, each in zip(claims, marked, strict=True)
        )
        if settings.published and dense:
            classifier = step(teaching.learn_classifier, pairs, settings.classifier)
            weights, teachers = evidence.prior()[0][None], np.empty((0, 8), np.uint8)
            return MembraneModel(teachers, weights, teaching.pooled(pairs, 2), classifier)
        clear = [
            step(teaching.clear_cases, c, len(p.real)) for c, p in zip(claims, pairs, strict=True)
        ]

        def weights_after(count: int) -> FloatArray:
            return step(teaching.learn_weights, (*pairs[:count], *clear[:count]))

        # An image keeps the weights that it was shown with when it was first marked.
        before = [
            earlier.weights_before(each.image) if earlier else weights_after(count)
            for count, each in enumerate(marked)
        ]
        return MembraneModel(
            np.array([signature(example.image) for example in marked], np.uint8).reshape(-1, 8),
            np.array([*before, weights_after(len(marked))]),
            teaching.pooled(pairs, len(evidence.FEATURES)),
        )

    def survey(
        self,
        image: Image,
        model: MembraneModel,  # noqa: ARG002
        settings: MembraneSettings,
        context: Context,
    ) -> Survey:
        """Find the channel with the walls, and the size of the cells."""
        return survey_image(image, settings, context)

    def halo(self, survey: Survey) -> int:
        """Reach across a large cell."""
        return int(3 * survey.scale.diameter)

    def survey_sample(
        self, sample: Image, model: MembraneModel, settings: MembraneSettings, context: Context
    ) -> Survey:
        """Also fix black and white."""
        survey = self.survey(sample, model, settings, context)
        pixels = grid.wall_channel(sample, channel=survey.channel, walls=settings.walls)
        black, white = levels(resize(pixels, survey.scale.grid_shape(pixels.shape)))
        return replace(survey, scale=replace(survey.scale, ends=(float(black), float(white))))

    def grid(self, survey: Survey, shape: tuple[int, ...]) -> Sequence[int]:
        """Return the working grid."""
        return survey.scale.grid_shape(shape)

    def run(
        self,
        block: Example,
        model: MembraneModel,
        survey: Survey,
        settings: MembraneSettings,
        context: Context,
    ) -> Result:
        """Cut the image into pieces, group them into cells, obey the marks, and measure."""
        step, image, marked = context.step, block.image, block.annotations
        cutup = _cut_up(block, survey, settings, context)
        taught = _judge(model, model.weights[-1], cutup.scale)
        settled = settings.learning == "later"
        judge = _judge(model, model.weights_before(image), cutup.scale) if settled else taught
        cells = step(_group, cutup, judge, settings.merging)
        claims = _claims(cutup, cells, marked, context)
        proof = bind_marks(claims, marked.clicks, marked.locked, context)
        context.on_layer("labels", proof.labels)
        context.report("measure the cells")
        result = _measure(proof, image, survey.channel, marked.labels is not None, context)
        if marked.truth is not None:
            columns, facts = compare_with_truth(proof.labels, marked.truth)
            objects = result.objects.assign(**columns)
            result = replace(result, objects=objects, facts={**result.facts, **facts})
        return replace(result, details=Review(proof, model, taught, settings.merging))

    def summarise(self, objects: pd.DataFrame) -> Summary:
        """Return the count, and the size and the neighbours of a typical whole cell."""
        return summary.summarise(objects)

    def headline(self, summary_: Summary) -> str:
        """Say a summary in one line."""
        return summary.headline(summary_)

    def classes(self, objects: pd.DataFrame) -> list[str]:
        """Say which cells are whole, cut or locked."""
        return summary.classes(objects)

    def plot(
        self,
        axes: "Axes",
        objects: pd.DataFrame,
        cutoffs: Mapping[str, float],  # noqa: ARG002
    ) -> None:
        """Draw the histogram of sizes."""
        summary.plot(axes, objects)

    def chart(self, title: str, result: Result, axes: "Axes") -> None:  # noqa: ARG002
        """Draw the pairs in feature space."""
        result.details.plot_pairs(axes)

    def teaching_part(self, annotations: Annotations) -> Annotations:
        """Return the strokes, clicks and locks, with the outside labels that they are about."""
        strokes = annotations.strokes
        own = Annotations(strokes if strokes is not None and strokes.any() else None)
        own = replace(own, clicks=annotations.clicks, locked=annotations.locked)
        return replace(own, labels=annotations.labels) if own else own


def _cut_up(block: Example, survey: Survey, settings: MembraneSettings, context: Context) -> Cutup:
    step, image, marked, scale = context.step, block.image, block.annotations, survey.scale
    pixels = step(grid.wall_channel, image, channel=survey.channel, walls=settings.walls)
    if marked.labels is not None and not settings.diameter:
        scale = replace(scale, diameter=step(diameter_of, marked.labels, scale))
    if settings.published:
        walls = step(grid.blur_walls, pixels, scale, context)
    else:
        walls = step(grid.find_walls, pixels, scale, context, walls=settings.walls)
    paper = settings.published and settings.seeds == "dense"
    describe = published.describe if paper else evidence.describe
    if marked.labels is not None:
        return step(cutting.adopt_cells, marked.labels, walls, describe)
    if settings.seeds == "marked":
        return step(cutting.cut_from_seeds, pixels, walls, _seeds(image, marked, context), context)
    if paper:
        return step(published.cut_by_marching, pixels, walls, context)
    nuclear = None
    if survey.nuclei_channel is not None:
        nuclear = step(grid.wall_channel, image, channel=survey.nuclei_channel, walls="bright")
    return step(cutting.cut_along_walls, pixels, walls, nuclear, context)


def _judge(model: MembraneModel, weights: FloatArray, scale: Scale) -> Score:
    if model.classifier:
        return published.Verdict(model.classifier)
    return evidence.LogOdds(tuple(weights.tolist()), scale)


def _group(cutup: Cutup, judge: Score | None, merging: float) -> Grouping:
    if cutup.settled or judge is None:
        return ungrouped(cutup)
    return group_pieces(cutup.graph, cutup.scale, judge, merging)


def _seeds(image: Image | Cutup, marked: Annotations, context: Context) -> marks.Seeds:
    points = tuple(click for click in marked.clicks if click.partner is None)
    return context.step(marks.gather_seeds, marked.strokes, points, image.shape)


def _claims(cutup: Cutup, cells: Grouping, marked: Annotations, context: Context) -> Claims:
    return context.step(stake_claims, cutup, cells, _seeds(cutup, marked, context), context)


def _untaught_claims(example: Example, settings: MembraneSettings, context: Context) -> Claims:
    cutup = _cut_up(example, survey_image(example.image, settings, context), settings, context)
    judge = None if settings.published else evidence.untaught(cutup.scale)
    return _claims(cutup, context.step(_group, cutup, judge, 0.0), example.annotations, context)


def _measure(proof: Proof, image: Image, channel: int, dammed: bool, context: Context) -> Result:
    cutup, unit = proof.claims.cutup, image.spacing[-1]
    spacing, diameter = [unit * s for s in cutup.scale.spacing], unit * cutup.scale.diameter
    known = np.union1d(np.append(proof.table, 0), proof.locks.labels)
    objects, contacts = measure_cells(
        *(proof.labels, known, image, context),
        spacing=spacing,
        diameter=diameter,
        channel=channel,
        dammed=dammed,
    )
    huge = known[
        np.bincount(known.searchsorted(proof.table), cutup.sizes, len(known))
        > HUGE * cutup.cell_size
    ]
    doubted = objects["label"].isin(np.setdiff1d(huge, proof.vouched_for())) & (not cutup.settled)
    objects["excluded"] = np.where(doubted, f"larger than {HUGE} typical cells", "")
    objects["locked"] = objects["label"].isin(proof.locks.labels)
    facts = {f"diameter_{image.unit}": diameter, "channel": channel}
    unexplained = objects.empty and not dammed and bool(proof.claims.cells.outside.all())
    remarks = remarks_on(proof) + [_NO_WALLS] * unexplained
    tables, layers = {"contacts": contacts}, {"labels": proof.labels}
    return Result(objects, layers, facts, tables=tables, remark=" ".join(remarks))
