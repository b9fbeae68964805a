"""Packed cells with labelled walls, as a fluorescence microscope sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import resize
from cellwright.algorithms.interfaces import interfaces
from cellwright.arrays import Array, FloatArray, IntArray


@dataclass(frozen=True)
class Packing:
    """A tissue and its imaging. Lengths are in XY pixels, and brightness is in walls.

    Attributes
    ----------
    z_step : float
        The distance between planes.
    variety : float
        How much the cells' size varies from place to place, as a spread of its logarithm.
    waviness, lobes : float
        How far walls stray from a plane, in diameters: over a cell's width, and over a quarter.
    giants : float
        The share of cells that take the room of their neighbours too.
    evenness : int
        Rounds of relaxation; without any, cells are as uneven as random points make them.
    files : bool
        Cells lie in rows like bricks, as in a plant.
    span : float
        The tissue is an ellipsoid in empty space, this many times as wide as the image.
    faintness, patchiness : float
        The spread of the logarithm of brightness among walls, and within them.
    cytoplasm, vesicles, envelope, glare : float
        The brightness of what is not a wall. The envelope is the nucleus's; glare is in clouds.
    sideways : float
        The brightness of walls that lie in the image's plane, beside that of upright ones.
    stripes : float
        The depth of a light sheet's shadows.
    photons : float
        At a typical wall.
    """

    diameter: float = 36.0
    z_step: float = 2.0
    variety: float = 0.12
    elongation: float = 1.2
    waviness: float = 0.04
    lobes: float = 0.0
    giants: float = 0.0
    evenness: int = 3
    files: bool = False
    span: float = 1.0
    faintness: float = 0.35
    patchiness: float = 0.25
    cytoplasm: float = 0.15
    vesicles: float = 0.6
    envelope: float = 0.0
    glare: float = 0.0
    haze: float = 0.3
    blur: float = 1.1
    z_blur: float = 2.4
    sideways: float = 1.0
    stripes: float = 0.0
    background: float = 0.02
    fading: float = 0.7
    photons: float = 25.0

    @classmethod
    def random(cls, diameter: float, rng: np.random.Generator) -> Self:
        """Draw from the range of what laboratories image, from easy to nearly hopeless."""
        uniform, blur = rng.uniform, max(diameter * rng.uniform(0.015, 0.06), 0.5)
        return cls(
            diameter,
            z_step=float(np.clip(diameter * uniform(0.02, 0.14), 1, None)),
            variety=uniform(0, 0.35),
            elongation=1 + 2 * rng.random() ** 2,
            waviness=uniform(0.005, 0.09),
            lobes=uniform(0, 0.06) * (rng.random() < 0.3),
            giants=uniform(0, 0.06) * (rng.random() < 0.5),
            evenness=int(rng.integers(1, 5)),
            files=rng.random() < 0.3,
            span=uniform(0.6, 1.7) if rng.random() < 0.5 else np.inf,
            faintness=uniform(0.15, 0.7),
            patchiness=uniform(0.05, 0.6),
            cytoplasm=0.7 * rng.random() ** 2,
            vesicles=3 * rng.random() ** 2,
            envelope=uniform(0, 0.35) * (rng.random() < 0.15),
            glare=uniform(0, 2) * (rng.random() < 0.25),
            haze=3 * rng.random() ** 2,
            blur=blur,
            z_blur=min(blur * uniform(1, 4), 0.13 * diameter),
            sideways=uniform(0.35, 1.1),
            stripes=uniform(0, 0.15) * (rng.random() < 0.3),
            background=np.exp(uniform(-5, 0.5)),
            fading=uniform(-1.8, 1.8),
            photons=np.exp(uniform(np.log(4), np.log(200))) * (30 / diameter) ** 2,
        )


@dataclass(frozen=True, eq=False)
class Packed:
    """A simulated image of walls, one of nuclei, and the true cells."""

    walls: Array
    nuclei: Array
    cells: IntArray
    spacing: tuple[float, ...]


def pack(shape: Sequence[int], plan: Packing, rng: np.random.Generator) -> Packed:
    """Simulate a plane or a stack."""
    spacing = np.array([plan.z_step, 1.0, 1.0][-len(shape) :])

    def noise(grain: float) -> FloatArray:
        coarse = np.maximum(np.ceil(shape * spacing / grain), 2).astype(int)
        field = resize(gaussian(rng.standard_normal(coarse, np.float32), 0.6), shape)
        scaled: FloatArray = (field - field.mean()) / field.std()
        return scaled

    places = np.moveaxis(np.indices(shape, np.float32), 0, -1) * spacing.astype(np.float32)
    for amount, grain in ((plan.waviness, plan.diameter), (plan.lobes, plan.diameter / 4)):
        places += amount * plan.diameter * np.stack([noise(grain) for _ in shape], -1)
    cells, from_centre = _grow_cells(places, shape * spacing, plan, rng)
    sigma = np.array([plan.z_blur, plan.blur, plan.blur][-len(shape) :]) / spacing
    walls = _wall_density(cells, spacing, plan, rng) * np.exp(plan.patchiness * noise(8))
    inside, radius = cells > 0, 0.24 * plan.diameter
    nuclei = np.clip(radius - from_centre + 0.5, 0, 1) * inside
    each = np.exp(0.3 * rng.standard_normal(cells.max() + 1))[cells]
    sheet = (2 * np.pi) ** 0.5 * plan.blur  # What a thin wall needs for its peak to be 1.
    dye = sheet * (walls + plan.envelope * inside * (1 - np.abs(radius - from_centre)).clip(0))
    dye += plan.cytoplasm * each * inside * (1 - 0.7 * nuclei) * np.exp(0.3 * noise(4))
    dye += 3 * plan.vesicles * inside * (noise(2.5) - 2.4).clip(0)
    dye += plan.glare * inside * (noise(plan.diameter / 2) - 1.3).clip(0)
    depth = np.linspace(0, 1, shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    light = plan.photons * np.exp(plan.fading * (0.5 - depth) + 0.1 * noise(4 * plan.diameter))
    shadows = gaussian(rng.standard_normal((*shape[:-1], 1), np.float32), 2 * sigma[-1] / spacing)
    light *= np.exp(plan.stripes * shadows / shadows.std())

    def record(density: FloatArray) -> Array:
        seen = gaussian(density, sigma) + plan.haze * gaussian(density, 5 * sigma)
        counts = rng.poisson(light * (seen + plan.background)) + rng.normal(0, 0.7, shape)
        return (8 * counts + 100).clip(0, 65535).astype(np.uint16)

    return Packed(record(dye), record(nuclei * each), cells, tuple(spacing.tolist()))


def _grow_cells(
    places: FloatArray, extent: FloatArray, plan: Packing, rng: np.random.Generator
) -> tuple[IntArray, FloatArray]:
    """Return the cells, and each voxel's distance from the centre of its own."""
    ndim = len(extent)
    stretch = np.linalg.qr(rng.standard_normal((ndim, ndim)) + 6 * plan.files * np.eye(ndim))[0]
    stretch *= plan.elongation ** rng.permutation(np.linspace(-0.5, 0.5, ndim))
    room, volume = extent + 2 * plan.diameter, np.pi / (2 * ndim) * plan.diameter**ndim
    count = max(int(room.prod() / volume), 2)
    dust = rng.random((40 * count, ndim)) * room - plan.diameter
    wave = np.sin(dust @ rng.normal(0, 0.7 / plan.diameter, ndim) + rng.uniform(0, 7))
    weights = np.exp(ndim * 1.4 * plan.variety * wave)
    centres = rng.choice(dust, count, replace=False, p=weights / weights.sum())
    for _ in range(plan.evenness):  # Lloyd's relaxation.
        owner = KDTree(centres @ stretch).query(dust @ stretch)[1]
        mass = np.bincount(owner, weights, count).clip(1e-9)
        centres = np.column_stack([np.bincount(owner, weights * x, count) / mass for x in dust.T])
    for giant in centres[rng.random(count) < plan.giants]:
        gaps = np.linalg.norm(centres - giant, axis=1) / plan.diameter
        centres = np.vstack([centres[gaps > rng.uniform(0.9, 1.4)], giant])
    if plan.files:
        pitch, turned = volume ** (1 / ndim), centres @ stretch
        across = np.arange(ndim) != rng.integers(ndim)
        turned += 0.93 * across * (np.round(turned / pitch) * pitch - turned)
        centres = turned @ np.linalg.inv(stretch)
    distance, owner = KDTree(centres @ stretch).query(places @ stretch)
    if plan.span < np.inf:
        semiaxes = np.maximum(plan.span * extent / 2 - 0.55 * plan.diameter, 0.3 * extent)
        within = np.linalg.norm((centres - extent / 2) / semiaxes, axis=1) < 1
        owner = np.where(within[owner] & (distance < 0.72 * plan.diameter), owner, -1)
    present = np.bincount(owner.ravel() + 1)[1:] > 0
    return np.pad(present.cumsum(), (1, 0)).astype(np.int32)[owner + 1], np.asarray(distance)


def _wall_density(
    cells: IntArray, spacing: FloatArray, plan: Packing, rng: np.random.Generator
) -> FloatArray:
    """Spread each wall's dye over the voxels on both its sides."""
    faces, steps = interfaces(cells), np.array([1.0, *spacing][-3:])
    areas = np.column_stack([faces.total(faces.axis == axis) for axis in range(3)]) / steps
    tilt = np.linalg.norm(areas, axis=1) / areas.sum(axis=1)
    strength = tilt * np.exp(plan.faintness * rng.standard_normal(len(areas)))
    strength[faces.pairs[:, 0] == 0] *= 0.7  # One membrane, not two.
    dye = strength[faces.pair] / 2 * ([plan.sideways, 1, 1] / steps)[faces.axis]
    density = sum(np.bincount(side, dye, cells.size) for side in (faces.inner, faces.outer))
    return np.reshape(density, cells.shape).astype(np.float32)
