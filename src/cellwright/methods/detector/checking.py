"""A network's sightings beside the clicks: its thresholds, its F1 and its average precision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.detections import average_precision, hits
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.methods.detector.lessons import Lesson
from cellwright.methods.detector.sightings import Sightings

_LEVELS = np.arange(0.05, 0.85, 0.0125)
_MATCH = (1.0, 0.5, 0.5)  # In diameters along z, y and x.
_MOST_BOXES = 3000


@dataclass(frozen=True, eq=False)
class Check:
    """The sightings in some areas, whether each is right, and how many clicks each output has."""

    scores: FloatArray
    outputs: IntArray
    right: BoolArray
    clicks: IntArray

    def thresholds(self) -> FloatArray:
        """Return the middle of each output's plateau of F1. Its very peak is noise."""
        middles = []
        for output, clicks in enumerate(self.clicks):
            kept = (self.scores >= _LEVELS[:, None]) & (self.outputs == output)
            merits = 2 * (kept & self.right).sum(axis=1) / (kept.sum(axis=1) + clicks).clip(1)
            # A little above, since false cells that were trained on score lower than new ones.
            middles.append(np.quantile(_LEVELS[merits >= merits.max() - 0.02], 0.56))
        return np.array(middles)

    def f1(self, thresholds: FloatArray) -> float:
        """Return the F1 of all outputs together."""
        kept = self.scores >= thresholds[self.outputs]
        return float(2 * (kept & self.right).sum() / max(kept.sum() + self.clicks.sum(), 1))


def check(
    lessons: Sequence[Lesson], seen: Sequence[Sightings], areas: Sequence[BoolArray]
) -> Check:
    """Match sightings to clicks everywhere, and count those in an area of each lesson."""
    parts, clicks = [], []
    for lesson, found, area in zip(lessons, seen, areas, strict=True):
        right, unit = np.zeros(len(found.scores), bool), lesson.field.cell * _MATCH
        for output, wanted in enumerate(lesson.labels.T):
            own = found.outputs == output
            right[own] = hits(
                found.places[own] / unit, found.scores[own], lesson.places[wanted] / unit
            )
        inside = lesson.lie_in(area, found.places)
        parts.append((found.scores[inside], found.outputs[inside], right[inside]))
        clicks.append(lesson.labels[lesson.lie_in(area, lesson.places)].sum(axis=0))
    scores, outputs, right = map(np.concatenate, zip(*parts, strict=True))
    return Check(scores, outputs, right, np.sum(clicks, axis=0))


def precisions(lessons: Sequence[Lesson], seen: Sequence[Sightings]) -> tuple[float, ...]:
    """Return AP, AP50 and AP75 on the ground that is held back, as the mean over the outputs."""
    means = []
    for output in range(lessons[0].labels.shape[1]):
        boxes, scores, true = [], [], []
        for index, (lesson, everything) in enumerate(zip(lessons, seen, strict=True)):
            aside = lesson.lie_in(lesson.held_back, everything.places)
            found = everything.only(aside & (everything.outputs == output))
            clicked = lesson.places[
                lesson.labels[:, output] & lesson.lie_in(lesson.held_back, lesson.places)
            ]
            boxes.append(_boxes(found.places, found.sizes, index))
            true.append(_boxes(clicked, lesson.field.cell[1:], index))
            scores.append(found.scores)
        if len(wanted := np.vstack(true)):
            best = np.argsort(-np.concatenate(scores))[: max(_MOST_BOXES, 2 * len(wanted))]
            means.append(
                average_precision(np.vstack(boxes)[best], np.concatenate(scores)[best], wanted)
            )
    curve = np.mean(means, axis=0)
    return float(curve.mean()), float(curve[0]), float(curve[5])


def _boxes(places: FloatArray, sizes: FloatArray, lesson: int) -> FloatArray:
    """Return boxes in XY, with each lesson's far from the others'."""
    return np.hstack([places[:, 1:] - sizes / 2, places[:, 1:] + sizes / 2]) + 1e6 * lesson
