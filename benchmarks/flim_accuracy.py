"""The accuracy of `flim`: phantoms, the paper's comparison by MSE, and fits beside SPCImage's."""

import numpy as np
import pandas as pd
from material import DATA, print_table
from scipy import ndimage as ndi
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

import cellwright
from cellwright import samples

MAP = {"axes": "CYX", "lifetime_channel": 0, "photons_channel": 1, "lifetime_unit": "ns"}
KINDS = {"one": (2.4,), "two": (2.1, 2.4), "four": (1.7, 2.1, 2.4, 2.9)}


def find(cells, **settings):
    return cellwright.run("flim", np.stack([cells.delays(), cells.photons]), **MAP, **settings)


def percent_wrong(labels, cells):
    """Pair classes one to one. Pixels that are dropped, or in a surplus class, are wrong."""
    inside = cells.classes > 0
    table = (
        pd.crosstab(cells.classes[inside], labels[inside])
        .drop(columns=0, errors="ignore")
        .to_numpy()
    )
    return 100 * (1 - table[linear_sum_assignment(table, maximize=True)].sum() / inside.sum())


def median_and_k_means(cells):
    """Return the baseline, which is told the count and the outlines."""
    inside, labels = cells.classes > 0, np.zeros_like(cells.classes)
    nearest = ndi.distance_transform_edt(~inside, return_distances=False, return_indices=True)
    values = ndi.median_filter(cells.delays()[*nearest], 5)[inside, None]
    labels[inside] = 1 + KMeans(len(cells.lifetimes), n_init=3, random_state=0).fit_predict(values)
    return labels


def phantoms():
    ways = {
        "default": lambda cells: find(cells).labels(),
        "published, γ = 1": lambda cells: find(cells, algorithm="published").labels(),
        "median and k-means": median_and_k_means,
    }
    for kind, lifetimes in KINDS.items():
        sets = [
            [samples.fret(seed, lifetimes=lifetimes, photons=n) for seed in range(4)]
            for n in (30, 100, 300, 1000)
        ]
        means = {
            name: [np.mean([percent_wrong(way(c), c) for c in each]) for each in sets]
            for name, way in ways.items()
        }
        yield {"classes": kind} | {
            name: " / ".join(f"{x:.2f}" for x in row) for name, row in means.items()
        }


def the_papers_comparison():
    """For each true region, take the lifetime of the class that covers most of it."""
    cells = samples.fret(0, lifetimes=(2.1, 2.4), photons=1000)
    steps = [("published", "gamma", x) for x in (0.01, 0.1, 1, 10, 100)]
    for algorithm, name, value in steps + [
        ("spectral", "alpha", x) for x in (0.9, 0.5, 0.25, 0.06, 0.01)
    ]:
        results = find(cells, algorithm=algorithm, **{name: value})
        labels, lifetimes = results.labels(), results.objects.set_index("label")["lifetime_ns"]
        found = [lifetimes[np.bincount(labels[cells.classes == k]).argmax()] for k in (1, 2)]
        error = np.mean(np.subtract(found, cells.lifetimes) ** 2)
        yield {
            "": f"{name} = {value}",
            "classes": len(lifetimes),
            "MSE (ns²)": error,
            "% wrong": percent_wrong(labels, cells),
        }


def beside_spcimage():
    folder = DATA / "flim/skala"
    vendor = cellwright.run("flim", folder / "Tcells-002-Ch2-_t1.asc")
    cells = vendor.labels(0, "cells")
    theirs = vendor.tables["cells"]["lifetime_ns"]
    slow = (theirs > 0.3).to_numpy()  # The others are something that hardly fluoresces at all.
    t1, t2, a1 = (
        np.loadtxt(folder / f"Tcells-002-Ch2-_{key}.asc") for key in ("t1", "t2", "a1[%]")
    )
    used = np.isin(cells, vendor.tables["cells"]["label"][slow]) & (t1 > 0)
    t1, t2, a1 = t1[used] / 1000, t2[used] / 1000, a1[used] / 100
    amplitude = a1 * t1 + (1 - a1) * t2
    columns = {"tau1_ns": t1, "tau2_ns": t2, "a1": a1, "amplitude_weighted_ns": amplitude}
    columns["intensity_weighted_ns"] = (a1 * t1**2 + (1 - a1) * t2**2) / amplitude
    yield {"": "SPCImage", "cells": slow.sum()} | {
        name: np.median(x) for name, x in columns.items()
    }
    responses = {
        "measured response": {"reference": folder / "irf.csv", "reference_lifetime": "0ns"},
        "Gaussian response": {},
    }
    for name, settings in responses.items():
        ours = cellwright.run(
            "flim", folder / "Tcells-002.sdt", labels=cells, components=2, **settings
        ).tables["cells"]
        medians = ours.loc[slow, [*columns, "lifetime_ns", "fit_chi2"]].median()
        yield {
            "": name,
            "cells": slow.sum(),
            **medians,
            "Spearman, all": ours["amplitude_weighted_ns"].corr(theirs, "spearman"),
        }


if __name__ == "__main__":
    print_table("% of cell pixels wrong at 30 / 100 / 300 / 1,000 photons", list(phantoms()))
    print_table(
        "Two lifetimes at 1,000 photons, by rising resolution", list(the_papers_comparison())
    )
    if DATA:
        print_table("T cells: medians", list(beside_spcimage()))
