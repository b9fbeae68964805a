"""What speaks for a wall between two regions, in the default algorithm."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cellwright.algorithms.agglomeration import Graph
from cellwright.algorithms.interfaces import interfaces
from cellwright.algorithms.labels import totals
from cellwright.algorithms.threads import spread
from cellwright.arrays import FloatArray, IntArray
from cellwright.methods.membrane.grid import Grid, Scale
from cellwright.methods.weights import shipped

SIZE, RIM, EMPTY, NUCLEI, BRIGHTNESS = range(5)
"""The columns of a graph's regions, in either algorithm."""
AREA, STRENGTH, GAPS, FIRM, GLOW, FLAT, BETWEEN = range(7)
"""The columns of its walls. Either algorithm has the first two."""

FEATURES = (
    "constant",
    "strength",
    "share that is a gap",
    "share that is firm",
    "strength beside the smaller side's other walls",
    "brightness over the darker side",
    "brightness over the brighter side",
    "share that lies flat",
    "size of the smaller side",
    "size of the larger side",
    "share of the smaller side's surface",
    "share of the larger side's surface",
    "share of the smaller side that the image's edge cuts",
    "emptiness of the emptier side",
    "emptiness of the fuller side",
    "in a stack",
)
_NUCLEI_WEIGHT = 8.0  # Log odds between a wall that parts two nuclei and one that parts none.


def describe_regions(
    regions: IntArray,
    grid: Grid,
    nuclei: IntArray | None = None,
    count: int | None = None,
    threads: int = 1,
) -> FloatArray:
    """Add up what either algorithm needs to know of each region, from 0 to `count`."""
    count = count or int(regions.max())
    sides = [regions.take([0, -1], axis).ravel() for axis in range(regions.ndim)]
    found = np.empty(0, int) if nuclei is None else regions.take(nuclei)
    tallies = [np.bincount(x, minlength=count + 1) for x in (np.concatenate(sides), found)]
    images = (np.ones_like(grid.image), grid.outside, grid.image)
    size, empty, brightness = spread(partial(totals, regions, count=count), images, threads)
    return np.column_stack([size, tallies[0], empty, tallies[1], brightness])


def describe(
    regions: IntArray,
    grid: Grid,
    *,
    count: int | None = None,
    nuclei: IntArray | None = None,
    territories: IntArray | None = None,
    threads: int = 1,
) -> Graph:
    """Build the graph of regions on the grid. `nuclei` are flat indices."""
    faces = interfaces(regions, threads=threads)
    area, strength = faces.total(), faces.higher(grid.wall)
    between = 0 * area
    if territories is not None:
        between = faces.total(territories.take(faces.inner) != territories.take(faces.outer))
        between -= area / 2
    per_face = (
        strength,
        strength < 0.25,
        strength > 0.75,
        faces.higher(grid.image),
        faces.axis == 0,
    )
    walls = np.column_stack([area, *map(faces.total, per_face), between])
    return Graph(describe_regions(regions, grid, nuclei, count, threads), faces.pairs, walls)


def mean_strength(graph: Graph) -> FloatArray:
    """Return the plainest score of each wall."""
    return graph.walls[:, STRENGTH] / graph.walls[:, AREA]


def features(graph: Graph, scale: Scale) -> FloatArray:
    """Return `FEATURES` for each wall. None depends on brightness or magnification."""
    regions, area = graph.regions, graph.walls[:, AREA]
    wall, (a, b) = graph.walls.T / area, graph.pairs.T
    small, large = np.where(regions[a, SIZE] <= regions[b, SIZE], [a, b], [b, a])
    around, strong = (
        np.bincount(graph.pairs.ravel(), graph.walls[:, column].repeat(2), len(regions))
        for column in (AREA, STRENGTH)
    )
    surface = around + regions[:, RIM]
    others = (strong[small] - graph.walls[:, STRENGTH] + 0.8) / (around[small] - area + 1)
    sides = np.array([small, large])
    size = regions[sides, SIZE].clip(1)
    empty, brightness = (regions[sides, column] / size for column in (EMPTY, BRIGHTNESS))
    contrast = (wall[GLOW] - brightness) / (wall[GLOW] + brightness + 0.05)
    columns = (
        np.ones(len(area)),
        *wall[[STRENGTH, GAPS, FIRM]],
        np.log((wall[STRENGTH] + 0.03) / (others + 0.03)),
        contrast.max(axis=0),
        contrast.min(axis=0),
        wall[FLAT],
        *np.log((size / scale.cell_size + [[0.02], [0.1]]).clip(None, [[1], [3]])),
        *(area / surface[sides]),
        regions[small, RIM] / surface[small],
        (2 * empty.max(axis=0) - 1).clip(0),
        (2 * empty.min(axis=0) - 1).clip(0),
        np.full(len(area), len(scale.spacing) - 2.0),
    )
    return np.array(columns).T


def prior() -> tuple[FloatArray, FloatArray]:
    """Return the weights that simulated tissues have on average, and how they vary."""
    stored = shipped("membrane", "pairs")
    return stored["mean"].astype(float), stored["covariance"].astype(float)


@dataclass(frozen=True)
class LogOdds:
    """Scores walls by a weighted sum of their features."""

    weights: tuple[float, ...]
    scale: Scale

    def __call__(self, graph: Graph) -> FloatArray:
        """Return the log odds that each wall is real."""
        nuclei = _NUCLEI_WEIGHT * graph.walls[:, BETWEEN] / graph.walls[:, AREA]
        return np.asarray(features(graph, self.scale) @ self.weights + nuclei)


def untaught(scale: Scale) -> LogOdds:
    """Return the judge of the first guess."""
    return LogOdds(tuple(prior()[0].tolist()), scale)
