"""The shape, the neighbours and the intensities of each cell."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import ndimage as ndi

from cellwright.algorithms.interfaces import Interfaces, interfaces, seams, true_areas
from cellwright.algorithms.labels import Moments, moments_of, on_border, rank_labels, totals
from cellwright.algorithms.overlap import compare
from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.result import coordinates
from cellwright.methods.membrane.cutting import close_dams

_NAMES = {
    2: ("area_{}2", "perimeter_{}", "circularity", "length_{}"),
    3: ("volume_{}3", "surface_area_{}2", "sphericity", "area_{}2"),
}
_AXES = {2: ("major", "minor"), 3: ("major", "middle", "minor")}
_RIM = 1 / 12  # Of a diameter: the wall's light reaches that far into the cell.


def measure_cells(
    labels: IntArray,
    known: IntArray,
    image: Image,
    context: Context,
    *,
    spacing: Sequence[float],
    diameter: float,
    channel: int,
    dammed: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each cell, and a row for each of its neighbours.

    Parameters
    ----------
    known : array
        0 and all labels that may occur, in order.
    diameter : float
        Of a typical cell, in the unit of `spacing`.
    dammed : bool
        The cells are another tool's, which may have left lines of background between them.
    """
    cells, count = rank_labels(labels, known), len(known) - 1
    size, surface, roundness, extent = (n.format(image.unit) for n in _NAMES[labels.ndim])
    moments, faces = moments_of(cells, count=count), interfaces(cells, threads=context.threads)
    context.checkpoint()
    volumes = moments.sizes * np.prod(spacing)
    radii = np.append(np.inf, (volumes * 2 * cells.ndim / np.pi) ** (1 / cells.ndim) / 2)

    def walls(of: Interfaces) -> tuple[IntArray, FloatArray]:
        return of.pairs, true_areas(of, cells.shape, spacing, radii[of.pairs].min(axis=1))

    pairs, areas = walls(faces)
    surfaces = _per_cell(pairs, areas, count) + _cut_faces(cells, spacing, count)
    if dammed and (closed := close_dams(cells)) is not cells:
        pairs, areas = walls(interfaces(closed, threads=context.threads))
    contacts = _contacts(known[pairs], areas, f"contact_{extent}")
    neighbours = np.split(
        contacts["neighbour"].to_numpy(), contacts["label"].searchsorted(known[2:])
    )
    axes = zip(_AXES[labels.ndim], moments.axes(spacing).T, strict=True)
    inner = pairs[:, 0] > 0
    columns = {
        "label": known[1:],
        **coordinates(moments.centroids),
        "excluded": "",
        size: volumes,
        surface: surfaces,
        roundness: _roundness(volumes, surfaces, labels.ndim),
        **{f"{name}_axis_{image.unit}": lengths for name, lengths in axes},
        "on_border": on_border(cells, count=count),
        "neighbour_count": [len(each) for each in neighbours][:count],
        "neighbours": [" ".join(map(str, each.tolist())) for each in neighbours][:count],
        f"contact_{extent}": _per_cell(pairs[inner], areas[inner], count),
        f"free_{extent}": _per_cell(pairs[~inner], areas[~inner], count),
        **_intensities(cells, faces, moments, image, spacing, diameter, channel),
    }
    return pd.DataFrame(columns)[moments.sizes > 0].reset_index(drop=True), contacts


def compare_with_truth(
    labels: IntArray, truth: IntArray
) -> tuple[Mapping[str, Array], dict[str, float]]:
    """Return each cell's best match among the true ones, and how well they all agree."""
    agreement = compare(labels, truth)
    true = agreement.best_for_true()[1]
    facts = {
        "mean_f_measure": float(true.mean()) if len(true) else np.nan,
        "object_f1": agreement.object_f1(),
    }
    return dict(zip(("true_label", "f_measure"), agreement.best_for_found(), strict=True)), facts


def _per_cell(pairs: IntArray, values: FloatArray, count: int) -> FloatArray:
    return np.bincount(pairs.ravel(), values.repeat(2), count + 1)[1:].astype(float)


def _cut_faces(cells: IntArray, spacing: Sequence[float], count: int) -> FloatArray:
    """Return the area in which the image's edge cuts each cell."""
    sides = (cells.take([0, -1], axis).ravel() for axis in range(cells.ndim))
    counts = np.array([np.bincount(side, minlength=count + 1)[1:] for side in sides])
    return np.asarray(np.prod(spacing) / np.array(spacing) @ counts)


def _roundness(sizes: FloatArray, surfaces: FloatArray, ndim: int) -> FloatArray:
    """Return 1 for a ball or a disc, and less for all else, by the usual definition of each."""
    surfaces = surfaces.clip(1e-30)
    if ndim == 2:
        return np.minimum(4 * np.pi * sizes / surfaces**2, 1)
    return np.minimum((36 * np.pi * sizes**2) ** (1 / 3) / surfaces, 1)


def _contacts(pairs: IntArray, areas: FloatArray, name: str) -> pd.DataFrame:
    inner = pairs[:, 0] > 0
    label, neighbour = np.vstack([pairs[inner], pairs[inner, ::-1]]).T
    order = np.lexsort((neighbour, label))
    both = np.tile(areas[inner], 2)
    return pd.DataFrame({"label": label[order], "neighbour": neighbour[order], name: both[order]})


def _intensities(
    cells: IntArray,
    faces: Interfaces,
    moments: Moments,
    image: Image,
    spacing: Sequence[float],
    diameter: float,
    channel: int,
) -> dict[str, FloatArray]:
    """Average each channel over the outermost voxels; and the others over the cell and its core."""
    count, columns = len(moments.sizes), {}
    weights = (1 / np.array([1.0, *spacing][-3:]))[faces.axis]  # Faces count by their area.

    def on_wall(inner: Array, outer: Array) -> FloatArray:
        sums = np.column_stack([faces.total(weights * inner), faces.total(weights * outer)])
        return np.bincount(faces.pairs.ravel(), sums.ravel(), count + 1)[1:].astype(float)

    def mean(sums: FloatArray, amounts: FloatArray) -> FloatArray:
        return sums / np.where(amounts > 0, amounts, np.nan)

    wall_area = _per_cell(faces.pairs, faces.total(weights), count)
    if image.channel_count > 1:
        widths = [2 * max(round(_RIM * diameter / step) - 1, 0) + 1 for step in spacing]
        cores = cells * ~ndi.maximum_filter(seams(cells), widths)
        core_sizes = moments_of(cores, count=count).sizes
    for index, (name, pixels) in enumerate(zip(image.column_names, image.pixels, strict=True)):
        if index != channel:
            columns[f"mean_{name}"] = mean(totals(cells, pixels, count=count)[1:], moments.sizes)
            columns[f"inner_mean_{name}"] = mean(totals(cores, pixels, count=count)[1:], core_sizes)
        sums = on_wall(pixels.take(faces.inner), pixels.take(faces.outer))
        columns[f"wall_mean_{name}"] = mean(sums, wall_area)
    return columns
