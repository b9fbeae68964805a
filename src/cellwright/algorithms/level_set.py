"""The level set of Li, Xu, Gui and Fox (2005), which needs no re-initialisation; in 2D and 3D."""

import numpy as np
from scipy import ndimage as ndi

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.kernel import Scalar, inline, kernel
from cellwright.algorithms.threads import spread
from cellwright.arrays import Array, BoolArray, FloatArray, IntArray

_TAU, _LENGTH, _AREA, _WIDTH = map(np.float32, (5, 5, 1.5, 1.5))
_RIM = 3
_ROUND = 20  # Steps between two looks at the area.
_AT_REST = 0.05  # In pixels, for that many steps.
_ZERO, _HALF, _ONE, _TWO = map(np.float32, (0, 0.5, 1, 2))


def edge_indicator(image: Array, /, *, sigma: float = 1.5) -> FloatArray:
    """Return g = 1 / (1 + |∇G * I|²) of an image that runs from 0 to 255."""
    smooth = gaussian(image, sigma)
    squares = (np.gradient(smooth, axis=n) ** 2 for n, size in enumerate(image.shape) if size > 1)
    return 1 / sum(squares, np.ones_like(smooth))


def tighten(
    objects: IntArray, edges: FloatArray, /, *, margin: int = 3, most: int = 400, threads: int = 1
) -> BoolArray:
    """Start `margin` pixels outside each object, and shrink onto its edge until its area settles.

    Parameters
    ----------
    edges : array
        From `edge_indicator`.
    most : int
        The most steps for one object.
    """

    def evolve(numbered: tuple[int, tuple[slice, ...]]) -> tuple[tuple[slice, ...], BoolArray]:
        label, tight = numbered
        box = tuple(slice(max(s.start - margin - 1, 0), s.stop + margin + 1) for s in tight)
        # A blurred straight edge falls to 2.3% at two widths from where it was.
        start = gaussian(objects[box] == label, margin / 2) > 0.023
        phi = np.pad(np.where(start, -_TWO, _TWO), _RIM, constant_values=2)
        strides = tuple(stride // phi.itemsize for stride in phi.strides)
        phi = _evolve(phi.ravel(), np.pad(edges[box], _RIM).ravel(), strides, most).reshape(
            phi.shape
        )
        return box, phi[(slice(_RIM, -_RIM),) * phi.ndim] < 0

    boxes = [each for each in enumerate(ndi.find_objects(objects), 1) if each[1]]
    inside = np.zeros(objects.shape, bool)
    for box, part in spread(evolve, boxes, threads):
        inside[box] |= part
    return inside


@kernel
def _evolve(phi: FloatArray, g: FloatArray, strides: tuple[int, ...], most: int) -> FloatArray:
    """Step a flattened box. Rows run into each other only in its rim, where φ stays flat."""
    normals, following = np.zeros((len(strides), len(phi)), np.float32), phi.copy()
    scratch, area = np.empty((3, 1024), np.float32), -1.0
    for _ in range(most // _ROUND):
        for _ in range(_ROUND):
            for start in range(strides[0], len(phi) - strides[0], scratch.shape[1]):
                stop = min(start + scratch.shape[1], len(phi) - strides[0])
                _find_normals(phi, strides, start, stop, scratch[0], normals)
            for start in range(strides[0], len(phi) - strides[0], scratch.shape[1]):
                stop = min(start + scratch.shape[1], len(phi) - strides[0])
                _step(phi, g, normals, strides, start, stop, scratch, following)
            phi, following = following, phi
        before, (area, outline) = area, _area_and_outline(phi)
        if abs(area - before) <= _AT_REST * outline:
            break
    return phi


@kernel
def _area_and_outline(phi: FloatArray) -> tuple[float, float]:
    area, outline = _ZERO, _ZERO
    for i in range(len(phi)):
        area += min(max(_HALF - phi[i], _ZERO), _ONE)
        outline += _dirac(phi[i])
    return float(area), float(outline)


@kernel
def _find_normals(
    phi: FloatArray,
    strides: tuple[int, ...],
    start: int,
    stop: int,
    lengths: FloatArray,
    normals: FloatArray,
) -> None:
    count = stop - start
    for i in range(count):
        lengths[i] = np.float32(1e-10)
    for axis, stride in enumerate(strides):
        ahead, behind, slope = phi[start + stride :], phi[start - stride :], normals[axis, start:]
        for i in range(count):
            slope[i] = ahead[i] - behind[i]
            lengths[i] += slope[i] * slope[i]
    for i in range(count):
        lengths[i] = _ONE / np.sqrt(lengths[i])
    for axis in range(len(strides)):
        slope = normals[axis, start:]
        for i in range(count):
            slope[i] *= lengths[i]


@kernel
def _step(
    phi: FloatArray,
    g: FloatArray,
    normals: FloatArray,
    strides: tuple[int, ...],
    start: int,
    stop: int,
    scratch: FloatArray,
    following: FloatArray,
) -> None:
    """Add τ[μ(∇²φ − div n) + λδ(φ) div(g n) + νδ(φ) g]."""
    count, evening, pull = stop - start, scratch[1], scratch[2]
    own, edge, result = phi[start:], g[start:], following[start:]
    mu = np.float32(0.08 / len(strides))  # The step is stable while τμ < 1 / (2 dimensions).
    for i in range(count):
        evening[i], pull[i] = _ZERO, _ZERO
    for axis, stride in enumerate(strides):
        up, down = start + stride, start - stride
        phi_up, phi_down, g_up, g_down = phi[up:], phi[down:], g[up:], g[down:]
        n, n_up, n_down = normals[axis, start:], normals[axis, up:], normals[axis, down:]
        for i in range(count):
            bend = _HALF * (n_up[i] - n_down[i])
            evening[i] += phi_up[i] + phi_down[i] - _TWO * own[i] - bend
            pull[i] += _HALF * (g_up[i] - g_down[i]) * n[i] + edge[i] * bend
    for i in range(count):
        external = _dirac(own[i]) * (_LENGTH * pull[i] + _AREA * edge[i])
        result[i] = own[i] + _TAU * (mu * evening[i] + external)


@inline
def _dirac(phi: Scalar) -> Scalar:
    """Return cos²(πφ / 2ε) / ε within ε of zero. Unlike the cosine, its series is vectorised."""
    x = np.float32(np.pi / 2) * min(abs(phi) / _WIDTH, _ONE)
    x *= x
    cosine = _ONE + x * (-_HALF + x * (np.float32(0.04164) - x * np.float32(0.001320)))
    return cosine * cosine / _WIDTH
