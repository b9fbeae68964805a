"""The default beside the published algorithm and colour deconvolution, on unseen images."""

from dataclasses import replace

import numpy as np
import pandas as pd
import tifffile
from material import DATA, Field, ki67_fields, print_table
from scipy import ndimage as ndi
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage import color, feature, io

import cellwright
from cellwright import samples
from cellwright.algorithms.labels import shapes_of
from cellwright.samples import microscope
from cellwright.samples.stain import TUMOUR

LESSONS = 6


def pairs(found, true, radius):
    distances = cdist(found, true)
    rows, columns = linear_sum_assignment(np.where(distances <= radius, distances, 1e9))
    near = distances[rows, columns] <= radius
    return rows[near], columns[near]


def score(answers, fields, radius):
    """Pool the matches of all fields. An answer is centres, and which of them are positive."""
    tallies, agreements, errors = np.zeros((2, 2)), [], []
    for (centres, positive), field in zip(answers, fields, strict=True):
        for row, state in enumerate((True, False)):
            found, true = centres[positive == state], field.centres[field.positive == state]
            tallies[row] += 2 * len(pairs(found, true, radius)[0]), len(found) + len(true)
        ours, theirs = pairs(centres, field.centres, radius)
        agreements.extend(positive[ours] == field.positive[theirs])
        errors.append(abs(positive.sum() / max(len(positive), 1) - field.positive.mean()))
    return {
        "positive F1": tallies[0, 0] / tallies[0, 1],
        "negative F1": tallies[1, 0] / tallies[1, 1],
        "misclassified %": 100 - 100 * np.mean(agreements),
        "%-positive error": 100 * np.mean(errors),
    }


def answer(recipe, field, **settings):
    cells = cellwright.run(recipe, field.rgb, **settings).objects
    return cells[["y", "x"]].to_numpy(), cells["positive"].to_numpy()


def deconvolution(fields, diameter):
    """Textbook stain vectors and blob peaks, with all three constants tuned on the truth."""
    results = []
    densities = [np.log10(np.quantile(f.rgb, 0.95, axis=(0, 1)) / f.rgb.clip(1)) for f in fields]
    dab = [ndi.gaussian_filter((d @ color.hdx_from_rgb)[..., 1], diameter / 6) for d in densities]
    for sigma in np.multiply([0.2, 0.27, 0.35], diameter):
        blobs = [
            -(sigma**2) * ndi.gaussian_laplace(np.sqrt(d.sum(2).clip(0)), sigma) for d in densities
        ]
        for least in (0.05, 0.08, 0.12, 0.17, 0.25):
            peaks = [
                feature.peak_local_max(b, diameter // 3, least, exclude_border=False) for b in blobs
            ]
            for cutoff in (0.15, 0.25, 0.4, 0.6):
                answers = [(p, d[*p.T] > cutoff) for p, d in zip(peaks, dab, strict=True)]
                results.append(score(answers, fields, diameter / 3))
    return max(results, key=lambda result: result["positive F1"] + result["negative F1"])


def compare(title, fields, diameter):
    def taught(count, **settings):
        results = []
        for seed in range(LESSONS):
            rng = np.random.default_rng(seed)
            order = [fields[index] for index in rng.permutation(len(fields))]
            strokes = [field.strokes(diameter, rng) for field in order[:count]]
            images = [field.rgb for field in order[:count]]
            recipe = cellwright.fit("stain", images, strokes=strokes, **settings)
            answers = [answer(recipe, field) for field in order[count:]]
            results.append(score(answers, order[count:], diameter / 3))
        return pd.DataFrame(results).mean().to_dict()

    given = {"diameter": f"{diameter}px"}
    rows = {
        "default, taught on three images": taught(3, **given),
        "default, taught on one": taught(1, **given),
        "default, taught on one, no diameter": taught(1),
        "first guess, no diameter": score(
            [answer("stain", f) for f in fields], fields, diameter / 3
        ),
        "published, taught on three": taught(3, algorithm="published", **given),
        "colour deconvolution, tuned on the truth": deconvolution(fields, diameter),
    }
    print_table(title, [{"": name, **figures} for name, figures in rows.items()])


def crowded_fields():
    """Real nuclei of the 2018 Data Science Bowl, half of them darkened with simulated DAB."""
    rng, fields = np.random.default_rng(0), []
    for path in sorted(DATA.glob("stain/dsb2018_he/*_image.png")) if DATA else ():
        labels = tifffile.imread(str(path).replace("image.png", "labels.tif"))
        zoom = 24 / np.median(shapes_of(labels).diameters)
        labels, grey = ndi.zoom(labels, zoom, order=0), io.imread(path)[..., :3].mean(axis=2)
        density = ndi.zoom(np.log10(np.quantile(grey, 0.97) / grey), zoom, order=1).clip(0)
        density /= np.median(density[labels > 0])
        amounts = np.r_[0, rng.uniform(0.6, 1.8, labels.max()) * (rng.random(labels.max()) < 0.5)]
        stain = ndi.gaussian_filter(amounts[labels], 1) * (1 + density) / 2
        dyes = [(stain, microscope.DAB), (0.45 * density, microscope.HAEMATOXYLIN)]
        shapes = shapes_of(labels)
        present = shapes.areas > 0
        rgb = microscope.photograph(dyes, rng)
        fields.append(Field(rgb, shapes.centroids[present], amounts[1:][present] > 0))
    return fields


def simulated_fields():
    tissue = replace(TUMOUR, crowding=4, spacing=0.85, positive=0.5, stain=1.8)
    for seed in range(5):
        specimen = samples.ki67(seed, (480, 480), tissue=tissue)
        shapes, stained = shapes_of(specimen.nuclei), np.unique(specimen.nuclei[specimen.stained])
        yield Field(
            specimen.rgb, shapes.centroids, np.isin(np.arange(len(shapes.areas)) + 1, stained)
        )


def oil_red_o():
    rows = []
    for algorithm in ("default", "published"):
        errors = []
        for seed in range(LESSONS):
            lesson, exam = samples.oil_red_o(seed), samples.oil_red_o(100 + seed)
            settings = {"algorithm": algorithm, "location": "around"}
            recipe = cellwright.fit("stain", lesson.rgb, strokes=lesson.strokes, **settings)
            cells, centres = (
                cellwright.run(recipe, exam.rgb).objects,
                shapes_of(exam.nuclei).centroids,
            )
            true = np.bincount(exam.cells.ravel(), exam.stained.ravel())[1:]
            found = np.zeros(len(true))  # A cell that is missed counts as wholly wrong.
            ours, theirs = pairs(cells[["y", "x"]], centres, 13)
            found[theirs] = cells["stained_area_px2"].to_numpy()[ours]
            errors.extend(100 * np.abs(found[true > 0] / true[true > 0] - 1))
        within = 100 * np.mean(np.less(errors, 5))
        rows.append(
            {
                "": algorithm,
                "cells": len(errors),
                "median error %": np.median(errors),
                "within 5%": within,
            }
        )
    print_table("Simulated Oil Red O: stained area per cell", rows)


def main():
    if DATA:
        compare("Ki-67, BCData", ki67_fields(), 32)
        compare("Crowded real nuclei with simulated DAB", crowded_fields(), 24)
    compare(
        "Simulated crowded tissue, of the kind that trained the network",
        list(simulated_fields()),
        28,
    )
    oil_red_o()


if __name__ == "__main__":
    main()
