"""Each cell's intensities, and the colocalisation of the channels in its box."""

import itertools

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage as ndi

from cellwright.algorithms import colocalisation
from cellwright.algorithms.threads import as_volume, spans, spread
from cellwright.arrays import Array, FloatArray
from cellwright.methods.coloc.survey import Survey
from cellwright.methods.detector.field import Field

_MOST_PAIRED = 6  # With more channels, the pairs would swamp the table.
_PRESENT = 2.0  # For M1 and M2, in deviations of a pixel's noise.


def measure_cells(
    places: FloatArray,
    pixels: tuple[Array, ...],
    field: Field,
    survey: Survey,
    *,
    names: tuple[str, ...],
    threads: int,
) -> pd.DataFrame:
    """Measure in a box of one diameter around each centre, moved inside where the image ends."""
    volumes, cell = [as_volume(each) for each in pixels], np.append(1, survey.cell)[-3:]
    shape, centres = np.array(volumes[0].shape), np.pad(places, ((0, 0), (3 - places.shape[1], 0)))
    box = np.clip(cell.round().astype(int), 1, shape)
    corners = np.clip((centres - (box - 1) / 2).round().astype(int), 0, shape - box)
    coarse = ((centres + 0.5) / shape * field.ground.shape[1:] - 0.5).T
    grounds = np.array(
        [ndi.map_coordinates(g, coarse, order=1, mode="nearest") for g in field.ground]
    )
    radii = np.linalg.norm((np.indices(box).reshape(3, -1).T - (box - 1) / 2) / cell, axis=1)
    core, sign = radii <= max(0.4, radii.min()), np.float32(-1 if survey.bright_field else 1)
    floors = [
        max(_PRESENT * _pixel_noise(each), 1e-5 * float(each.max())) or None for each in volumes
    ]
    pairs = list(itertools.combinations(range(len(names) * (len(names) <= _MOST_PAIRED)), 2))

    def measure(span: tuple[int, int]) -> dict[str, FloatArray]:
        rows = slice(*span)
        boxes = [sliding_window_view(each, box)[*corners[rows].T] for each in volumes]
        light = np.array(boxes, np.float32).reshape(len(boxes), -1, box.prod())
        light = sign * (light - grounds[:, rows, None].astype(np.float32))
        columns = {
            f"intensity_{n}": each[:, core].mean(axis=1)
            for n, each in zip(names, light, strict=True)
        }
        clipped = light.clip(0)
        columns["moc"] = (
            colocalisation.overlap_coefficient(clipped) if names[1:] else light[0, :, 0] * np.nan
        )
        for a, b in pairs:
            suffix = f"_{names[a]}_{names[b]}" * (len(names) > 2)
            columns[f"m1{suffix}"] = colocalisation.manders(clipped[a], clipped[b], floors[b])
            columns[f"m2{suffix}"] = colocalisation.manders(clipped[b], clipped[a], floors[a])
            columns[f"pearson{suffix}"] = colocalisation.pearson(light[a], light[b])
        return columns

    parts = spread(measure, spans(len(places), 100_000 // box.prod()) or [(0, 0)], threads)
    return pd.DataFrame(
        {name: np.concatenate([p[name] for p in parts], dtype=float) for name in parts[0]}
    )


def _pixel_noise(volume: Array) -> float:
    rows = volume.reshape(-1, volume.shape[-1])[:: volume.size // 200_000 + 1].astype(np.float32)
    steps = np.sort(np.abs(np.diff(rows)), axis=None)
    # The mean of the lower three quarters of |a - b| is 0.73 deviations.
    return float(steps[: 3 * len(steps) // 4].mean() / 0.73) if len(steps) > 1 else 0.0
