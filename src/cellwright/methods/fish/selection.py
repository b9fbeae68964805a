"""Which nuclei are kept: by their quality, the user's clicks, the image's edge, their spots."""

from collections.abc import Mapping, Sequence

import numpy as np

from cellwright.algorithms.peaks import values_at
from cellwright.arrays import Array, BoolArray, IntArray
from cellwright.core.annotations import Click
from cellwright.methods.fish.judges import Opinion
from cellwright.methods.fish.marks import BAD, GOOD, GRADES, MEDIUM
from cellwright.methods.fish.settings import Count

UNCLICKED = -1
AT_THE_EDGE = "cut by the edge"
POOR = "poor outline"


def clicked_grades(nuclei: IntArray, count: int, clicks: Sequence[Click]) -> tuple[IntArray, int]:
    """Return the grade that each nucleus was last given, and how many clicks met none."""
    grading = [click for click in clicks if click.kind in GRADES]
    pixels = np.array([click.pixel for click in grading], int).reshape(-1, nuclei.ndim)
    labels, grades = values_at(nuclei, pixels).astype(int), np.full(count + 1, UNCLICKED)
    for label, click in zip(labels, grading, strict=True):
        grades[label] = GRADES.index(click.kind)
    return grades[1:], int(np.count_nonzero(labels == 0))


def select(
    opinion: Opinion,
    clicked: IntArray,
    at_edge: BoolArray,
    counts: Mapping[str, tuple[Array, Count | None]],
    least_quality: float,
) -> dict[str, Array]:
    """Return the columns that say what became of each nucleus. A click overrules the judge."""
    chances = opinion.chances
    poor = np.where(chances[:, MEDIUM] > chances[:, BAD], MEDIUM, BAD)
    judged = np.where(chances[:, GOOD] >= least_quality, GOOD, poor)
    grades = np.where(clicked == UNCLICKED, judged, clicked)
    objections = {AT_THE_EDGE: at_edge, POOR: grades != GOOD}
    for name, (found, expected) in counts.items():
        if expected:
            odd = (found < expected.least) | (found > expected.most)
            objections[f"not {expected} spots of {name}"] = odd
    excluded = np.select(list(objections.values()), list(objections), "")
    return {
        "excluded": excluded,
        "selected": excluded == "",
        "class": np.array(GRADES)[grades],
        "quality": chances[:, GOOD],
        "clicked": clicked != UNCLICKED,
    }
