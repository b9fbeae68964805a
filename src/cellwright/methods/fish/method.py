"""The block diagram of `fish`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from cellwright.algorithms.labels import labels_in
from cellwright.arrays import FloatArray
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example, Layer, Mark, Method
from cellwright.core.result import Result, Summary, Tables
from cellwright.methods.counterstain.nuclei import grid_shape
from cellwright.methods.fish import judges, marks, measure, notes, selection, summary, teaching
from cellwright.methods.fish.model import FishModel
from cellwright.methods.fish.positions import Envelopes
from cellwright.methods.fish.probing import Probed, probe_channel, settle_probe
from cellwright.methods.fish.section import find_section
from cellwright.methods.fish.settings import FishSettings
from cellwright.methods.fish.stages import Stages
from cellwright.methods.fish.survey import Survey, survey_image

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Details:
    """For the widget: each channel, what a click on each nucleus would teach, and how it goes."""

    probed: tuple[Probed, ...]
    interest: FloatArray
    progress: str


class Fish(Method[FishSettings, FishModel, Survey]):
    """Radial positions of spots in well-outlined nuclei."""

    name = "fish"
    citation = (
        "Nandy K et al. (2009). Automatic nuclei segmentation and spatial FISH analysis for "
        "cancer detection."
    )
    procedure: ClassVar = {
        "default": "Nuclei were outlined by a convolutional network, and a classifier kept those "
        "that were outlined well. Spots were maxima of a difference of Gaussians. A spot's edt_p "
        "is the share of its nucleus that lies nearer to the envelope than it does.",
        "published": "Nuclei were outlined in the projection by thresholding, a level set and a "
        "watershed, and a stacked classifier kept those that were outlined well. Spots were "
        "detected at several scales, and placed by their distance to the outline.",
    }
    subsets: ClassVar = {"objects": "", "spots": "channel"}
    settings_type = FishSettings
    model_type = FishModel
    dimensions = (2, 3)
    fluorescent = joins_layers = learns_unmarked = True
    previews = False
    untaught = "No nucleus was clicked, so a built-in rule has selected them. Check the overlays."
    advice = "Green nuclei are kept. Where you disagree, press a grade and click the nucleus."
    clicks = marks.CLICKS
    label_images = ("labels",)
    tables = ("spots",)
    plotted = "spots"
    layers: ClassVar = {"labels": Layer("nuclei", None, by_class=True)}
    class_colours: ClassVar = {kind: mark.colour for kind, mark in marks.CLICKS.items()}

    def fit(
        self,
        examples: Sequence[Example],
        settings: FishSettings,
        context: Context,
        earlier: FishModel | None,  # noqa: ARG002  The examples hold all that it knew.
    ) -> FishModel:
        """Note the clicked nuclei, the channels, and the threshold that each calls for."""
        return teaching.learn(examples, settings, context)

    def survey(
        self, image: Image, model: FishModel, settings: FishSettings, context: Context
    ) -> Survey:
        """Assign the channels, and find the size of the nuclei."""
        return survey_image(image, model.layout, settings, context)

    def halo(self, survey: Survey) -> int:
        """Reach as far as the network sees."""
        return int(3 * survey.diameter) if np.isfinite(survey.diameter) else 32

    def survey_sample(
        self, sample: Image, model: FishModel, settings: FishSettings, context: Context
    ) -> Survey:
        """Also fix each channel's width, noise and threshold."""
        survey = self.survey(sample, model, settings, context)
        stages, roles = (
            Stages(Example(sample, Annotations()), survey, settings, context),
            survey.channels,
        )
        pairs = zip(roles.spots, roles.probes, strict=True)
        probes = tuple(
            settle_probe(stages, channel, taught, model.layout) for channel, taught in pairs
        )
        return replace(survey, channels=replace(roles, probes=probes))

    def grid(self, survey: Survey, shape: tuple[int, ...]) -> Sequence[int]:
        """Return the network's."""
        finite = np.isfinite(survey.diameter)
        return grid_shape(shape, survey.diameter, survey.ruler.steps) if finite else shape

    def incomparable(self, model: FishModel, settings: FishSettings) -> Mapping[str, str]:
        """Refuse spots whose threshold each image has set for itself."""
        fixed = model.layout or settings.spot_threshold
        return {} if fixed else {"spots": "each image has set its own threshold for spots"}

    def run(
        self,
        block: Example,
        model: FishModel,
        survey: Survey,
        settings: FishSettings,
        context: Context,
    ) -> Result:
        """Outline nuclei, judge them, find spots, and measure how deep each lies."""
        step, stages, ruler = context.step, Stages(block, survey, settings, context), survey.ruler
        nuclei, moments, light = stages.nuclei, stages.moments, stages.light
        planes = step(find_section, nuclei, told=settings.section)
        followed = light if settings.envelope == "half_height" else None
        envelopes = step(
            Envelopes, nuclei, moments, followed, ruler.steps, planes, survey.projected
        )
        probed = tuple(
            probe_channel(stages, channel, taught, model.layout, envelopes)
            for channel, taught in zip(survey.channels.spots, survey.channels.probes, strict=True)
        )
        spots = step(
            measure.join_channels,
            tuple(each.table for each in probed),
            names=tuple(each.name for each in probed),
            offsets=tuple(each.offset for each in probed),
            shells=settings.shells,
            ruler=ruler,
        )
        judge, count = _judge(model, settings, context), len(moments.sizes)
        opinion = judge.opinion(stages.traits(paper=bool(judge.combiner)))
        clicked, astray = selection.clicked_grades(nuclei, count, block.annotations.clicks)
        counts = measure.spots_per_nucleus(spots, [each.name for each in probed], count)
        at_edge = measure.at_the_side(moments, nuclei.shape)
        expected = {each.name: (counts[each.name], each.expected) for each in probed}
        verdicts = selection.select(opinion, clicked, at_edge, expected, settings.least_quality)
        shapes = step(measure.measure_nuclei, nuclei, moments, light, planes, ruler)
        objects = _objects(shapes, verdicts, counts, ruler.axes)
        spots = spots.assign(
            excluded=np.where(spots["label"] > 0, "", measure.OUTSIDE * stages.has_nuclei)
        )
        details = Details(
            probed, opinion.interest * ~at_edge * (clicked < 0), teaching.progress(model, judge)
        )
        result = Result(
            objects,
            {"labels": nuclei},
            notes.facts(stages, probed, planes, judge),
            tables={"spots": spots},
            remark=notes.remark(stages, model, planes, astray, details.progress),
            details=details,
        )
        return _with_given_labels(result, block.annotations, context)

    def conclude(self, result: Result, example: Example) -> Result:  # noqa: ARG002
        """Let spots share the fate of their nucleus, and test their positions."""
        objects, spots = result.objects, result.tables["spots"]
        rows = objects["label"].searchsorted(spots["label"].to_numpy())
        reasons = np.append(objects["excluded"].to_numpy(str), "")[rows]
        spots = spots.assign(excluded=np.where(spots["label"] > 0, reasons, spots["excluded"]))
        order = [name for name in ("label", "channel", *"zyx", "excluded") if name in spots]
        tables = {"spots": spots[[*order, *spots.columns.drop(order)]]}
        objects = objects.assign(selected=objects["excluded"] == "")
        pooled = self.pool({"objects": objects, **tables})
        return replace(result, objects=objects, tables=tables, summary=result.summary | pooled)

    def summarise(self, objects: pd.DataFrame) -> Summary:
        """Count nuclei and their spots."""
        return summary.summarise(objects)

    def pool(self, tables: Tables, /) -> Summary:
        """Return the share of nuclei kept, and the test of each channel."""
        return summary.pool(tables)

    def headline(self, numbers: Summary, /) -> str:
        """Say how many nuclei count."""
        return f"{numbers['count']:,} nuclei"

    def describe(self, tables: Tables, /) -> str:
        """Say how many nuclei were kept, and where the spots lie."""
        return summary.describe(tables)

    def greyed(self, objects: pd.DataFrame) -> "pd.Series[bool]":
        """Leave a poor outline the colour of its grade."""
        return ~objects["excluded"].isin(["", selection.POOR])

    def plot(self, axes: "Axes", objects: pd.DataFrame, cutoffs: Mapping[str, float]) -> None:  # noqa: ARG002
        """Draw the spots' positions against uniform ones."""
        summary.plot(axes, objects)

    def progress_of(self, model: FishModel, settings: FishSettings) -> str:
        """Give the cross-validated accuracy."""
        return teaching.progress(model, _judge(model, settings, Context()))

    def mark(self, kind: str) -> Mark | None:
        """Know the three grades, and the edits of spots."""
        return marks.SPOT_EDIT if marks.read_spot_edit(kind) else super().mark(kind)

    def teaching_part(self, annotations: Annotations) -> Annotations:
        """Return the grades, and the outlines that they were given to."""
        grades = tuple(click for click in annotations.clicks if click.kind in marks.GRADES)
        return Annotations(clicks=grades, labels=annotations.labels if grades else None)


def _judge(model: FishModel, settings: FishSettings, context: Context) -> judges.Judge:
    published, combiner = settings.published, settings.combiner
    return context.step(teaching.judge_of, model, published=published, combiner=combiner)


def _objects(
    shapes: pd.DataFrame,
    verdicts: Mapping[str, object],
    counts: Mapping[str, object],
    axes: list[str],
) -> pd.DataFrame:
    first = ["label", *axes]
    spots = {f"spots_{name}": found for name, found in counts.items()}
    return pd.DataFrame({**shapes[first], **verdicts, **spots, **shapes.drop(columns=first)})


def _with_given_labels(result: Result, marked: Annotations, context: Context) -> Result:
    """Call another tool's nuclei by their own numbers, so that its tables can be joined to ours."""
    if marked.labels is None:
        return result
    numbers = context.step(labels_in, marked.labels)
    objects, spots = (t.assign(label=numbers[t["label"]]) for t in result.all_tables.values())
    return replace(
        result, objects=objects, layers={"labels": marked.labels}, tables={"spots": spots}
    )
