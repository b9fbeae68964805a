"""The spots of one channel: finding them, giving them to nuclei, and the user's corrections."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.peaks import values_at
from cellwright.algorithms.spots import Peaks, across_scales, find_peaks
from cellwright.arrays import Array, BoolArray, FloatArray, IntArray

WIDTHS = (1.0, 1.4, 2.0, 2.8)
_PUBLISHED_WIDTHS = (1.0, 1.7, 3.0)
_GRIP = 2.0  # How near, in widths of a spot, an edit must be to mean it.

Edit = tuple[bool, tuple[float, ...]]
"""Whether it adds a spot, and where."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Peaks of any strength, of one `width` in pixels. With nuclei, only those that lie in one."""

    peaks: Peaks
    width: float


def sigmas_of(width: float, steps: tuple[float, ...]) -> FloatArray:
    """Return a spot's width along each axis. A microscope draws it out along z."""
    flat = width / np.array(steps[-2:])
    return np.append(np.clip(2.5 * width / steps[0], 0.6, 3), flat)[-len(steps) :]


def find_spots(
    pixels: Array,
    nuclei: IntArray | None,
    *,
    width: float | None,
    diameter: float,
    steps: tuple[float, ...],
    threads: int,
) -> Candidates:
    """Find peaks at the given width, or else widen it for as long as the strongest gain."""
    widths = [width] if width else [w for w in WIDTHS if w <= max(diameter / 16, 1)]
    best, within = None, None if nuclei is None else nuclei > 0
    for each in widths:
        peaks = _peaks(pixels, nuclei, within, each, diameter, steps, threads)
        if best and not _stands_out(peaks) > max(1.08 * _stands_out(best.peaks), 6):
            break
        best = Candidates(peaks, each)
    assert best
    return best


def find_spots_at_all_scales(
    pixels: Array,
    nuclei: IntArray | None,
    *,
    width: float | None,
    diameter: float,
    steps: tuple[float, ...],
    threads: int,
) -> Candidates:
    """Filter at three scales, as the published algorithm does, and keep each spot's best."""
    widths = [each * (width or 1) for each in _PUBLISHED_WIDTHS]
    within = None if nuclei is None else nuclei > 0
    found = [_peaks(pixels, nuclei, within, w, diameter, steps, threads) for w in widths]
    return Candidates(across_scales(found, [sigmas_of(w, steps) for w in widths]), widths[0])


def owners_of(
    places: FloatArray, nuclei: IntArray, diameter: float, steps: tuple[float, ...]
) -> IntArray:
    """Return the nucleus of each place, or 0. One just outside belongs to the nearest."""
    pixels, reach = places.round().astype(int), max(2, diameter / 25)
    owners = np.asarray(values_at(nuclei, pixels), np.int64)
    radii = np.ceil(reach / np.array(steps)).astype(int)
    offsets = np.indices(2 * radii + 1).reshape(len(steps), -1).T - radii
    offsets = offsets[np.argsort(np.linalg.norm(offsets * steps, axis=1), kind="stable")]
    offsets = offsets[np.linalg.norm(offsets / radii, axis=1) <= 1]
    outside = np.flatnonzero(owners == 0)
    for rows in np.array_split(outside, len(outside) * len(offsets) // 1_000_000 + 1):
        near = values_at(nuclei, pixels[rows, None] + offsets)
        owners[rows] = near[np.arange(len(rows)), (near > 0).argmax(axis=1)]
    return owners


def choose_spots(
    found: Candidates, edits: Sequence[Edit], *, threshold: float, steps: tuple[float, ...]
) -> tuple[Peaks, BoolArray]:
    """Return the peaks above a threshold, with edits applied in order; and which were added.

    A spot that is added near a weaker peak takes that one's place.
    """
    peaks, sigmas = found.peaks, sigmas_of(found.width, steps)
    kept = peaks.strengths >= threshold
    for adds, place in edits:
        gaps = np.linalg.norm((peaks.places - place) / sigmas, axis=1)
        near = np.flatnonzero((gaps < _GRIP) & (adds | kept))
        if len(near):
            kept[near[gaps[near].argmin()]] = adds
        elif adds:
            peaks = peaks.joined(Peaks(np.array([place]), np.array([np.nan]), np.array([False])))
            kept = np.append(kept, True)
    return peaks.only(kept), ~(peaks.strengths[kept] >= threshold)


def _peaks(
    pixels: Array,
    nuclei: IntArray | None,
    within: BoolArray | None,
    width: float,
    diameter: float,
    steps: tuple[float, ...],
    threads: int,
) -> Peaks:
    peaks = find_peaks(pixels, sigmas_of(width, steps).tolist(), within=within, threads=threads)
    if nuclei is None:
        return peaks
    return peaks.only(owners_of(peaks.places, nuclei, diameter, steps) > 0)


def _stands_out(peaks: Peaks) -> float:
    """Return the median strength of the dozen strongest peaks."""
    strengths = np.sort(peaks.strengths)[::-1]
    return float(np.median(strengths[:12])) if len(strengths) else 0.0
