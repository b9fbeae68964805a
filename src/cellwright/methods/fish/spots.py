"""The spots of one channel: finding them, giving them to nuclei, and the user's corrections."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.peaks import values_at
from cellwright.algorithms.spots import NOISE_CEILING, Peaks, across_scales, find_peaks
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
    noises: tuple[float, ...]


def sigmas_of(width: float, steps: tuple[float, ...]) -> FloatArray:
    """Return a spot's width along each axis. A microscope draws it out along z."""
    flat = width / np.array(steps[-2:])
    return np.append(np.clip(2.5 * width / steps[0], 0.6, 3), flat)[-len(steps) :]


def find_spots(
    pixels: Array,
    nuclei: IntArray | None,
    *,
    width: float | None,
    noises: tuple[float, ...],
    diameter: float,
    steps: tuple[float, ...],
    threads: int,
    multiscale: bool,
) -> Candidates:
    """Find peaks at the given width, or else widen it for as long as the strongest gain.

    With `multiscale`, filter at three scales as the published algorithm does, and keep each
    spot's best. The noise at each scale is measured unless it is given.
    """
    within = None if nuclei is None else nuclei > 0

    def at(each: float, noise: float | None = None) -> Candidates:
        sigmas = sigmas_of(each, steps).tolist()
        peaks, noise = find_peaks(pixels, sigmas, within=within, noise=noise, threads=threads)
        if nuclei is not None:
            peaks = peaks.only(owners_of(peaks.places, nuclei, diameter, steps) > 0)
        return Candidates(peaks, each, (noise,))

    if multiscale:
        widths = [each * (width or 1) for each in _PUBLISHED_WIDTHS]
        found = [at(*pair) for pair in itertools.zip_longest(widths, noises)]
        peaks = across_scales([f.peaks for f in found], [sigmas_of(w, steps) for w in widths])
        return Candidates(peaks, widths[0], tuple(each.noises[0] for each in found))
    best = at(width or WIDTHS[0], *noises)
    for wider in (w for w in WIDTHS[1:] if not width and w <= diameter / 16):
        rival = at(wider)
        if not _stands_out(rival.peaks) > max(1.08 * _stands_out(best.peaks), NOISE_CEILING):
            break
        best = rival
    return best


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


def _stands_out(peaks: Peaks) -> float:
    """Return the median strength of the dozen strongest peaks."""
    strengths = np.sort(peaks.strengths)[::-1]
    return float(np.median(strengths[:12])) if len(strengths) else 0.0
