"""Whether groups differ, in each measure, with the specimen as the unit."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from cellwright.algorithms.group_tests import difference, holm, ks_statistic
from cellwright.arrays import FloatArray
from cellwright.core.context import Context
from cellwright.core.method import AnyMethod
from cellwright.core.recipe import Recipe
from cellwright.core.result import counted
from cellwright.io.folder import OutputFolder
from cellwright.io.records import Record, joined

LEVEL = 0.05
_NO_MEASURE = re.compile(
    r"[zyxt]|scene|label|true_label|box_.*|clicked|added|selected|locked|overruled|has_.*|"
    r"score_.*|(class_lifetime|lifetime_low|lifetime_high)_ns|fit_chi2|quality|on_border"
)
_UNIT = re.compile(r"_(?:(um|mm)|(px|megapixels))\d?$")
_FINDING = (
    "{name} is {way} in {group_b} than in {group_a}: {mean_b:.3g} against {mean_a:.3g}; "
    "difference {effect:.3g} (95% interval {effect_low:.3g} to {effect_high:.3g}), "
    "adjusted p = {p_adjusted:.2g}, {specimens_b} and {specimens_a} specimens."
)
_COLUMNS = [
    *("measure", "table", "subset", "group_a", "group_b", "specimens_a", "specimens_b"),
    *("mean_a", "mean_b", "effect", "effect_low", "effect_high", "p_value", "p_adjusted"),
    *("test", "ks_statistic", "objects_a", "objects_b", "note"),
]


class Measure(NamedTuple):
    """A column of a table, for the rows of one class or channel if `subset` names one."""

    measure: str
    table: str
    subset: str = ""

    def __str__(self) -> str:
        within = " ".join(
            filter(None, (self.subset, self.table * (self.table not in {"objects", "images"})))
        )
        return self.measure + f" ({within})" * bool(within)


class Unit(NamedTuple):
    """What gives one value: a specimen, in one group and one batch."""

    group: str
    specimen: str
    batch: str


@dataclass(frozen=True, eq=False)
class Comparison:
    """The rows of ``comparison.csv``, and what they were made from.

    Attributes
    ----------
    values, cells : mapping
        By measure and unit: its one value, and those of its objects where it has such.
    refusals : list of str
        What was not compared, and why.
    """

    table: pd.DataFrame
    groups: list[str]
    values: Mapping[Measure, Mapping[Unit, float]]
    cells: Mapping[Measure, Mapping[Unit, FloatArray]]
    refusals: list[str] = field(default_factory=list)

    def ranked(self) -> list[Measure]:
        """Return the measures, those with the clearest difference first."""
        rows = self.table.sort_values("p_value", kind="stable")[list(Measure._fields)]
        return list(dict.fromkeys(itertools.starmap(Measure, rows.itertuples(index=False))))

    def findings(self) -> list[str]:
        """Say each difference that holds after the correction, the surest first."""
        found = self.table[self.table["p_adjusted"] < LEVEL].sort_values("p_value", kind="stable")
        return [
            _FINDING.format(
                **row,
                name=Measure(row["measure"], row["table"], row["subset"]),
                way="higher" if row["effect"] > 0 else "lower",
            )
            for row in (dict(zip(_COLUMNS, each, strict=True)) for each in found.to_numpy())
        ]

    def verdict(self) -> str:
        """Say in one line what the comparison comes to."""
        tested, found = int(self.table["p_value"].count()), len(self.findings())
        if not tested:
            notes = self.table["note"][self.table["note"] != ""].mode()
            return f"No p-value can be given: {next(iter(notes), 'nothing can be compared')}."
        tests = f"{tested} comparison{'s' * (tested > 1)}"
        if not found:
            return f"None of {tests} shows a difference. That does not prove that there is none."
        return f"The groups differ in {found} of {tests}."

    def answer(self) -> str:
        """Return the verdict, the first findings, and the refusals."""
        return "\n".join([self.verdict(), *self.findings()[:5], *self.refusals])


def compare_groups(
    folder: OutputFolder, recipe: Recipe, heads: Sequence[Record], context: Context
) -> Comparison | None:
    """Compare each pair of groups of the folder's sample sheet, if it has two."""
    samples, members = folder.samples(), defaultdict(list)
    for head in heads:
        if head.status == "ok" and (row := samples.get(head.image)):
            members[Unit(row["group"], row["specimen"], row.get("batch", ""))].append(head.stem)
    groups = list(dict.fromkeys(row["group"] for row in samples.values()))
    if len(groups) < 2:
        return None
    values: dict[Measure, dict[Unit, float]] = defaultdict(dict)
    cells: dict[Measure, dict[Unit, FloatArray]] = defaultdict(dict)
    for index, (unit, stems) in enumerate(members.items()):
        context.report("compare the groups", index / len(members))
        for measure, value, objects in _measure(recipe.method, [*map(folder.record, stems)]):
            values[measure][unit] = value
            if objects is not None:
                cells[measure][unit] = objects
    for measure, own in values.items():  # Where a class never occurs, there are none of it.
        if measure.measure == "count" or measure.measure.startswith("density_"):
            own |= {unit: 0.0 for unit in members if unit not in own}
    refusals = _refuse(values, recipe)
    refusals += [
        f"{h.image} is not in the sample sheet, and is left out."
        for h in heads
        if h.image not in samples
    ][:3]
    rows = [
        _row(measure, a, b, own, cells.get(measure, {}))
        for measure, own in values.items()
        if np.isfinite([*own.values()]).any()
        and (len({*own.values()}) > 1 or measure.measure == "count")
        for a, b in itertools.combinations(groups, 2)
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["p_adjusted"] = holm(table["p_value"].to_numpy(float))
    return Comparison(table, groups, values, cells, refusals)


def _measure(
    method: AnyMethod, records: Sequence[Record]
) -> Iterator[tuple[Measure, float, FloatArray | None]]:
    """Yield one unit's value of each measure, from the objects of all its images together."""
    tables, images = (
        {n: joined(records, n) for n in ("objects", *method.tables)},
        joined(records, "images"),
    )
    for name, by in method.subsets.items():
        table = counted(tables[name])
        parts = (
            [(f"{by} {k}" if by == "label" else str(k), rows) for k, rows in table.groupby(by)]
            if by
            else [("", table)]
        )
        if by != "label":
            yield Measure("count", name), len(table) / len(images), None
        for subset, rows in parts:
            if subset and by != "label":
                yield Measure("count", name, subset), len(rows) / len(images), None
            for column, own in rows.infer_objects().items():
                if own.dtype.kind in "biuf" and not _NO_MEASURE.fullmatch(str(column)):
                    numbers = own.dropna().to_numpy(np.float32)
                    numbers = numbers[np.isfinite(numbers)]
                    mean = float(numbers.mean(dtype=float)) if len(numbers) else np.nan
                    if own.dtype.kind == "b":
                        yield Measure(f"percent_{column}", name, subset), 100 * mean, None
                    else:
                        yield Measure(str(column), name, subset), mean, numbers
    for key, value in method.pool(tables).items():
        if re.match(r"percent_(?!positive)|h_score", key):
            yield Measure(key, "images"), float(value), None
    for column in images.columns:
        if match := re.fullmatch(r"density_.*_per_(\w+)", column):
            ground = images.filter(regex=f"^(area|volume)_{match[1]}$").sum(axis=1)
            if ground.sum():
                yield (
                    Measure(column, "images"),
                    float((images[column].fillna(0) * ground).sum() / ground.sum()),
                    None,
                )


def _refuse(values: dict[Measure, dict[Unit, float]], recipe: Recipe) -> list[str]:
    """Remove the measures that cannot be compared, and say why."""
    refusals, units = [], defaultdict(set)
    for table, reason in recipe.method.incomparable(recipe.model, recipe.settings).items():
        refusals.append(
            f"The {table} are not compared: {reason}. Run a recipe, or run with --samples."
        )
        related = {table, "images"} if table == "objects" else {table}
        for measure in [
            m for m in values if m.table in related or m.measure.startswith(f"{table}_")
        ]:
            del values[measure]
    for measure in values:
        if match := _UNIT.search(measure.measure):
            units[bool(match[1])].add(measure)
    if units[True] and units[False]:
        refusals.append(
            "Sizes are not compared: some images have a pixel size and others none. Set pixel_size."
        )
        for measure in units[True] | units[False]:
            del values[measure]
    return refusals


def _row(
    measure: Measure, a: str, b: str, values: Mapping[Unit, float], cells: Mapping[Unit, FloatArray]
) -> dict[str, object]:
    units = [unit for unit, value in values.items() if unit.group in {a, b} and np.isfinite(value)]
    groups, specimens, batches = np.array(units, str).reshape(-1, 3).T
    numbers = np.array([values[unit] for unit in units], float)
    found = asdict(difference(numbers, groups == b, specimens, batches))
    row = {**measure._asdict(), **found, "effect_low": found["low"], "effect_high": found["high"]}
    pooled = []
    for side, group in (("a", a), ("b", b)):
        means = pd.Series(numbers[groups == group]).groupby(specimens[groups == group]).mean()
        pooled.append(
            np.sort(
                np.concatenate(
                    [[], *(v for u, v in cells.items() if u.group == group)],
                    dtype="f4",
                    casting="same_kind",
                )
            )
        )
        row |= {
            f"group_{side}": group,
            f"specimens_{side}": len(means),
            f"mean_{side}": means.mean(),
        }
        row[f"objects_{side}"] = len(pooled[-1]) if cells else None
    return row | {"ks_statistic": ks_statistic(*pooled)}
