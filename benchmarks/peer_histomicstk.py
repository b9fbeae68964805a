"""HistomicsTK from an image to classified nuclei. Runs in its own environment; prints JSON."""

import json
import statistics
import sys
import time

import numpy as np
from histomicstk.preprocessing import color_deconvolution
from histomicstk.segmentation.nuclear import detect_nuclei_kofahi
from scipy import ndimage as ndi


def classify(rgb, diameter):
    colours = color_deconvolution.stain_color_map
    matrix = np.array([colours["hematoxylin"], colours["dab"], colours["null"]]).T
    white = np.percentile(rgb[::8, ::8], 95, axis=(0, 1))
    stains = color_deconvolution.color_deconvolution(rgb, matrix, white).Stains
    darkest = stains[..., :2].min(axis=2).astype(float)
    nuclei = detect_nuclei_kofahi(
        darkest,
        darkest < 0.75 * white.mean(),
        min_radius=0.35 * diameter,
        max_radius=0.65 * diameter,
        min_nucleus_area=0.2 * diameter**2,
        local_max_search_radius=0.3 * diameter,
    )
    return ndi.mean(stains[..., 1], nuclei, np.unique(nuclei)[1:]) < 0.55 * white.mean()


def main():
    rgb, diameter, answers = np.load(sys.argv[1]), float(sys.argv[2]), {}
    for name, step in (("full size", 1), ("half size", 2)):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            positive = classify(rgb[::step, ::step], diameter / step)
            times.append(time.perf_counter() - start)
        answers[name] = statistics.median(times), len(positive)
    print(json.dumps(answers))


if __name__ == "__main__":
    main()
