"""Seeded synthetic specimens with their ground truth."""

from collections.abc import Callable, Mapping
from functools import partial

from cellwright.samples.flim import Lifetimes, fret
from cellwright.samples.membrane import Cells, crumb, embryo, epithelium
from cellwright.samples.specimen import Sample, Specimen
from cellwright.samples.stain import ki67, oil_red_o

DEMOS: Mapping[str, Callable[[], Sample]] = {"stain": ki67, "membrane": embryo, "flim": fret}
"""The specimen with which each method is shown."""

WARM_UPS: Mapping[str, Callable[[], Sample]] = {
    "stain": partial(ki67, shape=(160, 160)),
    "membrane": crumb,
    "flim": partial(fret, shape=(48, 48), diameter=16),
}
"""A small one for each method, that calls on all its kernels."""

__all__ = [
    "DEMOS",
    "WARM_UPS",
    "Cells",
    "Lifetimes",
    "Sample",
    "Specimen",
    "embryo",
    "epithelium",
    "fret",
    "ki67",
    "oil_red_o",
]
