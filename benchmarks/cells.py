"""Images of walls with their true cells, and how a segmentation of them is scored."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage as ndi

from cellwright.algorithms.overlap import compare
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example
from cellwright.methods import method_named
from cellwright.samples.packing import Packing, pack
from cellwright.study import pipeline

METHOD = method_named("membrane")
UNSURE = -1


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    image: Image
    truth: np.ndarray
    diameter: float
    z_step: float = 1.0

    @property
    def spacing(self):
        return np.array([self.z_step, 1.0, 1.0][-self.truth.ndim :])

    @property
    def sliver(self):
        """The voxels of a box a quarter of a cell wide. Nothing smaller is scored."""
        return np.prod(self.diameter / 4 / self.spacing)

    def settings(self, **changes):
        given = {"diameter": f"{self.diameter}px", "z_ratio": self.z_step}
        return METHOD.settings_type().changed(given | changes)

    def analyse(self, marks=None, context=None, *, recipe=None, **changes):
        """Teach on the marks unless a recipe is given; return the recipe and the result."""
        example, context = Example(self.image, marks or Annotations()), context or Context()
        recipe = recipe or pipeline.teach(METHOD, [example], self.settings(**changes), context)
        return recipe, pipeline.analyse(recipe, example, context)

    def matches(self, labels):
        """Return the true cells' F-measures, and which true and found cells count and match."""
        sure = self.truth != UNSURE
        found = labels[sure]
        agreement = compare(found, self.truth[sure])
        ours, theirs = agreement.best_for_found()[1], agreement.best_for_true()[1]
        counted = (ours > 2 / 3) | (np.bincount(found)[agreement.found_labels] >= self.sliver)
        true = dict(zip(agreement.true_labels, theirs > 2 / 3, strict=True))
        return (
            theirs,
            true,
            dict(zip(agreement.found_labels[counted], ours[counted] > 2 / 3, strict=True)),
        )

    def score(self, labels):
        """Return the mean F-measure of the true cells, and the F1 of objects."""
        measures, true, found = self.matches(labels)
        return measures.mean(), 2 * sum(true.values()) / (len(true) + len(found))


def _without_doubts(case, *, seams):
    truth = case.truth.astype(np.int32)
    unsure = (np.bincount(truth.ravel()) < case.sliver)[truth]
    if seams:  # Public labels leave the walls themselves unlabelled.
        reach = np.ceil(case.diameter / 16 / case.spacing).astype(int)
        unsure |= ndi.maximum_filter(truth > 0, 2 * reach + 1) & (truth == 0)
    return replace(case, truth=np.where(unsure, UNSURE, truth))


def real_cases():
    """Return the public images by name; none without CELLWRIGHT_DATA."""
    folder = Path(os.environ.get("CELLWRIGHT_DATA", "")) / "membrane"
    listed = {
        "root": ("unet3d_root_patch/root", "labels", 50, 1),
        "worm": ("celegans_3dmms/t054", "algolabels", 50, 0.43 / 0.18),
        **{f"fly {n}": (f"mcstracker_epithelia/embryo{n}", "labels", 24, 1) for n in range(3)},
    }
    cases = {}
    for name, (stem, kind, *scale) in listed.items() if folder.is_dir() else ():
        pixels, truth = (tifffile.imread(folder / f"{stem}_{x}.tif") for x in ("image", kind))
        cases[name] = _without_doubts(Case(name, Image(pixels[None]), truth, *scale), seams=True)
    return cases


def simulated(name, shape, plan: Packing, seed):
    tissue = pack(shape, plan, np.random.default_rng([seed, 2027]))
    case = Case(name, Image(tissue.walls[None]), tissue.cells, plan.diameter, plan.z_step)
    return _without_doubts(case, seams=False)
