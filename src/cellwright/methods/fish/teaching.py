"""What examples teach: the grades of clicked nuclei, the channels, and the thresholds."""

from collections.abc import Sequence

import numpy as np

from cellwright.algorithms.spots import automatic_threshold
from cellwright.core.context import Context
from cellwright.core.method import Example
from cellwright.methods.fish import channels, judges, selection, survey
from cellwright.methods.fish.marks import GOOD, GRADES
from cellwright.methods.fish.model import FishModel, Layout, Probe
from cellwright.methods.fish.settings import FishSettings
from cellwright.methods.fish.stages import Stages


def learn(examples: Sequence[Example], settings: FishSettings, context: Context) -> FishModel:
    """Gather the clicked nuclei of all examples. So teaching in steps equals teaching at once."""
    if not examples:
        return FishModel(np.empty((0, 0)), np.empty(0, np.int64), None)

    graded = [each for each in examples if any(c.kind in GRADES for c in each.annotations.clicks)]
    examples = graded or examples

    def staged(example: Example, layout: Layout | None) -> Stages:
        surveyed = survey.survey_image(example.image, layout, settings, context)
        return Stages(example, surveyed, settings, context)

    layout = _layout([first := staged(examples[0], None)])
    everyone = [first, *(staged(example, layout) for example in examples[1:])]
    traits, grades = [], []
    for each in everyone:
        count, clicks = len(each.moments.sizes), each.block.annotations.clicks
        clicked, _ = selection.clicked_grades(each.nuclei, count, clicks)
        traits.append(each.traits(paper=settings.published)[clicked >= 0])
        grades.append(clicked[clicked >= 0])
    return FishModel(np.vstack(traits), np.concatenate(grades), _layout(everyone))


def judge_of(model: FishModel, *, published: bool, combiner: str) -> judges.Judge:
    """Fit the classifier. Until clicks can teach the paper's, the shipped one stands in."""
    if published and judges.can_teach(model.grades):
        return judges.fit_stacked_judge(model.traits, model.grades, combiner=combiner)
    return judges.fit_judge(model.traits, model.grades)


def progress(model: FishModel, judge: judges.Judge) -> str:
    """Say how well the clicks are learnt, or what they lack."""
    count = len(model.grades)
    if not count:
        return ""
    if not judges.can_teach(model.grades):
        missing = "bad" if GOOD in model.grades else "good"
        return (
            f"No {missing} nucleus is clicked, so clicks settle their own nuclei and teach nothing."
        )
    if np.isnan(judge.accuracy):
        return f"Taught by {count} nuclei; click three of each kind to see the accuracy."
    combiner = f", {judge.combiner} combiner" if judge.combiner else ""
    return f"Cross-validated accuracy {judge.accuracy:.0%} on {count} clicked nuclei{combiner}."


def _layout(everyone: Sequence[Stages]) -> Layout:
    """Take the channels and the spots' widths from the first example, and thresholds from all."""
    first = everyone[0]
    image, roles, context = first.block.image, first.surveyed.channels, first.context
    probes = []
    for place, channel in enumerate(roles.spots):
        own = first.candidates(channel, None)
        rest = (e.candidates(e.surveyed.channels.spots[place], own.width) for e in everyone[1:])
        strengths = np.concatenate([each.peaks.strengths for each in (own, *rest)])
        probes.append(Probe(channel, own.width, automatic_threshold(strengths)))
    best = channels.most_like_nuclei(image, lambda n: survey.estimate(image, n, context).likeness)
    pixel = image.pixel_size.steps[-1] if image.pixel_size else None
    names, evident = image.channel_names, best == roles.nuclei
    return Layout(image.channel_count, names, roles.nuclei, tuple(probes), evident, pixel)
