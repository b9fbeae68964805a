"""What the cells of an image add up to."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cellwright.core.result import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CLASS_COLOURS = {"whole": "#00e676", "cut by the edge": "#5c9dff", "locked": "#ffe45e"}
_SIZES = {
    "volume_um3": "µm³",
    "volume_px3": "px³",
    "area_um2": "µm²",
    "area_px2": "px²",
}


def summarise(objects: pd.DataFrame) -> Summary:
    """Count the cells. Sizes and neighbours are those of whole ones: the cut would bias them."""
    whole = objects[~objects["on_border"].astype(bool)]
    sizes = {f"median_{name}": whole[name].median() for name in _SIZES if name in objects}
    neighbours = whole["neighbour_count"].mean()
    return {
        "count": len(objects),
        "whole_count": len(whole),
        **sizes,
        "mean_neighbours": neighbours,
    }


def headline(summary: Summary) -> str:
    """Say a summary in one line."""
    if not (count := summary["count"]):
        return "No cells"
    sizes = (
        f", median {size:,.{0 if size >= 100 else 1}f} {unit}"
        for name, unit in _SIZES.items()
        if (size := summary.get(f"median_{name}", 0)) > 0
    )
    return f"{count:,} cell{'s' * (count != 1)}, {summary['whole_count']:,} whole{''.join(sizes)}"


def classes(objects: pd.DataFrame) -> list[str]:
    """Return each cell's key in `CLASS_COLOURS`."""
    flags = [objects[name].to_numpy(bool) for name in ("locked", "on_border")]
    return [*np.select(flags, ["locked", "cut by the edge"], "whole").tolist()]


def plot(axes: "Axes", objects: pd.DataFrame) -> None:
    """Draw the histogram of sizes, in the unit that most cells have."""
    name = max((name for name in _SIZES if name in objects), key=lambda n: objects[n].count())
    objects = objects[objects[name].notna()]
    sizes, cut = objects[name].to_numpy(float), objects["on_border"].to_numpy(bool)
    edges = np.linspace(0, 1.1 * np.quantile(sizes, 0.99) if len(sizes) else 1, 25)
    whole, every = (np.histogram(x.clip(None, edges[-1]), edges)[0] for x in (sizes[~cut], sizes))
    for label, top, base in (("whole", whole, 0), ("cut by the edge", every, whole)):
        axes.stairs(top, edges, baseline=base, fill=True, color=CLASS_COLOURS[label], label=label)
    axes.set(xlim=edges[[0, -1]], ylim=(0, 1.1 * max(every.max(), 1)), ylabel="Cells")
    axes.set_xlabel(f"{name.split('_')[0].capitalize()} ({_SIZES[name]})")
