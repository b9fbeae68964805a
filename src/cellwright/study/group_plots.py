"""One measure by group: a SuperPlot, and the cumulative distributions."""

from collections import defaultdict
from typing import Any

import numpy as np

from cellwright.study.comparison import Comparison, Measure

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8c6d31", "#7f7f7f")
_DOTS = 240  # Of each group.


def superplot(axes: Any, comparison: Comparison, measure: Measure, ink: str = "black") -> None:
    """Draw cells faintly and their specimen's mean boldly, in its colour. Lines join pairs."""
    values, cells = comparison.values[measure], comparison.cells.get(measure, {})
    names, rng = list(dict.fromkeys(unit.specimen for unit in values)), np.random.default_rng(0)
    paths, shown = defaultdict(list), [[*values.values()]]
    for place, group in enumerate(comparison.groups):
        units = [
            unit for unit, value in values.items() if unit.group == group and np.isfinite(value)
        ]
        if not units:
            continue
        colours = np.array([COLOURS[names.index(unit.specimen) % len(COLOURS)] for unit in units])
        xs, means = (
            place + np.linspace(-0.22, 0.22, len(units) + 2)[1:-1],
            [values[u] for u in units],
        )
        dots = [
            rng.permutation(cells.get(unit, np.empty(0)))[: _DOTS // len(units) + 1]
            for unit in units
        ]
        shown.append((heights := np.concatenate(dots)).tolist())
        look = {"c": colours.repeat([*map(len, dots)]), "s": 7, "alpha": 0.3, "linewidths": 0}
        if len(heights):
            axes.scatter(place + rng.uniform(-0.33, 0.33, len(heights)), heights, **look)
        size = 45 if len(units) < 25 else 12
        axes.scatter(xs, means, size, colours, edgecolors=ink, linewidths=0.7, zorder=3)
        axes.plot(place + np.array([-0.38, 0.38]), [np.mean(means)] * 2, color=ink, linewidth=1.3)
        for unit, x in zip(units, xs, strict=True):
            paths[unit.specimen].append((x, values[unit], place))
    for path in paths.values():
        if len({place for *_, place in path}) > 1:
            axes.plot(*np.transpose(path)[:2], color="0.6", linewidth=0.6, zorder=2)
    everything = np.concatenate(shown)
    low, high = np.nanquantile(everything, (0.005, 0.995))
    low, high = min(low, np.nanmin(shown[0])), max(high, np.nanmax(shown[0]))
    margin, count = 0.08 * (high - low) or 1, len(comparison.groups)
    axes.set(ylim=(low - margin, high + margin), xlim=(-0.6, count - 0.4))
    titles = [group[:18] for group in comparison.groups]
    axes.set_xticks(range(count), titles, parse_math=False, rotation=30 * (count > 4))
    axes.set_ylabel(measure.measure[:32], parse_math=False)


def cumulative(axes: Any, comparison: Comparison, measure: Measure) -> None:
    """Draw the distribution of each group's cells or, for a count or a share, of its specimens."""
    cells, shares, ends = comparison.cells.get(measure), np.linspace(0, 1, 201), []
    own = cells or {unit: np.array([value]) for unit, value in comparison.values[measure].items()}
    lines, titles = [], []
    for index, group in enumerate(comparison.groups):
        pooled = np.concatenate([[], *(each for unit, each in own.items() if unit.group == group)])
        if len(pooled := pooled[np.isfinite(pooled)]):
            places = np.quantile(pooled, shares, method="inverted_cdf")
            lines += axes.step(places, shares, where="post", color=COLOURS[index % len(COLOURS)])
            titles.append(f" {group[:18]}")
            ends += places[[1, -2]].tolist()
    if max(ends) > min(ends):
        axes.set_xlim(np.add((min(ends), max(ends)), np.ptp(ends) * np.array([-0.03, 0.03])))
    axes.set_xlabel(measure.measure[:32], parse_math=False)
    axes.set_ylabel(f"Share of {measure.table if cells else 'specimens'}")
    for text in axes.legend(lines, titles, frameon=False, loc="lower right").get_texts():
        text.set_parse_math(False)
