"""The detector on real images: in `coloc`, and as `stain` uses it for crowded nuclei."""

import numpy as np
import pandas as pd
from material import DATA, print_table
from nuclei import matched

import cellwright


def clicks(image):
    return image.with_name(image.stem.replace("_image", "_points.csv"))


def tally(recipe, images, radius):
    rows = []
    for image in images:
        found, true = cellwright.run(recipe, image).objects, pd.read_csv(clicks(image))
        if "positive" in found:
            found["class"] = np.where(found["positive"], "positive", "negative")
        for name in {*found["class"], *true["class"]}:
            ours, theirs = (t.loc[t["class"] == name, ["y", "x"]].to_numpy() for t in (found, true))
            right = len(matched(ours, theirs, radius)[0])
            rows.append((name, right, len(ours), len(theirs), abs(len(ours) - len(theirs))))
    return pd.DataFrame(rows, columns=["class", "right", "found", "true", "off"])


def scores(title, method, splits, diameter):
    tallies = []
    for taught, tested in splits:
        points = [*map(clicks, taught)]
        recipe = cellwright.fit(method, taught, points=points, diameter=f"{diameter}px")
        tallies.append(tally(recipe, tested, diameter / 2))
    for name, sums in pd.concat(tallies).groupby("class").sum().iterrows():
        f1, error = 2 * sums["right"] / (sums["found"] + sums["true"]), sums["off"] / sums["true"]
        yield {"": title, "class": name, "cells": sums["true"], "F1": f1, "count error": error}


def main():
    brain = sorted(DATA.glob("coloc/deepflash_cfos_parv/*_image.tif"))
    ki67 = sorted(DATA.glob("stain/bcdata/*_image.png"))
    both_ways, tumour = [(brain[:1], brain[1:]), (brain[1:], brain[:1])], [(ki67[:2], ki67[2:])]
    rows = [
        *scores("coloc, hippocampus", "coloc", both_ways, 16),
        *scores("coloc, Ki-67", "coloc", tumour, 28),
        *scores("stain, Ki-67", "stain", tumour, 28),
    ]
    print_table("Taught by clicks", rows)


if __name__ == "__main__" and DATA:
    main()
