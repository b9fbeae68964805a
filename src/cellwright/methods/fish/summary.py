"""What nuclei and their spots add up to, and the test against uniform placement."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cellwright.arrays import FloatArray
from cellwright.core.result import Summary, Tables, counted
from cellwright.methods.fish.selection import AT_THE_EDGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SPOT_COLOURS = ("#ff4fd8", "#22c7f2", "#ff9f1c", "#a78bfa", "#a3e635", "#f87171")
_COUNTS = "spots_"


def summarise(objects: pd.DataFrame) -> Summary:
    """Count nuclei, and give their mean number of spots in each channel."""
    counts = objects[[name for name in objects.columns if name.startswith(_COUNTS)]]
    means = {f"mean_{name}": float(counts[name].astype(float).mean()) for name in counts.columns}
    return {"count": len(objects), **means}


def pool(tables: Tables) -> Summary:
    """Return the share of nuclei kept, and each channel's positions beside uniform ones."""
    from scipy.stats import ks_1samp  # noqa: PLC0415  Slow to load.

    objects = tables["objects"]
    kept = len(counted(objects))
    reasons = objects["excluded"].astype(str)
    candidates = np.count_nonzero(~reasons.str.contains(f"region|{AT_THE_EDGE}"))
    numbers: Summary = {
        "count": kept,
        "whole_count": int(candidates),
        "percent_kept": 100 * kept / candidates if candidates else np.nan,
    }
    for name, count, ranks in _by_channel(tables):
        test = ks_1samp(ranks, lambda share: share) if len(ranks) else None
        numbers |= {
            f"spot_count_{name}": count,
            f"mean_edt_p_{name}": float(ranks.mean()) if test else np.nan,
            f"ks_statistic_{name}": float(test.statistic) if test else np.nan,
            f"ks_p_{name}": float(test.pvalue) if test else np.nan,
        }
    return numbers


def describe(tables: Tables) -> str:
    """Say in one line how many nuclei were kept, and where each channel's spots lie."""
    numbers, parts = pool(tables), []
    if whole := numbers["whole_count"]:
        parts.append(
            f"{numbers['count']:,} of {whole:,} nuclei kept ({numbers['percent_kept']:.0f}%)"
        )
    elif not numbers.keys() & {f"spot_count_{name}" for name in tables["spots"]["channel"]}:
        parts.append("No whole nuclei")
    for name, count, ranks in _by_channel(tables):
        parts.append(f"{name}: {count:,} spot{'s' * (count != 1)}")
        if len(ranks):
            parts[-1] += f", edt_p {ranks.mean():.2f} (KS p = {numbers[f'ks_p_{name}']:.2g})"
    return "; ".join(parts)


def plot(axes: "Axes", spots: pd.DataFrame) -> None:
    """Draw the cumulative distribution of each channel's positions, and the uniform one."""
    axes.plot((0, 1), (0, 1), color="0.55", linewidth=1, label="uniform")
    for index, (name, ranks) in enumerate(spots.groupby("channel", sort=False)["edt_p"]):
        places = np.sort(ranks.dropna())
        if len(places):
            shares = np.linspace(0, 1, len(places) + 1)
            every = np.unique(np.linspace(0, len(places), 500).round().astype(int))
            x, y = np.append(0, places)[every], shares[every]
            colour = SPOT_COLOURS[index % len(SPOT_COLOURS)]
            axes.step([*x, 1], [*y, 1], where="post", color=colour, label=str(name))
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="edt_p: 0 envelope, 1 centre", ylabel="Spots")
    axes.legend(frameon=False, labelcolor="linecolor", loc="lower right", fontsize="small")


def _by_channel(tables: Tables) -> Iterator[tuple[str, int, FloatArray]]:
    """Yield each channel with its number of spots that count, and their ranks."""
    spots, columns = counted(tables["spots"]), tables["objects"].columns
    for name in (each.removeprefix(_COUNTS) for each in columns if each.startswith(_COUNTS)):
        ranks = spots["edt_p"][spots["channel"] == name].to_numpy(float)
        yield name, len(ranks), ranks[np.isfinite(ranks)]
