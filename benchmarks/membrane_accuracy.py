"""The accuracy of `membrane`: the default, the paper's five classifiers, and manual seeds."""

import numpy as np
from cells import real_cases, simulated
from material import print_table
from scipy import ndimage as ndi

from cellwright.algorithms.interfaces import seams
from cellwright.core.annotations import Annotations, Click
from cellwright.core.context import Context
from cellwright.errors import UntaughtError
from cellwright.samples.membrane import EMBRYO

CLASSIFIERS = ("gentleboost", "linear", "quadratic", "polynomial", "rbf")
LESSONS = 5


def strokes_on(case, count, rng):
    """Stroke across three groups of neighbouring cells, each in a plane of its own."""
    planes = case.truth.reshape(-1, *case.truth.shape[-2:])
    strokes, done = np.zeros(planes.shape, np.uint16), [0, -1]
    places = np.moveaxis(np.indices(planes.shape[1:]), 0, -1) @ [1, 1j]
    for z in (len(planes) * rng.uniform([0.25, 0.45, 0.65], [0.35, 0.55, 0.75])).astype(int):
        depth = ndi.distance_transform_edt(np.pad(~seams(planes[z]), 1))[1:-1, 1:-1]
        cells = np.setdiff1d(planes[z][depth > case.diameter / 6], done)
        centres = np.array([places[planes[z] == cell].mean() for cell in cells])
        for index in np.argsort(np.abs(centres - rng.choice(centres)))[: count // 3]:
            along = (places - centres[index]) * np.exp(1j * rng.uniform(0, np.pi))
            line = (np.abs(along.imag) < 1.5) & (planes[z] == cells[index])
            strokes[z][line & (depth > case.diameter / 12)] = len(done)
            done.append(cells[index])
    return Annotations(strokes.reshape(case.truth.shape))


def seeds_in(case):
    """Click the deepest voxel of each true cell, and of the outside in each corner."""
    depth = ndi.distance_transform_edt(np.pad(~seams(case.truth), 1), case.spacing)
    depth, cells = depth[(slice(1, -1),) * depth.ndim], np.unique(case.truth[case.truth > 0])
    clicks = [Click(place, "cell") for place in ndi.maximum_position(depth, case.truth, cells)]
    corners = np.argwhere(np.ones((2,) * depth.ndim)) * np.subtract(depth.shape, 1)
    clicks += [Click(tuple(c), "outside") for c in corners.tolist() if case.truth[*c] == 0]
    return Annotations(clicks=tuple(clicks))


def scores(case):
    context = Context()

    def score(marks=None, **settings):
        try:
            return case.score(case.analyse(marks, context, **settings)[1].layers["labels"])
        except UntaughtError:
            return np.nan, np.nan

    lessons = [strokes_on(case, 15, np.random.default_rng(seed)) for seed in range(LESSONS)]
    points, paper = seeds_in(case), {"algorithm": "published"}
    return {
        "default": score(),
        "default, diameter estimated": score(diameter=None),
        "default, diameter x 0.75": score(diameter=f"{0.75 * case.diameter}px"),
        "default, diameter x 1.3": score(diameter=f"{1.3 * case.diameter}px"),
        "default, 15 strokes": np.mean([score(each) for each in lessons], axis=0),
        "default, manual seeds": score(points, seeds="marked"),
        **{
            f"published, {name}": np.nanmean(
                [score(x, classifier=name, **paper) for x in lessons], axis=0
            )
            for name in CLASSIFIERS
        },
        "published, manual seeds": score(points, seeds="marked", **paper),
    }


def main():
    cases = [*real_cases().values(), simulated("simulated", (56, 192, 240), EMBRYO, 0)]
    table = {case.name: scores(case) for case in cases}
    rows = [
        {"method": row}
        | {name: "{:.3f} / {:.3f}".format(*column[row]) for name, column in table.items()}
        for row in table["simulated"]
    ]
    print_table("Mean F-measure of the true cells / F1 of objects", rows)


if __name__ == "__main__":
    main()
