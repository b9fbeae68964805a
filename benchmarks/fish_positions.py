"""Whether the test of `fish` keeps its level, and whether selection changes the positions."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from material import print_table
from scipy import stats

import cellwright
from cellwright import samples
from cellwright.algorithms.overlap import compare
from cellwright.samples.counterstain import Culture

SPOTS, STUDIES = 60, 2000
ROUND = Culture(cover=0.3, clumping=0.2, elongation=1.1, lumpiness=0.01)
LOBED = replace(ROUND, elongation=1.5, lumpiness=0.09)


def uniform_cases():
    for (form, plan), diameter in itertools.product(
        {"round": ROUND, "lobed": LOBED}.items(), (24, 80)
    ):
        yield (
            f"2D, {form}, {diameter} px",
            (12 * diameter,) * 2,
            replace(plan, diameter=diameter),
            {},
        )
    for (form, plan), diameter in itertools.product(
        {"round": ROUND, "lobed": LOBED}.items(), (24, 48)
    ):
        shape = (diameter, 7 * diameter, 7 * diameter)
        yield f"3D, {form}, {diameter} px", shape, replace(plan, diameter=diameter), {}
    cut = replace(ROUND, cover=0.45, height=1.0)
    yield "stack thinner than its nuclei", (9, 480, 480), cut, {}
    yield "section inside a stack", (18, 480, 480), replace(cut, section=0.55), {}
    layer = replace(ROUND, height=0.65)
    yield "stack, projected", (20, 480, 480), layer, {"projection": "yes"}
    yield "its projection as a plane", (20, 480, 480), layer, {"projection": "yes", "flat": True}
    yield "the same, taken for flat", (20, 480, 480), layer, {"projection": "no", "flat": True}


def ranks_of(shape, plan, *, flat=False, **settings):
    """Return the `edt_p` of at least 2,500 uniform spots that were found in selected nuclei."""
    ranks, probes = [], dict.fromkeys("ABCD", 1.0)
    seeds = itertools.count()
    while len(ranks) < 2500:
        image = samples.genes(next(seeds), shape, plan, probes=probes, copies=3).image()
        if flat:
            image = replace(image, data=image.pixels.max(axis=1))
        spots = cellwright.run("fish", image, **settings).tables["spots"]
        ranks += spots["edt_p"][spots["excluded"] == ""].dropna().tolist()
    return np.array(ranks)


def false_alarms():
    rows, rng = [], np.random.default_rng(0)
    for name, shape, plan, settings in uniform_cases():
        ranks = ranks_of(shape, plan, **settings)
        studies = np.array([rng.choice(ranks, SPOTS, replace=False) for _ in range(STUDIES)])
        share = np.mean(stats.ks_1samp(studies, stats.uniform.cdf, axis=1).pvalue < 0.05)
        rows.append({"": name, "mean edt_p": ranks.mean(), "% called non-uniform": 100 * share})
    print_table(f"Uniform spots, in studies of {SPOTS}", rows)


def with_overlap(specimen, results):
    dice = compare(results.labels(), specimen.nuclei).best_for_found()[1]
    return results.objects.assign(iou=dice / (2 - dice))


def selection_experiment():
    """Teach by 60 clicks on three images, and compare the spots of both selections in six more."""
    plan = Culture(48, 0.55, 0.8, 0.25, lumpiness=0.07, seam=0, defocused=0.2, photons=25)
    specimens, rows = [samples.genes(seed, (560, 560), plan) for seed in range(9)], []
    for algorithm in ("default", "published"):
        points = []
        for each in specimens[:3]:
            found = with_overlap(each, cellwright.run("fish", each.image(), algorithm=algorithm))
            found = found[found["excluded"] != "cut by the edge"].sample(frac=1, random_state=0)
            kinds = {"good": found[found["iou"] > 0.85], "bad": found[found["iou"] < 0.75]}
            points.append(pd.concat(t.head(10).assign(**{"class": k}) for k, t in kinds.items()))
        images = [each.image() for each in specimens[:3]]
        recipe = cellwright.fit("fish", images, points=points, algorithm=algorithm)
        tables = []
        for each in specimens[3:]:
            results = cellwright.run(recipe, each.image())
            whole = with_overlap(each, results).query("excluded != 'cut by the edge'")
            tables.append(results.tables["spots"].merge(whole[["label", "iou", "selected"]]))
        for channel, spots in pd.concat(tables).dropna(subset="edt_p").groupby("channel"):
            true, automatic = spots["edt_p"][spots["iou"] > 0.8], spots["edt_p"][spots["selected"]]
            truth = pd.concat(each.spots for each in specimens[3:]).query("channel == @channel")
            test = stats.ks_2samp(true, automatic)
            means = {
                "placed": truth["edt_p"].mean(),
                "true": true.mean(),
                "automatic": automatic.mean(),
            }
            shares = {
                "% kept": 100 * spots["selected"].mean(),
                "KS": test.statistic,
                "p": test.pvalue,
            }
            rows.append({"": f"{algorithm}, {channel}", **means, **shares})
    print_table("Mean edt_p: as placed, and under true and automatic selection", rows)


if __name__ == "__main__":
    false_alarms()
    selection_experiment()
