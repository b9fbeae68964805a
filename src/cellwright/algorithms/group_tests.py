"""Whether two groups differ, when the specimens are the units and their cells are not."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from cellwright.arrays import Array, FloatArray

LEAST_SPECIMENS = 3


@dataclass(frozen=True)
class Difference:
    """The second group less the first, with its 95% interval. Without a test, `note` says why."""

    effect: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    test: str = ""
    note: str = ""


def difference(values: FloatArray, second: Array, specimens: Array, batches: Array) -> Difference:
    """Compare two groups, given one value for each specimen in each group and batch.

    Specimens that are in both groups are paired. Where there are several batches, groups are
    compared within them.

    Examples
    --------
    >>> values, second = np.array([1.0, 2, 3, 2, 4, 6]), np.arange(6) > 2
    >>> found = difference(values, second, np.arange(6) % 3, np.zeros(6))
    >>> found.effect, found.test, round(found.p_value, 3)
    (2.0, 'paired t', 0.074)
    """
    a, b = (_means(values[side], specimens[side]) for side in (~second, second))
    effect = float(np.mean([*b.values()]) - np.mean([*a.values()])) if a and b else math.nan
    if min(len(a), len(b)) < LEAST_SPECIMENS:
        return Difference(
            effect, note=f"too few specimens: a test needs {LEAST_SPECIMENS} in each group"
        )
    pairs = np.array([(a[name], b[name]) for name in a if name in b]).reshape(-1, 2)
    if len(set(batches)) > 1:
        return _within_blocks(values, second, specimens, batches, effect, paired=len(pairs) > 1)
    (n_a, var_a), (n_b, var_b) = ((len(g), np.var([*g.values()], ddof=1)) for g in (a, b))
    shares = np.array([var_a / n_a, var_b / n_b])
    freedom = shares.sum() ** 2 / max((shares**2 / (n_a - 1, n_b - 1)).sum(), 1e-300)
    if len(pairs) < 2:
        return _t_test(effect, shares.sum(), freedom, "Welch's t")
    if len(pairs) == n_a == n_b:
        return _t_test(effect, np.var(np.diff(pairs), ddof=1) / n_a, n_a - 1, "paired t")
    # Each mean is a sum of independent parts: those of the pairs, and of each group's loners.
    parts = [
        pairs[:, 1] / n_b - pairs[:, 0] / n_a,
        *(
            np.array([v for k, v in g.items() if k not in other]) / len(g)
            for g, other in ((a, b), (b, a))
        ),
    ]
    spreads = np.array([np.var(parts[0], ddof=1), var_a / n_a**2, var_b / n_b**2]) * [
        *map(len, parts)
    ]
    freedom = spreads.sum() ** 2 / max(
        (spreads**2 / (len(pairs) - 1, n_a - 1, n_b - 1)).sum(), 1e-300
    )
    return _t_test(effect, spreads.sum(), min(freedom, max(n_a, n_b) - 1), "partly paired t")


def holm(p_values: FloatArray, /) -> FloatArray:
    """Adjust p-values so that the chance of any false finding stays at their level. NaN stays.

    Examples
    --------
    >>> holm(np.array([0.04, np.nan, 0.01])).tolist()
    [0.04, nan, 0.02]
    """
    order = np.argsort(p_values)[: np.count_nonzero(np.isfinite(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(
        max=1
    )
    return adjusted


def ks_statistic(first: FloatArray, second: FloatArray, /) -> float:
    """Return the largest gap between the cumulative distributions of two sorted samples.

    scipy's test would also work out a p-value, which is slow, and wrong for cells.
    """
    if not len(first) or not len(second):
        return math.nan
    gaps = (
        np.searchsorted(first, at, "right") / len(first)
        - np.searchsorted(second, at, "right") / len(second)
        for at in (first, second)
    )
    return float(max(np.abs(each).max() for each in gaps))


def _means(values: FloatArray, specimens: Array) -> dict[object, float]:
    names, rows = np.unique(specimens, return_inverse=True)
    return dict(zip(names.tolist(), np.bincount(rows, values) / np.bincount(rows), strict=True))


def _within_blocks(
    values: FloatArray,
    second: Array,
    specimens: Array,
    batches: Array,
    plain: float,
    *,
    paired: bool,
) -> Difference:
    """Fit a level for each batch, and for each specimen if they are paired, beside the effect."""
    columns = [batches[:, None] == np.unique(batches)]
    if paired:
        columns.append(specimens[:, None] == np.unique(specimens))
    # A specimen that was stained on several days is still one, with a share in each.
    units = np.unique(
        np.column_stack([second, np.unique(specimens, return_inverse=True)[1]]),
        axis=0,
        return_inverse=True,
    )[1]
    shares = units.ravel() == np.arange(units.max() + 1)[:, None]
    table = shares / shares.sum(axis=1, keepdims=True) @ np.column_stack([values, second, *columns])
    fit, _, rank, _ = np.linalg.lstsq(table[:, 2:], table[:, :2], rcond=1e-9)
    outcome, group = (table[:, :2] - table[:, 2:] @ fit).T
    if group @ group < 1e-9:
        return Difference(
            plain, note="the groups share no batch, so their difference may be the batches'"
        )
    effect, freedom = float(group @ outcome / (group @ group)), len(table) - rank - 1
    if freedom < 2:
        return Difference(effect, note="too few specimens for so many batches")
    variance = np.sum((outcome - effect * group) ** 2) / freedom / (group @ group)
    return _t_test(effect, variance, int(freedom), "t within batches" + " and specimens" * paired)


def _t_test(effect: float, variance: float | np.floating, freedom: float, name: str) -> Difference:
    if not variance > 1e-20 * effect**2:
        return Difference(effect, note="the specimens do not vary")
    error = math.sqrt(variance)
    margin = error * float(special.stdtrit(freedom, 0.975))
    p_value = 2 * float(special.stdtr(freedom, -abs(effect) / error))
    return Difference(effect, effect - margin, effect + margin, p_value, name)
