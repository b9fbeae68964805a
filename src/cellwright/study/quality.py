"""How well an image was taken, and which images of a batch are unlike the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cellwright.algorithms.filters import gaussian
from cellwright.arrays import Array

_CROP, _ODD, _FEWEST = 512, 4.0, 5


@dataclass(frozen=True)
class Checks:
    """Each channel's black and white, and the columns of ``images.csv``."""

    ranges: list[list[float]]
    numbers: dict[str, float]


def check(pixels: Array) -> Checks:
    """Measure the sharpness of (C, ...) pixels, and how many are at their channel's ceiling."""
    every = max(round((pixels[0].size / 40_000) ** 0.5), 1)
    samples = _finite(pixels[:8, ..., ::every, ::every])
    samples = samples.reshape(len(samples), -1)
    ranges = np.quantile(samples, (0.002, 0.9995), axis=1).T
    tops = samples.max(axis=1, keepdims=True)
    full = ((samples == tops) & (tops > ranges[:, :1])).sum(axis=1)
    middle = (slice(max(n - _CROP, 0) // 2, (n + _CROP) // 2) for n in pixels.shape[-2:])
    planes = pixels[:8].reshape(len(samples), -1, *pixels.shape[-2:])
    grey = _finite(planes[:, planes.shape[1] // 2, *middle]).sum(axis=0)
    fine, medium, wide = (gaussian(grey, sigma) for sigma in (1, 2, 4))
    focus = float(np.std(fine - medium) / (np.std(medium - wide) or np.nan))
    saturated = 100 * float((full * (full > 2)).max()) / samples.shape[1]
    return Checks(ranges.tolist(), {"focus": focus, "percent_saturated": saturated})


def flags(images: pd.DataFrame, groups: Sequence[str]) -> list[str]:
    """Say what is odd about each row: its focus, its saturation, or its count within its group."""
    table = images.reindex(columns=["focus", "percent_saturated", "count"]).astype(float)
    table = table.reset_index(drop=True)
    roots = np.sqrt(table["count"]).groupby(list(groups)).transform(_oddness, 0.7)
    saturated = table["percent_saturated"]
    found = {
        "out of focus": _oddness(np.log(table["focus"]), 0.05) < -_ODD,
        "saturated": (saturated > 1) & ~(saturated < 3 * saturated.median()),
        "few objects": roots < -_ODD,
        "many objects": roots > _ODD,
    }
    return [", ".join(name for name, odd in found.items() if odd[row]) for row in table.index]


def _finite(pixels: Array) -> Array:
    """Put each channel in one piece of memory, where it is reduced many times faster."""
    return np.nan_to_num(pixels, posinf=0, neginf=0).astype(np.float32, "C")


def _oddness(values: "pd.Series[float]", least: float) -> "pd.Series[float]":
    """Return robust deviations from the median; none among too few to tell."""
    offsets = values - values.median()
    return offsets / max(1.4826 * offsets.abs().median(), least) * (values.count() >= _FEWEST)
