"""The report: the answer first, then the evidence, the images, and how it was done."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from cellwright import __version__
from cellwright.core.method import EXCLUDED_COLOUR
from cellwright.core.recipe import Recipe
from cellwright.core.result import Tables, counted
from cellwright.io.files import safe_name, write_text
from cellwright.io.folder import REPORT, OutputFolder
from cellwright.io.records import Record, joined
from cellwright.study import group_plots, quality
from cellwright.study.comparison import Comparison
from cellwright.study.pages import as_svg, render

_LARGE_PICTURES, _PLOTS, _FINDINGS = 36, 12, 8
_MOST_ROWS = 60_000  # Beyond this, the pooled plot is of some of the images.


def write_report(
    folder: OutputFolder, recipe: Recipe, heads: Sequence[Record], comparison: Comparison | None
) -> None:
    """Write ``report.html``."""
    method, samples = recipe.method, folder.samples()
    done, counting = [h for h in heads if not h.reason], [h for h in heads if h.status == "ok"]
    group_of = {
        h.stem: samples.get(h.image, {}).get("group", h.image.rpartition("/")[0]) for h in done
    }
    every = -(-sum(max(head.lengths.values()) for head in counting) // _MOST_ROWS) or 1
    some = [folder.record(head.stem) for head in counting[::every]]
    tables = {name: joined(some, name) for name in ("objects", *method.tables)}
    images = joined(done, "images")
    firsts = images.groupby(
        [k for k in ("image", "scene") if k in images], sort=False, dropna=False
    ).head(1)
    flags = dict(zip(group_of, quality.flags(firsts, [*group_of.values()]), strict=True))
    large = sorted(done, key=lambda head: not flags[head.stem])[:_LARGE_PICTURES]
    objects = sum(head.lengths["objects"] for head in counting)
    filled = (layer for layer in method.layers.values() if layer.colour and not layer.outlined)
    page = render(
        "report",
        recipe,
        headline=some and (method.describe(tables) if every == 1 else f"{objects:,} objects"),
        plot=some and as_svg(partial(_plot, recipe, counted(tables[method.plotted]))),
        plotted=len(some),
        comparison=comparison,
        findings=comparison.findings()[:_FINDINGS] if comparison else [],
        figures=_figures(comparison) if comparison else [],
        groups=_groups(recipe, some if every == 1 else counting, group_of, exact=every == 1),
        images=images.drop(columns=["reason"], errors="ignore"),
        counting=counting,
        pictures=[(folder.record(head.stem), flags[head.stem]) for head in large],
        thumbnails=[(head, flags[head.stem]) for head in done if head not in large],
        flagged=sum(map(bool, flags.values())),
        failed=[head for head in heads if head.reason],
        excluded=[head for head in heads if head.status == "excluded"],
        legend={
            **(method.colours(tables["objects"]) if some else {}),
            "excluded": EXCLUDED_COLOUR,
            **{layer.title: layer.colour for layer in filled},
        },
        untaught=recipe.is_first_guess,
        methods=_methods(recipe, counting, comparison),
    )
    write_text(folder.path / REPORT, page)


def _figures(comparison: Comparison) -> list[tuple[str, str, str]]:
    """Return the title, the file name and the picture of the measures that differ most clearly."""
    painters = (group_plots.superplot, group_plots.cumulative)
    return [
        (
            str(m),
            safe_name(str(m)),
            as_svg(*(partial(p, comparison=comparison, measure=m) for p in painters)),
        )
        for m in comparison.ranked()[:_PLOTS]
    ]


def _groups(
    recipe: Recipe, records: Sequence[Record], group_of: dict[str, str], *, exact: bool
) -> pd.DataFrame:
    """Pool each group's objects; or, where those are too many to hold, average its images."""
    method, members, rows = recipe.method, defaultdict(list), []
    for record in records:
        members[group_of[record.stem]].append(record)
    for group, own in members.items() if len(members) > 1 else ():
        if exact:
            tables: Tables = {name: joined(own, name) for name in ("objects", *method.tables)}
            numbers = method.pool(tables)
        else:
            means = (
                joined(own, "images")
                .filter(regex="^(count|percent_|mean_|h_score)")
                .astype(float)
                .mean()
            )
            numbers = {f"{name}, mean of images": value for name, value in means.items()}
        rows.append({"group": group, "images": len(own), **numbers})
    return pd.DataFrame(rows)


def _methods(recipe: Recipe, counting: Sequence[Record], comparison: Comparison | None) -> str:
    """Return a paragraph for a paper."""
    method, chosen = recipe.method, recipe.settings.model_dump(mode="json", exclude_defaults=True)
    algorithm = chosen.pop("algorithm", "default")
    values = ", ".join(f"{name} = {value}" for name, value in (chosen | recipe.cutoffs()).items())
    authors, year = method.citation.split()[0], method.citation.split("(")[1][:4]
    sentences = [
        f"{len(counting):,} image{'s were' if len(counting) != 1 else ' was'} analysed with "
        f"Cellwright {__version__} ({method.name}, {algorithm} algorithm), "
        f"after {authors} et al. ({year}).",
        method.procedure.get(algorithm) or method.procedure["published"],
        f"The same settings held for all images{f' ({values})' * bool(values)}.",
    ]
    if comparison and (tests := comparison.table["test"][comparison.table["test"] != ""]).size:
        specimens = {(u.group, u.specimen) for own in comparison.values.values() for u in own}
        sizes = ", ".join(
            f"{g}: {sum(g == each for each, _ in specimens)}" for g in comparison.groups
        )
        sentences.append(
            f"The objects of each specimen were pooled into one value, and specimens ({sizes}) "
            f"were the units of two-sided tests ({'; '.join(tests.unique())}). P-values were "
            f"adjusted for {len(tests)} comparisons by Holm's method; the intervals are not. "
            "The Kolmogorov-Smirnov statistic describes pooled objects, and was not tested."
        )
    return " ".join(sentences)


def _plot(recipe: Recipe, objects: pd.DataFrame, axes: Any) -> None:
    recipe.method.plot(axes, objects, recipe.cutoffs())
    for cutoff in recipe.cutoffs().values():
        axes.axvline(cutoff, color="0.3", linewidth=0.8, linestyle="--")
