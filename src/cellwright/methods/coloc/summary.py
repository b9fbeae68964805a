"""Counts and densities of each combination of markers, and what chance would give."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely
from shapely.geometry.base import BaseGeometry

from cellwright.core.annotations import Region
from cellwright.core.result import Summary
from cellwright.methods.coloc.classes import colour_of
from cellwright.methods.detector.sightings import SAME_CELL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HAS, SCORE = "has_", "score_"


@dataclass(frozen=True)
class Census:
    """What counting needs besides the cells.

    Attributes
    ----------
    classes : tuple of str
        Those that are listed even if no cell has them.
    pairs : tuple of (str, str)
        The ordered pairs of markers that one cell can have.
    everyone : str
        The marker of all cells, if there is one.
    cell : tuple of float
        A diameter, in pixels along each axis.
    pixel : float
        A pixel's area, or a voxel's volume, in `unit`.
    """

    classes: tuple[str, ...]
    pairs: tuple[tuple[str, str], ...]
    everyone: str
    cell: tuple[float, ...]
    pixel: float
    unit: str

    def over(
        self, objects: pd.DataFrame, shape: tuple[int, ...], regions: Sequence[Region]
    ) -> tuple[Summary, pd.DataFrame]:
        """Count over all the ground that counts, and in each region."""
        planes, (y, x) = math.prod(shape[:-2]), objects[["y", "x"]].to_numpy().T
        ground: BaseGeometry = shapely.box(-0.5, -0.5, shape[-1] - 0.5, shape[-2] - 0.5)
        ground -= shapely.union_all([each.outline for each in regions if each.excluded])
        areas: dict[str, BaseGeometry] = defaultdict(shapely.Polygon)
        for each in regions:
            if not each.excluded and not each.clicked:
                areas[each.name] |= each.outline & ground
        rows = []
        for name, area in areas.items():
            inside = objects.iloc[np.flatnonzero(shapely.intersects_xy(area, x, y))]
            rows.append({"region": name, **self.count(inside, planes * area.area)})
        whole = shapely.union_all(list(areas.values())) if areas else ground
        return self.count(objects, planes * whole.area), pd.DataFrame(rows)

    def count(self, objects: pd.DataFrame, pixels: float) -> Summary:
        """Add up the cells that were found in so many pixels."""
        size, found = pixels * self.pixel, objects["class"].value_counts()
        counts = {name: int(found.get(name, 0)) for name in (*self.classes, *sorted(found.index))}
        totals = {marker: int(objects[HAS + marker].sum()) for marker in markers_in(objects)}
        counts |= {f"all_{marker}": total for marker, total in totals.items() if self.pairs}
        numbers: Summary = {
            "count": len(objects),
            f"{'area' if len(self.cell) == 2 else 'volume'}_{self.unit}": size,
        }
        numbers |= {f"count_{name}": count for name, count in counts.items()}
        numbers |= {
            f"density_{name}_per_{self.unit}": _ratio(n, size) for name, n in counts.items()
        }
        for a, b in self.pairs:
            both = int((objects[HAS + a] & objects[HAS + b]).sum())
            numbers[f"percent_{a}_with_{b}"] = 100 * _ratio(both, totals[a])
            numbers[f"chance_{a}_with_{b}"] = 100 * self._chance(objects, a, b, pixels)
        return numbers

    def _chance(self, objects: pd.DataFrame, a: str, b: str, pixels: float) -> float:
        """Return the share of A that would be B if the two had nothing to do with each other."""
        if self.everyone and self.everyone not in {a, b}:
            cells = objects[HAS + self.everyone]
            return _ratio(int((cells & objects[HAS + b]).sum()), int(cells.sum()))
        reach = (
            math.pi
            * SAME_CELL**2
            * math.prod(self.cell)
            * (1 if len(self.cell) == 2 else 4 / 3 * 0.8)
        )
        return 1 - math.exp(-_ratio(objects[HAS + b].sum() * reach, pixels))


def markers_in(objects: pd.DataFrame) -> list[str]:
    """Return the markers of a table."""
    return [name.removeprefix(HAS) for name in objects.columns if name.startswith(HAS)]


def summarise(objects: pd.DataFrame) -> Summary:
    """Count the cells of each class that occurs, the commonest first."""
    found = objects["class"].value_counts()
    return {"count": len(objects), **{f"count_{name}": int(n) for name, n in found.items()}}


def pool(objects: pd.DataFrame) -> Summary:
    """Add, to the counts, the percent of each marker's cells that have each other marker."""
    has = {m: objects[HAS + m].fillna(False).to_numpy(bool) for m in markers_in(objects)}
    pairs = itertools.permutations(has, 2)
    shares = {
        f"percent_{a}_with_{b}": 100 * _ratio((has[a] & has[b]).sum(), has[a].sum())
        for a, b in pairs
    }
    return summarise(objects) | shares


def headline(numbers: Summary) -> str:
    """Say how many cells there are of the commonest classes."""
    counts = [
        f"{n:,} {name.removeprefix('count_')}" for name, n in numbers.items() if name != "count"
    ]
    listed = ", ".join([*counts[:7], *["..."] * bool(counts[7:])])
    return f"{numbers['count']:,} cell{'s' * (numbers['count'] != 1)}" + f": {listed}" * bool(
        counts
    )


def colours(objects: pd.DataFrame) -> dict[str, str]:
    """Return the colour of each class that occurs."""
    firsts = objects.drop_duplicates("class")
    rows = firsts[[HAS + marker for marker in markers_in(objects)]].fillna(False).to_numpy(bool)
    return dict(zip(firsts["class"], map(colour_of, rows), strict=True))


def plot(axes: "Axes", objects: pd.DataFrame) -> None:
    """Draw a bar for each class."""
    found, palette = objects["class"].value_counts()[:8], colours(objects)
    for place, (name, count) in enumerate(found.items()):
        axes.barh(-place, count, color=palette[str(name)], edgecolor="0.5", linewidth=0.5)
        text = f" {str(name)[:30]}: {count:,}"
        axes.text(count, -place, text, va="center", color="0.55", size="small", parse_math=False)
    most = found.max() if len(found) else 1
    axes.set(xlim=(0, 1.7 * most), ylim=(-max(len(found), 3) + 0.4, 0.6), yticks=[], xlabel="Cells")


def possible_classes(markers: Sequence[str], combines: Sequence[Sequence[bool]]) -> np.ndarray:
    """Return a row of markers for each combination that can occur; of many markers, up to pairs."""
    sizes, places = range(1, len(markers) + 1 if len(markers) <= 4 else 3), range(len(markers))
    sets = (each for size in sizes for each in itertools.combinations(places, size))
    rows = [
        np.isin(places, s)
        for s in sets
        if all(combines[a][b] for a, b in itertools.combinations(s, 2))
    ]
    return np.array(rows)


def _ratio(above: float, below: float) -> float:
    return above / below if below else math.nan
