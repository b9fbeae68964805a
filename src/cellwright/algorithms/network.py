"""A small U-shaped convolutional network, evaluated with matrix products."""

from collections.abc import Mapping

import numpy as np

from cellwright.algorithms.kernel import kernel
from cellwright.arrays import FloatArray

Weights = Mapping[str, FloatArray]
"""For each layer, ``NAME.weight`` (rows, columns, inputs, outputs) and ``NAME.bias``."""

STRIDE = 8
_BAND = 2048  # Pixels whose patches are multiplied at once; they fit the processor's cache.


def evaluate(weights: Weights, features: FloatArray, /) -> FloatArray:
    """Map (Y, X, inputs) features to (Y, X, outputs) predictions."""

    def convolve(name: str, values: FloatArray, stride: int = 1) -> FloatArray:
        return _convolve(values, weights[f"{name}.weight"], weights[f"{name}.bias"], stride)

    def layer(name: str, values: FloatArray, stride: int = 1) -> FloatArray:
        result = convolve(name, values, stride)
        return np.maximum(result, 0, out=result)

    height, width = features.shape[:2]
    padded = np.pad(features, [(0, -height % STRIDE), (0, -width % STRIDE), (0, 0)], "symmetric")
    fine = layer("fine2", layer("fine1", padded, 2))
    middle = layer("middle2", layer("middle1", fine, 2))
    coarse = layer("coarse3", layer("coarse2", layer("coarse1", middle, 2)))
    middle = layer("middle3", middle + _unfold(convolve("up_middle", coarse)))
    fine = layer("fine4", layer("fine3", fine + _unfold(convolve("up_fine", middle))))
    return _unfold(convolve("head", fine))[:height, :width]


def _unfold(values: FloatArray) -> FloatArray:
    """Trade channels for resolution: (Y, X, 4C) becomes (2Y, 2X, C)."""
    height, width = values.shape[:2]
    return values.reshape(height, width, 2, -1).swapaxes(1, 2).reshape(2 * height, 2 * width, -1)


def _convolve(values: FloatArray, weight: FloatArray, bias: FloatArray, stride: int) -> FloatArray:
    size, outputs = len(weight), len(bias)
    height, width = (length // stride for length in values.shape[:2])
    result = np.empty((height, width, outputs), np.float32)
    rows = max(1, _BAND // width)
    patches = np.empty((rows, width, size, size * values.shape[2]), np.float32)
    for top in range(0, height, rows):
        band = result[top : top + rows].reshape(-1, outputs)
        used = patches[: len(band) // width]
        _gather(values, top, stride, used)
        np.matmul(used.reshape(len(band), -1), weight.reshape(-1, outputs), out=band)
        band += bias
    return result


@kernel
def _gather(values: FloatArray, top: int, stride: int, patches: FloatArray) -> None:
    """Copy the neighbourhood of each output pixel into `patches`, with zeros beyond the edge."""
    height, width, channels = values.shape
    size, run = patches.shape[2:]
    margin = (size - stride + 1) // 2
    line = np.zeros((width + 2 * margin) * channels, np.float32)
    inner = line[margin * channels :]
    for row in range(len(patches)):
        for tap in range(size):
            y = (top + row) * stride + tap - margin
            source = values[min(max(y, 0), height - 1)].ravel()
            present = np.float32(0 <= y < height)
            for i in range(len(source)):
                inner[i] = present * source[i]
            for x in range(patches.shape[1]):
                window = line[x * stride * channels :]
                for i in range(run):
                    patches[row, x, tap, i] = window[i]
