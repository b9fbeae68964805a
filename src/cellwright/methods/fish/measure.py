"""The table of spots and the table of nuclei."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cellwright.algorithms.labels import Moments, totals
from cellwright.algorithms.spots import intensities
from cellwright.arrays import Array, BoolArray, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.result import coordinates
from cellwright.methods.fish import spots
from cellwright.methods.fish.positions import Envelopes

OUTSIDE = "outside the nuclei"


@dataclass(frozen=True)
class Ruler:
    """The steps along each axis in pixels of x, and the length of such a pixel in `unit`."""

    steps: tuple[float, ...]
    pixel: float
    unit: str

    @classmethod
    def of(cls, image: Image, z_ratio: float) -> "Ruler":
        """Return the ruler of an image."""
        return cls(image.steps(z_ratio), image.spacing[-1], image.unit)

    @property
    def axes(self) -> list[str]:
        """The names of the coordinates."""
        return list("zyx"[-len(self.steps) :])


def measure_spots(
    found: spots.Candidates,
    pixels: Array,
    envelopes: Envelopes,
    context: Context,
    *,
    edits: tuple[spots.Edit, ...],
    threshold: float,
    offset: tuple[float, ...],
    diameter: float,
    ruler: Ruler,
) -> pd.DataFrame:
    """List the spots of one channel. Coordinates are as seen; distances are after the offset."""
    peaks, added = spots.choose_spots(found, edits, threshold=threshold, steps=ruler.steps)
    owners: IntArray = np.zeros(len(added), np.int64)
    positions: FloatArray = np.full((len(added), 3), np.nan)
    if len(envelopes.moments.sizes):
        owners = spots.owners_of(peaks.places, envelopes.nuclei, diameter, ruler.steps)
        positions = envelopes.locate(peaks.places - offset, owners, context)
    sigmas = spots.sigmas_of(found.width, ruler.steps).tolist()
    table = pd.DataFrame(
        {
            "label": owners,
            **coordinates(peaks.places),
            "intensity": intensities(pixels, peaks.places, sigmas),
            "strength": peaks.strengths,
            "saturated": peaks.saturated,
            "added": added,
            f"edge_distance_{ruler.unit}": positions[:, 0] * ruler.pixel,
            "edt": positions[:, 1],
            "edt_p": positions[:, 2],
        }
    )
    return table.sort_values("label", kind="stable", ignore_index=True)


def join_channels(
    tables: Sequence[pd.DataFrame],
    *,
    names: tuple[str, ...],
    offsets: tuple[tuple[float, ...], ...],
    shells: int,
    ruler: Ruler,
) -> pd.DataFrame:
    """Put the channels' spots in one table, each with its shell and its nearest of the others."""
    if not tables:
        return pd.DataFrame(columns=["label", "channel", *ruler.axes, "edt_p"]).astype(
            {"label": int, "channel": "str", "edt_p": float, **dict.fromkeys(ruler.axes, float)}
        )
    table = pd.concat(tables, ignore_index=True)
    channels = np.repeat(np.arange(len(tables)), [len(each) for each in tables])
    table.insert(1, "channel", np.array(names)[channels])
    shell = np.minimum(np.floor(table["edt_p"].to_numpy() * shells), shells - 1) + 1
    table["shell"] = pd.array(shell, "Int64")
    places = (table[ruler.axes].to_numpy() - np.array(offsets)[channels]) * ruler.steps
    for channel, name in enumerate(names if len(names) > 1 else ()):
        nearest = _nearest(places, table["label"].to_numpy(), channels == channel)
        table[f"nearest_{name}_{ruler.unit}"] = nearest * ruler.pixel
    return table


def measure_nuclei(
    nuclei: IntArray, moments: Moments, light: Array | None, planes: tuple[int, int], ruler: Ruler
) -> pd.DataFrame:
    """List the nuclei with their size and shape, and say where they are cut."""
    ndim, count, unit = nuclei.ndim, len(moments.sizes), ruler.unit
    axes, cell = moments.axes(ruler.steps), np.prod(ruler.steps) * ruler.pixel**ndim
    columns = {
        "label": np.arange(1, count + 1),
        **coordinates(moments.centroids),
        f"area_{unit}2" if ndim == 2 else f"volume_{unit}3": moments.sizes * cell,
        "elongation": axes[:, 0] / axes[:, 1],
    }
    if light is not None:
        columns["counterstain_mean"] = totals(nuclei, light, count=count)[1:] / moments.sizes
    if ndim == 3:
        starts, stops = moments.boxes[:, 0].T
        columns["sectioned"] = (starts <= planes[0]) | (stops >= planes[1])
    return pd.DataFrame(columns)


def at_the_side(moments: Moments, shape: tuple[int, ...]) -> BoolArray:
    """Say which nuclei the image's edge cuts in X or Y."""
    starts, stops = np.moveaxis(moments.boxes[:, -2:], -1, 0)
    return np.asarray(((starts == 0) | (stops == shape[-2:])).any(axis=1))


def spots_per_nucleus(
    table: pd.DataFrame, names: Sequence[str], count: int
) -> Mapping[str, FloatArray | IntArray]:
    """Return, for each channel, the spots of each nucleus."""
    labels, channels = table["label"].to_numpy(), table["channel"].to_numpy()
    return {name: np.bincount(labels[channels == name], minlength=count + 1)[1:] for name in names}


def _nearest(places: FloatArray, owners: IntArray, targets: BoolArray) -> FloatArray:
    """Return the distance to the nearest target in the same nucleus; NaN for targets themselves."""
    from scipy.spatial import KDTree  # noqa: PLC0415  Slow to load.

    # Nuclei lie apart along one more axis, farther than any two places do.
    span = 2 * np.abs(places).max(initial=1) * places.shape[1]
    lifted = np.column_stack([places, span * owners])
    gaps, _ = KDTree(lifted[targets]).query(lifted, distance_upper_bound=span)
    return np.where(targets | np.isinf(gaps), np.nan, gaps)
