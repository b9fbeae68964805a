"""Do the pairs teach? A simulated user answers "Same cell?" from the truth, most doubtful first.

Errors are true cells that are missed plus found cells that are false. Those that merging can mend
are the ones that go when each piece is given to the true cell that holds most of it. A piece that
the truth calls outside stays as it was found, since no merging of cells removes it.
"""

import sys
from dataclasses import replace

import numpy as np
from cells import real_cases, simulated
from matplotlib.figure import Figure

from cellwright.algorithms.overlap import overlaps
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.samples.packing import Packing

ANSWERS = 30
SEEDS = 3
PLAIN = Packing(26, span=np.inf, photons=30)
# Tissues with a habit that the training tissues lack, or have more mildly.
HABITS = {
    "bright nuclear envelopes": ((40, 130, 130), replace(PLAIN, envelope=0.8)),
    "faint flat walls": ((40, 130, 130), replace(PLAIN, sideways=0.15, z_blur=4, photons=10)),
    "bright organelles": ((300, 300), replace(PLAIN, vesicles=8, glare=3, envelope=0.4)),
    "broken junctions": ((300, 300), replace(PLAIN, faintness=1.0, patchiness=1.1, photons=8)),
}


def best_merging(case, result):
    """Return the true cell of each piece, and the pieces."""
    pieces, sure = result.details.proof.claims.cutup.pieces, case.truth >= 0
    own, true, counts = overlaps(pieces[sure], case.truth[sure])
    cells, order = np.zeros(pieces.max() + 1, int), np.argsort(counts)
    cells[own[order]] = true[order]
    return cells, pieces


def errors(case, labels):
    _, true, found = case.matches(labels)
    return len(true) + len(found) - 2 * sum(true.values())


def f1_beside(case, labels, touched, cells, pieces):
    """Return the F1 of the cells that no answer, early or late, is about."""
    _, true, found = case.matches(labels)
    spoken = np.unique(labels[np.isin(cells, touched)[pieces]])
    kept = [ok for cell, ok in true.items() if cell not in touched]
    rest = [ok for cell, ok in found.items() if cell not in spoken]
    return (sum(kept) + sum(rest)) / max(len(kept) + len(rest), 1)


def quiz(case, second, learning):
    """Return, after each answer, the mendable errors and the F1 of other cells and of `second`."""
    context, clicks, touched, shown, later = Context(), (), [], [], []
    for _ in range(ANSWERS + 1):
        recipe, result = case.analyse(Annotations(clicks=clicks), context, learning=learning)
        cells, pieces = best_merging(case, result)
        shown.append(result.layers["labels"])
        if second:
            later.append(
                second.score(second.analyse(None, context, recipe=recipe)[1].layers["labels"])[1]
            )
        if question := next(result.details.questions(), None):
            sides = cells[pieces[question.first]], cells[pieces[question.second]]
            clicks, touched = (
                (*clicks, question.answer(same=sides[0] == sides[1])),
                [*touched, *sides],
            )
    floor = errors(
        case, np.where(cells[pieces] > 0, cells[pieces], shown[0] + cells.max() * (shown[0] > 0))
    )
    mendable = [errors(case, labels) - floor for labels in shown]
    untouched = [f1_beside(case, labels, touched, cells, pieces) for labels in shown]
    return mendable, untouched, later or [np.nan] * len(shown)


def main():
    real = real_cases()
    groups = {
        name: [[simulated(name, *habit, 2 * seed + n) for n in (0, 1)] for seed in range(SEEDS)]
        for name, habit in HABITS.items()
    }
    if real:
        flies = [real[f"fly {n}"] for n in range(3)]
        groups["fly"] = [(flies[n], flies[n - 1]) for n in range(3)]
        groups |= {name: [(real[name], None)] for name in ("worm", "root")}
    figure = Figure((10, 3), layout="constrained")
    plots = figure.subplots(1, 3)
    print(
        "| Tissue | Mendable errors | Left | With everywhere | Untouched F1 | Second image's F1 |"
    )
    for name, pairs in groups.items():
        default = np.sum([quiz(first, None, "later")[0] for first, _ in pairs], axis=0)
        mendable, untouched, later = np.mean([quiz(*pair, "everywhere") for pair in pairs], axis=0)
        print(
            f"| {name} | {default[0]} | {default[-1]} | {mendable[-1] * len(pairs):.0f} "
            f"| {untouched[0]:.3f} to {untouched[-1]:.3f} | {later[0]:.3f} to {later[-1]:.3f} |",
            flush=True,
        )
        if name in HABITS:  # The picture is published, so it shows nothing of the public images.
            for axes, curve in zip(plots, (untouched, later, mendable / mendable[0]), strict=True):
                axes.plot(curve, label=name)
    titles = ("F1 of untouched cells", "F1 on a second image", "Share of mendable errors left")
    for axes, title in zip(plots, titles, strict=True):
        axes.set(title=title, xlabel="Answers")
        axes.spines[["top", "right"]].set_visible(False)
    plots[-1].legend(frameon=False, fontsize="small")
    if sys.argv[1:]:
        figure.savefig(sys.argv[1], dpi=110)


if __name__ == "__main__":
    main()
