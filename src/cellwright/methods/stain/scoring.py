"""From measurements to positive cells, their grades, and the scores of an image."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cellwright.algorithms.labels import Shapes
from cellwright.arrays import BoolArray, IntArray
from cellwright.core.annotations import Click
from cellwright.core.result import Summary
from cellwright.methods.stain import skipping
from cellwright.methods.stain.corrections import apply_flips
from cellwright.methods.stain.marks import COUNTERSTAIN, LEAVE_OUT, STAIN
from cellwright.methods.stain.model import StainModel
from cellwright.methods.stain.settings import CUTOFFS, StainSettings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRADE_COLOURS = {"negative": "#3a86ff", "1+": "#ffd60a", "2+": "#ff8800", "3+": "#ff1f4b"}


def cutoffs(model: StainModel, settings: StainSettings) -> dict[str, float]:
    """Return the cut-offs in force: the user's, or 1, 2 and 3 times the one that was learnt."""
    given = {name: value for name in CUTOFFS if (value := getattr(settings, name)) is not None}
    chosen = {}
    for grade, name in enumerate(CUTOFFS, 1):
        floor = max((value for other, value in given.items() if other <= name), default=0)
        ceiling = min((value for other, value in given.items() if other >= name), default=np.inf)
        chosen[name] = float(np.clip(round(grade * model.cutoff, 3), floor, ceiling))
    if settings.published and settings.cutoff_1 is None:  # There, the mask alone decides.
        del chosen["cutoff_1"]
    return chosen


def score_cells(
    measured: pd.DataFrame,
    shapes: Shapes,
    cells: IntArray,
    painted: IntArray,
    clicks: tuple[Click, ...],
    model: StainModel,
    settings: StainSettings,
) -> pd.DataFrame:
    """Return the table of cells. Strokes overrule the cut-offs, and clicks the strokes."""
    limits, net = cutoffs(model, settings), measured["net_od"].to_numpy()
    automatic = (net >= limits.get("cutoff_1", -np.inf)) & _covered(measured, settings)
    bound = automatic
    if settings.nuclear:
        bound = (automatic | (painted == STAIN)) & (painted != COUNTERSTAIN)
    positive = apply_flips(bound, cells, clicks)
    traits = skipping.describe_nuclei(shapes, measured, depth=model.dyes.depth)
    alike = skipping.resembles(traits, model.skipped, model.kept)
    reasons = np.select(
        [painted == LEAVE_OUT, alike & ~np.isin(painted, (STAIN, COUNTERSTAIN))],
        ["painted to skip", "like those painted to skip"],
        "",
    )
    scores = {
        "label": np.arange(1, len(net) + 1),
        "y": shapes.centroids[:, 0],
        "x": shapes.centroids[:, 1],
        "excluded": reasons,
        "positive": positive,
        "grade": positive * (1 + (net >= limits["cutoff_2"]) + (net >= limits["cutoff_3"])),
    }
    return pd.concat([pd.DataFrame(scores), measured], axis=1).assign(
        overruled=positive != automatic
    )


def _covered(measured: pd.DataFrame, settings: StainSettings) -> BoolArray:
    least = settings.least_fraction
    if least is None:
        least = 0.02 if not settings.nuclear else 0.5 if settings.published else -1
    return np.asarray(measured["stained_fraction"] > least)


def summarise(objects: pd.DataFrame) -> Summary:
    """Return the counts, the percentages of each grade, and the H-score (0 to 300)."""
    counts = np.bincount(objects["grade"].to_numpy(int), minlength=4)
    percent = 100 * counts / len(objects) if len(objects) else np.full(4, np.nan)
    area = next(name for name in objects if str(name).startswith("stained_area"))
    return {
        "count": len(objects),
        "positive_count": int(counts[1:].sum()),
        "percent_positive": float(percent[1:].sum()),
        **{f"percent_grade_{grade}": float(percent[grade]) for grade in (1, 2, 3)},
        "h_score": float(percent @ np.arange(4)),
        f"mean_{area}": float(objects[area].mean()),
    }


def headline(summary: Summary) -> str:
    """Say a summary in one line."""
    if not summary["count"]:
        return "No cells"
    return (
        f"{summary['count']:,} cells, {summary['percent_positive']:.1f}% positive, "
        f"H-score {summary['h_score']:.0f}"
    )


def plot(axes: "Axes", objects: pd.DataFrame, limits: Mapping[str, float]) -> None:
    """Draw the histogram of the stain's optical density, coloured by grade."""
    net, grades = objects["net_od"].to_numpy(float), objects["grade"].to_numpy(int)
    edges = np.linspace(net.min(initial=0), net.max(initial=1.15 * max(limits.values()) + 0.01), 51)
    below = np.zeros(len(edges) - 1)
    for grade, (name, colour) in enumerate(GRADE_COLOURS.items()):
        above = below + np.histogram(net[grades == grade], edges)[0]
        axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=name, linewidth=0)
        below = above
    axes.set(xlabel="Stain, optical density", xlim=edges[[0, -1]])
    # On a linear scale the narrow peak of negative cells would flatten all the rest.
    axes.set_yscale("function", functions=(lambda n: np.sqrt(np.abs(n)), np.square))
    axes.locator_params("y", integer=True, nbins=4)
    axes.set(ylabel="Cells", ylim=(0, 1.05 * below.max(initial=1)))
