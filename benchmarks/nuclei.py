"""Fluorescent nuclei with their truth, and the peers that the default is held against."""

from dataclasses import dataclass

import numpy as np
import tifffile
from material import DATA
from scipy import ndimage as ndi
from scipy.optimize import linear_sum_assignment
from skimage import feature, filters, morphology, segmentation

from cellwright import samples
from cellwright.algorithms.overlap import compare
from cellwright.core.image import Image
from cellwright.io.images import read_scenes
from cellwright.methods.fish.survey import typical_diameter
from cellwright.samples.counterstain import Culture

CELLPROFILER = {
    "method": ("Minimum Cross-Entropy", "Otsu"),
    "log": (False, True),
    "correction": (1.0, 0.7, 1.3, 1.7),
    "scope": ("Global", "Adaptive"),
    "clumps": ("Shape", "Intensity"),
    "lines": ("Shape", "Intensity"),
    "apart": (0, 0.35, 0.55),
    "smoothing": (0.04, 0.12),
}
WATERSHED = {
    "level": (1.0, 0.9, 1.1, 1.2, 1.3),
    "blur": (0.06, 0.04, 0.09, 0.13),
    "flatten": (0, 0.5, 1, 2),
    "apart": (0.3, 0.2, 0.45),
    "least": (0.3, 0.2, 0.45),
}


@dataclass(frozen=True, eq=False)
class Case:
    image: Image
    truth: np.ndarray

    @property
    def diameter(self):
        return typical_diameter(self.truth)


def real_sets():
    """Return the sets by name. Of the Data Science Bowl, every fourth image did not train."""

    def cases(folder):
        paths = sorted(DATA.glob(f"nuclei/{folder}/*_image.tif"))
        truths = (tifffile.imread(str(path).replace("_image", "_labels")) for path in paths)
        return [Case(read_scenes(p)[0].frames[0], t) for p, t in zip(paths, truths, strict=True)]

    if not DATA:
        return {}
    folders = {"U2OS": "coelho2009", "HepG2": "koyuncu_liver", "ovule, 3D": "gonuclear_3d"}
    return {"DSB2018, held out": cases("dsb2018")[3::4]} | {n: cases(f) for n, f in folders.items()}


def simulated_sets():
    def cases(shape, diameter, seeds):
        plans = (Culture.random(diameter, np.random.default_rng(seed)) for seed in seeds)
        made = (samples.genes(n, shape, plan, probes={}) for n, plan in enumerate(plans))
        return [Case(each.image(), each.nuclei) for each in made]

    return {
        "simulated": cases((300, 300), 30, range(100, 112)),
        "simulated, 3D": cases((24, 128, 128), 26, range(100, 104)),
    }


def firsts(choices):
    return {name: values[0] for name, values in choices.items()}


def f1_scores(found, cases):
    """Return the F1 at an IoU of 0.5 and of 0.75, with the nuclei of all cases pooled."""
    pairs = [compare(labels, case.truth) for labels, case in zip(found, cases, strict=True)]
    dice = np.concatenate([pair.f_measures for pair in pairs])
    total = sum(len(pair.found_labels) + len(pair.true_labels) for pair in pairs)
    return [2 * np.count_nonzero(dice > 2 * iou / (1 + iou)) / total for iou in (0.5, 0.75)]


def watershed_3d(case, *, level, blur, flatten, apart, least):
    """Smooth, take off the background, threshold, and split by the depth."""
    steps, diameter = np.array(case.image.steps(1)), case.diameter
    light = ndi.gaussian_filter(case.image.pixels[0].astype(np.float32), blur * diameter / steps)
    if flatten:
        light -= 0.7 * ndi.uniform_filter(light, 3 * flatten * diameter / steps)
    mask = ndi.binary_fill_holes(light > level * filters.threshold_otsu(light))
    depth = ndi.gaussian_filter(ndi.distance_transform_edt(mask, steps), diameter / 15 / steps)
    highest = depth == ndi.maximum_filter(depth, 2 * apart * diameter / steps + 1)
    labels = segmentation.watershed(-depth, ndi.label(highest & mask)[0], mask=mask)
    return morphology.remove_small_objects(labels, max_size=(least * diameter) ** 3 / steps.prod())


def blob_log(image, sigmas, threshold):
    options = {"num_sigma": 1, "threshold": None, "threshold_rel": threshold}
    return feature.blob_log(image.astype(np.float32), sigmas, sigmas, **options)[:, : image.ndim]


def matched(found, true, radius=3):
    """Return the rows of both that pair up one to one within `radius`."""
    gaps = np.linalg.norm(found[:, None] - true, axis=2)
    rows, columns = linear_sum_assignment(np.minimum(gaps, radius + 1e-6))
    near = gaps[rows, columns] <= radius
    return rows[near], columns[near]


def spot_f1(found, true):
    return 2 * len(matched(found[:5000], true)[0]) / (len(found) + len(true))
