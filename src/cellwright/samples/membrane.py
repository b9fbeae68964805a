"""Specimens for `membrane`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.interfaces import seams
from cellwright.arrays import Array, IntArray
from cellwright.core.image import Image
from cellwright.core.units import PixelSize
from cellwright.methods.membrane.marks import OUTSIDE
from cellwright.samples.packing import Packing, pack
from cellwright.samples.specimen import Sample

EMBRYO = Packing(32, faintness=0.7, patchiness=0.35, z_blur=3, fading=1.2, photons=12)
EPITHELIUM = Packing(24, elongation=1.4, span=np.inf, faintness=0.7, patchiness=0.5, photons=10)


@dataclass(frozen=True, eq=False)
class Cells(Sample):
    """An image of walls, another of nuclei, a few strokes, and the true cells."""

    name: str
    walls: Array
    nuclei: Array
    pixel_size: PixelSize
    strokes: IntArray
    cells: IntArray

    def image(self) -> Image:
        """Return the calibrated image of the walls."""
        return Image(self.walls[None], self.name, self.pixel_size)

    def truths(self) -> dict[str, Array]:
        """Return the true cells."""
        return {"cells": self.cells}


def embryo(seed: int = 0, shape: tuple[int, ...] = (56, 192, 240), plan: Packing = EMBRYO) -> Cells:
    """Simulate a confocal stack of an embryo, some of whose walls are too faint to find."""
    rng = np.random.default_rng(seed)
    tissue = pack(shape, plan, rng)
    size = PixelSize(tuple(0.25 * step for step in tissue.spacing))
    strokes = paint_cells(tissue.cells, 4, plan.diameter, rng)
    return Cells("Embryo", tissue.walls, tissue.nuclei, size, strokes, tissue.cells)


def epithelium(
    seed: int = 0, shape: tuple[int, ...] = (400, 520), plan: Packing = EPITHELIUM
) -> Cells:
    """Simulate the junctions of a flat epithelium."""
    return replace(embryo(seed, shape, plan), name="Epithelium")


def crumb() -> Cells:
    """Return a tiny stack whose strokes call on every kind of correction."""
    cells = embryo(shape=(24, 64, 64), plan=Packing(20))
    strokes = np.zeros_like(cells.strokes)
    strokes[12, 32, 31:34], strokes[0, 0, 0] = (2, 3, 4), 5
    return replace(cells, strokes=strokes)


def paint_cells(cells: IntArray, count: int, diameter: float, rng: np.random.Generator) -> IntArray:
    """Stroke across some neighbouring cells of the middle plane, and on the outside."""
    strokes = np.zeros(cells.shape, np.uint16)
    middle = (len(cells) // 2,) * (cells.ndim - 2)
    plane, painted = cells[middle], strokes[middle]
    depth = np.asarray(ndi.distance_transform_edt(np.pad(~seams(plane), 1)))[1:-1, 1:-1]
    roomy = np.unique(plane[depth > diameter / 5])
    centres = {cell: np.argwhere(plane == cell).mean(axis=0) for cell in roomy[roomy > 0]}
    nearest = sorted(centres, key=lambda c: np.linalg.norm(centres[c] - np.divide(plane.shape, 2)))
    if 0 in roomy:
        centres[0] = np.argwhere((plane == 0) & (depth == depth[plane == 0].max()))[0]
    places = np.moveaxis(np.indices(plane.shape), 0, -1)
    for value, cell in enumerate([0, *nearest[:count]], OUTSIDE):
        if cell in centres:
            offsets = (places - centres[cell]) @ [1, 1j] * np.exp(1j * rng.uniform(0, np.pi))
            line = (np.abs(offsets.imag) < 1.5) & (np.abs(offsets.real) < diameter / 2)
            painted[line & (plane == cell) & (depth > diameter / 12)] = value
    return strokes
