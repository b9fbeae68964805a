"""For each method, a small picture and a recipe, on which every acceptance test runs."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import tifffile
from scipy.spatial import KDTree

import cellwright
from cellwright import samples
from cellwright.io.images import read_scenes
from cellwright.samples.flim import BINS, PERIOD

SAMPLES = Path(__file__).parent.parent / "sample_data"
FIXTURES = Path(__file__).parent / "fixtures"


@dataclass(frozen=True, eq=False)
class Case:
    """`pixels` are bytes as (C, [Z,] Y, X). `told` is what no file can say of them."""

    method: str
    title: str
    recipe: Path
    pixels: np.ndarray
    steps: tuple
    names: tuple = ()
    told: dict = field(default_factory=dict)

    @property
    def space(self):
        return "ZYX"[-len(self.steps) :]

    @property
    def counts_photons(self):
        return self.method == "flim"

    def settings(self, axes=None):
        """Return what a user sets for a bare array with these axes."""
        axes = (axes or f"C{self.space}").replace("C", "H" if self.counts_photons else "C")
        return {**self.told, "axes": axes, "pixel_size": ",".join(map(str, self.steps)) + "um"}

    def words(self):
        """Return the same for the command line."""
        return [word for n, value in self.settings().items() for word in ("--set", f"{n}={value}")]

    def run(self, source, axes=None, **more):
        return cellwright.run(self.recipe, source, **self.settings(axes) | more)

    def save(self, path, pixels=None):
        """Write a calibrated OME-TIFF; with one more axis, a time series."""
        pixels = self.pixels if pixels is None else pixels
        sizes = {f"PhysicalSize{a}": step for a, step in zip(self.space, self.steps, strict=True)}
        metadata = {"axes": f"TC{self.space}"[-pixels.ndim :], **sizes}
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        options = {"photometric": "minisblack", "compression": "zlib", "metadata": metadata}
        tifffile.imwrite(path, pixels, ome=True, **options)
        return path

    @cached_property
    def expected(self):
        return self.run(self.pixels).objects

    def centres(self, objects):
        return objects[list(self.space.lower())].to_numpy(float)

    def share_found(self, objects, within=1.0):
        """Return the F1 of some objects against those of the plain picture."""
        distances, _ = KDTree(self.centres(self.expected)).query(self.centres(objects))
        return 2 * np.sum(distances <= within) / (len(objects) + len(self.expected))


@cache
def case_of(method):
    if method == "flim":
        decays = samples.fret(3, (72, 96), lifetimes=(1.8, 2.5), photons=200, diameter=24).decays()
        told = {"frequency": "80MHz", "bin_width": f"{PERIOD / BINS}ns"}
        recipe, pixels = SAMPLES / "fret.cellwright", decays.astype(np.uint8)
        return Case(method, "Regions by lifetime", recipe, pixels, (0.4, 0.4), told=told)
    title, recipe, image, crop = {
        "stain": ("Stain per cell", "ki67", "study/control_1.tif", np.s_[:, :200, :260]),
        "membrane": ("Cells from membranes", "embryo", "embryos/first.tif", np.s_[:]),
        "fish": ("Spots in nuclei", "genes", "genes/donor_2.ome.tif", np.s_[:]),
        "coloc": ("Cells by marker", "neurons", "neurons_2.ome.tif", np.s_[:, :200, :260]),
    }[method]
    (frame,) = read_scenes(SAMPLES / image)[0].frames
    recipe = SAMPLES / f"{recipe}.cellwright"
    return Case(method, title, recipe, frame.pixels[crop], frame.spacing, frame.channel_names)
