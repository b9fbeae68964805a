"""Seeded synthetic specimens with their ground truth."""

from collections.abc import Callable, Mapping
from functools import partial

from cellwright.samples.coloc import Neurons, neurons
from cellwright.samples.fish import Genes, genes, section
from cellwright.samples.flim import Lifetimes, fret
from cellwright.samples.membrane import Cells, crumb, embryo, epithelium
from cellwright.samples.specimen import Sample, Specimen
from cellwright.samples.stain import ki67, oil_red_o

DEMOS: Mapping[str, Callable[[], Sample]] = {
    "stain": ki67,
    "membrane": embryo,
    "flim": fret,
    "fish": genes,
    "coloc": neurons,
}
"""The specimen with which each method is shown."""

WARM_UPS: Mapping[str, Callable[[], Sample]] = {
    "stain": partial(ki67, shape=(160, 160)),
    "membrane": crumb,
    "flim": partial(fret, shape=(48, 48), diameter=16),
    "coloc": partial(neurons, shape=(96, 96)),
    "fish": partial(genes, shape=(160, 160)),
}
"""A small one for each method, that calls on all its kernels."""

__all__ = [
    "DEMOS",
    "WARM_UPS",
    "Cells",
    "Genes",
    "Lifetimes",
    "Neurons",
    "Sample",
    "Specimen",
    "embryo",
    "epithelium",
    "fret",
    "genes",
    "ki67",
    "neurons",
    "oil_red_o",
    "section",
]
