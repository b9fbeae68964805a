"""What needs no training: the size of the cells, and a first guess at where they are."""

from collections.abc import Sequence

import numpy as np

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.grids import resize
from cellwright.algorithms.peaks import local_maxima, summits, values_at
from cellwright.algorithms.threads import as_volume
from cellwright.arrays import Array, FloatArray
from cellwright.methods.counterstain import nuclei
from cellwright.methods.detector.field import Field
from cellwright.methods.detector.sightings import Sightings, thin

SMALLEST = 4.0
_FALLBACK = 16.0
_ROUNDNESS = 0.35  # The blur that answers most to a disc, in diameters.
_EVIDENT = 1.3  # The least answer, in deviations of the noise, that scores a half.


def estimate_diameter(
    channels: tuple[Array, ...], clicks: tuple[tuple[float, ...], ...], *, bright_field: bool
) -> float:
    """Return the size at which clicked places stand out most; without any, that of round things."""
    planes = [as_volume(each).max(axis=0).astype(np.float32) for each in channels]
    if bright_field:
        planes = [-np.mean(planes, axis=0)]
    if not clicks:
        seen = [nuclei.estimate(plane, threads=1) for plane in planes]
        best = max(each.likeness for each in seen)
        return (
            max(each.diameter for each in seen if each.likeness >= 0.6 * best)
            if best
            else _FALLBACK
        )
    sizes = np.geomspace(6, 192, 21)
    sizes = sizes[sizes <= max(min(planes[0].shape) / 3, 8)]
    places = np.reshape(clicks, (-1, channels[0].ndim))[:, -2:]
    answers = np.array([[_answers(plane, size, places) for size in sizes] for plane in planes])
    answers /= np.median(answers.max(axis=1), axis=1).clip(1e-30)[:, None, None] ** 0.5
    strongest = answers.max(axis=1).argmax(axis=0)
    curves = answers[strongest, :, np.arange(answers.shape[2])]
    curve = (curves / curves.max(axis=1, keepdims=True).clip(1e-30)).mean(axis=0)
    if not curve.max() > 0:
        return _FALLBACK
    best = summits(curve, np.array([[curve.argmax()]]))[0, 0]
    return float(f"{np.interp(best, np.arange(len(sizes)), sizes):.2g}")


def first_guess(field: Field, *, bright_field: bool) -> Sightings:
    """Find round blobs of a cell's size in each channel; in bright field, dark ones."""
    signal = field.signal.mean(axis=0, keepdims=True) if bright_field else field.signal
    sigmas, parts = _ROUNDNESS / 1.3 * field.cell * (len(signal[0]) > 1, 1, 1), []
    for index, channel in enumerate(signal):
        answer = _band_pass(channel, sigmas.tolist())
        evident = 0.25 if bright_field else _EVIDENT
        tops = local_maxima(answer, evident / 3, radius=2)
        turns = np.linspace(0, np.pi, 6, endpoint=False)
        ring = np.array([0 * turns, np.sin(turns), np.cos(turns)]).T * 0.75 * field.cell
        sides = (values_at(answer, tops[:, None] + (w * ring).round().astype(int)) for w in (1, -1))
        # Fibres and the tissue's edge go on to both sides.
        heights = (values_at(answer, tops) - np.minimum(*sides).max(axis=1).clip(0)).clip(0)
        evident = max(evident, 0.22 * np.sort(heights)[-15:].mean()) if len(tops) else evident
        scores = heights**2 / (heights**2 + evident**2)
        sizes = np.tile(field.cell[1:], (len(tops), 1))
        parts.append(Sightings(summits(answer, tops), sizes, scores, np.full(len(tops), index)))
    return thin(Sightings.joined(parts), field.cell)


def _band_pass(image: FloatArray, sigmas: Sequence[float]) -> FloatArray:
    return gaussian(image, sigmas) - gaussian(image, [1.7 * sigma for sigma in sigmas])


def _answers(plane: FloatArray, size: float, places: FloatArray) -> FloatArray:
    """Return how much each place looks like a disc this wide."""
    grid = [max(round(side * 8 / size), 1) for side in plane.shape] if size > 8 else plane.shape
    zoom = np.divide(grid, plane.shape)
    answer = _band_pass(resize(plane, grid), (_ROUNDNESS / 1.3 * size * zoom).tolist())
    near = np.indices((3, 3)).reshape(2, -1).T - 1
    pixels = ((places + 0.5) * zoom - 0.5).round().astype(int)
    return np.asarray(values_at(answer, pixels[:, None] + near).max(axis=1))
