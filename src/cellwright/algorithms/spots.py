"""Diffraction-limited spots, in 2D and 3D, with their strength in units of the noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.peaks import local_maxima, summits, values_around, values_at
from cellwright.algorithms.threads import spread
from cellwright.arrays import Array, BoolArray, FloatArray, IntArray

FAINTEST = 3.5
"""Weaker peaks are not even candidates."""

NOISE_CEILING = 6.0
"""The strength that noise does not reach."""

_SAMPLE = 30_000


@dataclass(frozen=True, eq=False)
class Peaks:
    """Sub-pixel places (N, D), heights over the noise, and whether the camera was saturated."""

    places: FloatArray
    strengths: FloatArray
    saturated: BoolArray

    def only(self, rows: Array) -> "Peaks":
        """Return some of them."""
        return Peaks(self.places[rows], self.strengths[rows], self.saturated[rows])

    def joined(self, other: "Peaks") -> "Peaks":
        """Return these and some more."""
        return Peaks(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )


def find_peaks(
    image: Array,
    sigmas: Sequence[float],
    /,
    *,
    within: BoolArray | None = None,
    noise: float | None = None,
    threads: int = 1,
) -> tuple[Peaks, float]:
    """Find the maxima of a difference of Gaussians, one twice as wide as the other; and the noise.

    Parameters
    ----------
    sigmas : sequence of float
        The width of a spot along each axis, in pixels.
    within : array, optional
        Where to measure the noise, such as inside nuclei. Their texture then counts as noise.
    """
    pixels = np.ascontiguousarray(image, np.float32)
    present = _unmasked(pixels)
    widths = [np.asarray(sigmas), 2 * np.asarray(sigmas)]
    fine, wide = spread(partial(_smooth, pixels, present), widths, threads)
    response = np.subtract(fine, wide, out=wide)
    sample = _sample(pixels.shape, within, present)
    gains = partial(_edge_gains, pixels.shape, widths)
    noise = noise or _noise(
        values_at(response, sample) / gains(sample), values_at(pixels, sample), widths
    )
    if not noise:
        return Peaks(np.empty((0, image.ndim)), np.empty(0), np.empty(0, bool)), noise
    tops = local_maxima(response, FAINTEST * noise)
    heights = values_at(response, tops) - _ridges(response, tops, sigmas[-1])
    strengths = heights / (noise * gains(tops))
    left = (strengths > FAINTEST) & ~_is_hot(pixels, tops, fine, response)
    tops, strengths = tops[left], strengths[left]
    strengths /= _roughness(pixels, tops, sample, sigmas[-1])
    peaks = Peaks(summits(response, tops), strengths, np.zeros(len(tops), bool))
    return _mend_saturated(peaks.only(strengths > FAINTEST), pixels, sigmas), noise


def across_scales(found: Sequence[Peaks], sigmas: Sequence[FloatArray]) -> Peaks:
    """Keep each peak at the scale where it is strongest."""
    from scipy.spatial import KDTree  # noqa: PLC0415  Slow to load.

    beaten = [np.zeros(len(peaks.strengths), bool) for peaks in found]
    for coarse in range(1, len(found)):
        tree = KDTree(found[coarse].places / sigmas[coarse])
        for fine in range(coarse):
            nearest = tree.query(found[fine].places / sigmas[coarse], distance_upper_bound=2)
            gaps, rivals = map(np.asarray, nearest)
            near = np.flatnonzero(np.isfinite(gaps))
            wins = found[fine].strengths[near] >= found[coarse].strengths[rivals[near]]
            beaten[fine][near[~wins]], beaten[coarse][rivals[near[wins]]] = True, True
    first, *rest = (peaks.only(~lost) for peaks, lost in zip(found, beaten, strict=True))
    for peaks in rest:
        first = first.joined(peaks)
    return first


def automatic_threshold(strengths: FloatArray, /) -> float:
    """Return the ceiling of the noise or, where spots stand well clear of specks, the gap between.

    Examples
    --------
    >>> automatic_threshold(np.array([4, 5, 9, 12, 15, 20.0]))
    6.0
    >>> automatic_threshold(np.array([6.1, 6.3, 6.5, 7, 8, 9, 49, 50, 60, 70.0]))
    20.0
    """
    logs = np.sort(np.log(strengths[strengths > NOISE_CEILING]))
    below = np.arange(1, len(logs))
    if len(logs) < 6:
        return NOISE_CEILING
    lower, upper = logs.cumsum()[:-1] / below, logs[::-1].cumsum()[-2::-1] / below[::-1]
    split = int(np.argmax(below * below[::-1] * (upper - lower) ** 2))  # Otsu's.
    middle = (lower[split] + upper[split]) / 2
    weak, gap, strong = (
        np.count_nonzero(np.abs(logs - level) < (upper - lower)[split] / 4)
        for level in (lower[split], middle, upper[split])
    )
    # Specks are the tail of the background, and grow in number towards it. Dim spots do not.
    specks = np.quantile(logs[: split + 1], 0.3) < np.log(1.6 * NOISE_CEILING)
    clear = upper[split] - lower[split] > np.log(3) and gap <= 0.4 * min(weak, strong)
    # Deconvolution leaves so little noise that its faintest ripples stand out.
    ripples = np.quantile(logs, 0.75) - np.log(20)
    level = max(ripples, middle if specks and clear and strong > 2 else 0)
    return max(float(f"{np.exp(level):.2g}"), NOISE_CEILING)


def intensities(image: Array, places: FloatArray, sigmas: Sequence[float], /) -> FloatArray:
    """Sum the light within 3.6 widths of each place, less the median of the shell around."""
    reach = np.ceil(5.5 * np.asarray(sigmas)).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(len(reach), -1).T - reach
    radii = np.linalg.norm(offsets / sigmas, axis=1)
    core, shell = offsets[radii <= 3.6], offsets[(radii > 4) & (radii <= 5.5)]
    sums, pixels = np.empty(len(places)), places.round().astype(int)
    image = np.ascontiguousarray(image)
    for start in range(0, len(places), 1000):
        some = pixels[start : start + 1000]
        ground = np.median(values_around(image, some, shell), axis=1)
        light = values_around(image, some, core).sum(axis=1, dtype=float)
        sums[start : start + 1000] = light - len(core) * ground
    return sums


def _unmasked(pixels: FloatArray) -> BoolArray | None:
    """Return the pixels that were left where a mask has zeroed others.

    A mask leaves a cliff around solid ground. Darkness, or a subtracted background, does not.
    """
    if pixels.min() != 0 or np.count_nonzero(pixels.ravel()[::7] == 0) < pixels.size / 700:
        return None
    present = pixels != 0
    solid = gaussian(present, (0, 0.7, 0.7)[-pixels.ndim :]) > 0.97
    if np.count_nonzero(solid) <= 0.6 * np.count_nonzero(present):
        return None
    rim = gaussian(present, (0, 0.4, 0.4)[-pixels.ndim :])[present] < 0.97
    cliff = rim.any() and np.median(pixels[present][rim]) > 0.4 * np.median(pixels[solid])
    return present if cliff else None


def _smooth(pixels: FloatArray, present: BoolArray | None, sigmas: FloatArray) -> FloatArray:
    smooth = gaussian(pixels, sigmas.tolist())
    if present is None:
        return smooth
    return np.where(present, smooth / gaussian(present, sigmas.tolist()).clip(1e-6), np.float32(0))


def _sample(shape: tuple[int, ...], *masks: BoolArray | None) -> IntArray:
    """Return some pixels, spread over all that lie in the masks, or over the image if few do."""
    size = int(np.prod(shape))
    flat = np.arange(0, size, size // (4 * _SAMPLE) | 1)
    for mask in masks:
        if mask is not None and np.count_nonzero(inside := mask.ravel()[flat]) >= 100:
            flat = flat[inside]
    return np.column_stack(np.unravel_index(flat[:: len(flat) // _SAMPLE + 1], shape))


def _noise(responses: FloatArray, values: FloatArray, widths: Sequence[FloatArray]) -> float:
    """Return the robust deviation. Where photons are few, single ones must not pass for spots."""
    steps = np.diff(np.unique(values))
    quantum = max(steps.min(), 1e-4 * np.ptp(values)) if len(steps) else float(values[0] % 1 == 0)
    fine, wide = (np.prod(np.minimum(1 / np.sqrt(2 * np.pi) / each, 1)) for each in widths)
    deviation = 1.4826 * np.median(np.abs(responses - np.median(responses)))
    deviation *= 1 + 0.6 * np.mean(values == values.min())  # Clipped noise has a longer tail.
    return float(np.hypot(deviation, 1.3 * quantum * (fine - wide)))


def _edge_gains(shape: tuple[int, ...], widths: Sequence[FloatArray], at: IntArray) -> FloatArray:
    """Return how much more noise the filter passes at some pixels, since it repeats the edge."""
    near, inner = np.ones((3, len(at))), np.ones((3, 1))
    for size, fine, wide, places in zip(shape, *widths, at.T, strict=True):
        impulses = np.eye(min(size, 2 * int(3 * wide + 1) + 1))
        f, w = (gaussian(impulses, (float(sigma), 0)) for sigma in (fine, wide))
        sums, middle = np.array([f * f, w * w, f * w]).sum(axis=2), (len(f) - 1) // 2
        near *= sums[:, np.minimum(np.minimum(places, size - 1 - places), middle)]
        inner *= sums[:, middle, None]
    return np.asarray(np.sqrt(np.maximum((1, 1, -2) @ near / ((1, 1, -2) @ inner).clip(1e-12), 1)))


def _in_plane(ndim: int, offsets: Sequence[Sequence[int]] | IntArray) -> IntArray:
    return np.pad(offsets, ((0, 0), (ndim - 2, 0)))


def _ridges(response: FloatArray, tops: IntArray, sigma: float) -> FloatArray:
    """Return the height of the ridge that runs through each peak, as along a glowing nucleus."""
    turns = np.linspace(0, np.pi, 8, endpoint=False)
    ring = np.round(3.2 * sigma * np.array([np.sin(turns), np.cos(turns)])).astype(int).T
    sides = (values_around(response, tops, _in_plane(response.ndim, w * ring)) for w in (1, -1))
    return np.asarray(np.minimum(*sides).max(axis=1).clip(0))


def _roughness(pixels: FloatArray, tops: IntArray, sample: IntArray, sigma: float) -> FloatArray:
    """Return how much noisier than usual it is beside each peak, as where the ground is bright."""

    def bends(at: IntArray, offsets: IntArray) -> FloatArray:
        left, middle, right = (
            values_around(pixels, at, _in_plane(pixels.ndim, np.add(offsets, (0, way))))
            for way in (-1, 0, 1)
        )
        return np.asarray(np.abs(right + left - 2 * middle))

    def typical(sizes: FloatArray) -> FloatArray:
        """Average the lower three quarters: robust and, unlike a median, not stepped."""
        return np.asarray(np.sort(sizes)[..., : 3 * sizes.shape[-1] // 4 + 1].mean(axis=-1))

    if not (usual := typical(bends(sample[::4], np.zeros((1, 2), int))[:, 0])):
        return np.ones(len(tops))
    ring = np.mgrid[-9:10:2, -9:10:2].reshape(2, -1).T
    ring = np.round(ring[np.hypot(*ring.T) > 4] * sigma).astype(int)
    window = bends(tops, ring)
    halves = [typical(window[:, side * along > 0]) for along in ring.T for side in (1, -1)]
    return np.asarray(np.clip(np.max(halves, axis=0) / usual / 1.3, 1, 4))


def _is_hot(
    pixels: FloatArray, tops: IntArray, fine: FloatArray, response: FloatArray
) -> BoolArray:
    """Say which peaks are one bright pixel, whose neighbours get none of its light."""
    ground = values_at(fine, tops) - 1.33 * values_at(response, tops)
    sides = _in_plane(pixels.ndim, [(0, 1), (0, -1), (1, 0), (-1, 0)])
    neighbours = values_around(pixels, tops, sides).mean(axis=1)
    return np.asarray(neighbours - ground < 0.07 * (values_at(pixels, tops) - ground))


def _mend_saturated(peaks: Peaks, pixels: FloatArray, sigmas: Sequence[float]) -> Peaks:
    """Make one spot of each small patch at the camera's limit, whose rim gives several peaks."""
    tops, limit = peaks.places.round().astype(int), pixels.max()
    touching = values_at(pixels, tops) == limit
    if not touching.any() or np.count_nonzero(full := pixels == limit) < 4:
        return peaks
    patches, _ = ndi.label(full)
    own, boxes = values_at(patches, tops), ndi.find_objects(patches)
    places, kept = peaks.places.copy(), ~touching
    for patch in np.unique(own[touching]):
        box, rows = boxes[patch - 1], np.flatnonzero(own == patch)
        inside, best = np.argwhere(patches[box] == patch), rows[peaks.strengths[rows].argmax()]
        kept[best] = np.ptp(inside[:, -2:], axis=0).max() < 12 * sigmas[-1]
        if len(inside) > 4:
            places[best] = inside.mean(axis=0) + [side.start for side in box]
    return Peaks(places, peaks.strengths, touching).only(kept)
