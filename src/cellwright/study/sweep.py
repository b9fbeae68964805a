"""One setting over a range, for any method: how the result changes, and where it does not."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cellwright.algorithms.information import shared_information
from cellwright.arrays import IntArray
from cellwright.core.context import Context, ignore
from cellwright.core.image import Reading
from cellwright.core.method import Example
from cellwright.core.recipe import Recipe
from cellwright.core.result import Result
from cellwright.core.settings import Settings
from cellwright.core.units import Length
from cellwright.errors import CellwrightError, UsageError
from cellwright.study import pipeline

MOST_VALUES = 200
_LARGE = 0.01  # A class counts towards a plateau if it holds this share of the pixels.
_LEVEL = 0.01  # Counts within this share of a plateau's first belong to it.


@dataclass(frozen=True)
class Sweep:
    """A setting, and its values in order. Those of a length are in `unit`."""

    name: str
    values: tuple[float, ...]
    unit: str = ""
    logarithmic: bool = False

    @classmethod
    def parse(cls, text: str, settings: Settings) -> "Sweep":
        """Read ``NAME=FROM:TO:COUNT``, perhaps followed by ``:log`` or ``:linear``."""
        name, _, rest = (part.strip() for part in text.partition("="))
        parts = [part.strip() for part in rest.split(":")]
        if len(parts) not in {3, 4} or parts[3:] not in ([], ["log"], ["linear"]):
            raise UsageError(
                f'A sweep is NAME=FROM:TO:COUNT, such as gamma=0.1:10:25, not "{text}".'
            )
        ends = [getattr(settings.changed({name: end}), name) for end in parts[:2]]
        if name not in sweepable(type(settings)) or None in ends:
            raise UsageError(
                f"Sweep between two values of one of: {', '.join(sweepable(type(settings)))}."
            )
        if not parts[2].isdecimal() or not 2 <= int(parts[2]) <= MOST_VALUES:
            raise UsageError(f'A sweep takes from 2 to {MOST_VALUES} values, not "{parts[2]}".')
        units = {end.unit for end in ends if isinstance(end, Length)}
        start, stop = (end.value if isinstance(end, Length) else end for end in ends)
        span = settings.role(name).span
        logarithmic = parts[3] == "log" if parts[3:] else bool(span and span.logarithmic)
        if len(units) > 1 or start == stop or (logarithmic and parts[3:] and min(start, stop) <= 0):
            raise UsageError(
                "The ends of a sweep must differ, share a unit, and for log be above 0."
            )
        logarithmic &= min(start, stop) > 0
        values = (np.geomspace if logarithmic else np.linspace)(start, stop, int(parts[2]))
        rounded = (round(x) if isinstance(start, int) else float(f"{x:.6g}") for x in values)
        return cls(name, tuple(dict.fromkeys(rounded)), "".join(units), logarithmic)

    def changes(self, index: int, settings: Settings) -> dict[str, str]:
        """Return the settings of one step, with those that make the swept one matter."""
        return {**settings.role(self.name).needs, self.name: f"{self.values[index]:g}{self.unit}"}


@dataclass(frozen=True, eq=False)
class Step:
    """One value's row of the table, and its recipe and result unless it failed."""

    index: int
    row: dict[str, Any]
    recipe: Recipe | None = None
    result: Result | None = None


def sweepable(model: type[Settings]) -> list[str]:
    """Name the settings that are numbers or lengths, but not those that choose another image."""
    numeric = (n for n in model.model_fields if model.value_type(n) in {float, int, Length})
    return [name for name in numeric if name not in vars(Reading())]


def run_sweep(recipe: Recipe, example: Example, sweep: Sweep, context: Context) -> Iterator[Step]:
    """Yield each step as it is done. Only the last labels are held, and the cache saves the rest.

    A row's `nmi` and `vi` are the means among the method's replicas or, where it has none, those
    with the next step. They are filled in when that is done.
    """
    quiet = replace(context, thorough=False, patient=True, on_progress=ignore, on_layer=ignore)
    last: tuple[dict[str, Any], IntArray] | None = None
    for index, value in enumerate(sweep.values):
        context.report(f"{sweep.name} = {value:g}{sweep.unit}", index / len(sweep.values))
        row: dict[str, Any] = {sweep.name: value, **dict.fromkeys(("count", "nmi", "vi"), np.nan)}
        try:
            settings = recipe.settings.changed(sweep.changes(index, recipe.settings))
            adjusted = pipeline.adjust(recipe, settings, quiet)
            result = pipeline.analyse(adjusted, example, quiet)
            replicas = recipe.method.replicas(result, settings, quiet)
        except CellwrightError as error:
            last = None
            yield Step(index, row | {"reason": str(error)})
            continue
        labels = recipe.method.labels_of(result)
        row |= result.summary
        if replicas:
            pairs = [shared_information(*pair) for pair in itertools.combinations(replicas, 2)]
            row["nmi"], row["vi"] = np.mean(pairs, axis=0).tolist()
            row["count"] = float(np.mean([each.max() for each in replicas]))
        elif last:
            last[0]["nmi"], last[0]["vi"] = shared_information(last[1], labels)
        if recipe.method.finds_classes:
            sizes = np.bincount(labels.ravel())[1:]
            row["large_count"] = np.count_nonzero(sizes >= _LARGE * sizes.sum())
        last = row, labels
        yield Step(index, row, adjusted, result)


def tabulate(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return the rows, with their plateaus numbered from 1 and one value suggested.

    A plateau is three or more values in a row with the same count. The suggestion is the middle
    of the longest that has more than one object.
    """
    table = pd.DataFrame(rows)
    counts = table.get("large_count", table["count"]).to_numpy(float)
    starts = [0]
    for index, count in enumerate(counts[1:], 1):
        if not abs(count - counts[starts[-1]]) <= _LEVEL * count:
            starts.append(index)
    runs = [range(*ends) for ends in itertools.pairwise([*starts, len(counts)])]
    runs = [run for run in runs if len(run) >= 3]
    plateau = pd.Series(pd.NA, table.index, "Int64")
    for number, run in enumerate(runs, 1):
        plateau.iloc[run.start : run.stop] = number
    best = max((run for run in runs if counts[run[0]] > 1), key=len, default=[-1])
    return table.assign(plateau=plateau, suggested=table.index == best[len(best) // 2])


def draw_sweep(counts: Any, table: pd.DataFrame, sweep: Sweep) -> None:
    """Plot the count and the agreement, with the plateaus shaded.

    The agreement is scaled into the plot: NMI to its full height, and VI by its largest value.
    """
    x, top = table[sweep.name], 1.1 * max(table["count"].fillna(0).max(), 1)
    counts.set_xscale("log" if sweep.logarithmic else "linear")
    counts.tick_params(axis="x", which="minor", labelbottom=False)
    for _, plateau in table.groupby("plateau"):
        counts.axvspan(*plateau[sweep.name].iloc[[0, -1]], color="0.6", alpha=0.25, linewidth=0)
    most = table["vi"].fillna(0).max()
    for label, values, colour in (
        ("count", table["count"], "#5c9dff"),
        *([("over 1%", table["large_count"], "#c77dff")] if "large_count" in table else []),
        ("NMI (top: 1)", table["nmi"] * top / 1.1, "#2ec4b6"),
        (f"VI (top: {most:.2g} bits)", table["vi"] * top / 1.1 / (most or 1), "#ff9f1c"),
    ):
        counts.plot(x, values, ".-", color=colour, label=label, linewidth=1.2, markersize=4)
    counts.plot(
        x[table["suggested"]],
        table["count"][table["suggested"]],
        "*",
        color="#e85454",
        markersize=9,
    )
    title = f"{sweep.name} ({sweep.unit})" if sweep.unit else sweep.name
    counts.set(
        xlim=(sweep.values[0], sweep.values[-1]), ylim=(0, top), xlabel=title, ylabel="Count"
    )
