"""A small U-shaped convolutional network, evaluated with matrix products, in 2D and 3D."""

from collections.abc import Mapping

import numpy as np
from threadpoolctl import ThreadpoolController

from cellwright.algorithms.kernel import Scalar, kernel
from cellwright.algorithms.threads import spans, spread
from cellwright.arrays import FloatArray

Weights = Mapping[str, FloatArray]
"""For each layer, ``NAME.weight`` ([planes,] rows, columns, inputs, outputs) and ``NAME.bias``."""

STRIDE = 8
_BAND = 1 << 17  # Values whose patches are multiplied at once; they fit the processor's cache.
_LIBRARIES = ThreadpoolController()


def evaluate(weights: Weights, features: FloatArray, /, *, threads: int = 1) -> FloatArray:
    """Map ([Z,] Y, X, inputs) features to ([Z,] Y, X, outputs) predictions."""

    def layer(name: str, values: FloatArray, stride: int = 1, floor: float = 0) -> FloatArray:
        weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return _convolve(values, weight, bias, stride, floor, threads)

    def enlarge(name: str, values: FloatArray, onto: FloatArray) -> FloatArray:
        _add_unfolded(_as_stack(layer(name, values, floor=-np.inf)), _as_stack(onto))
        return onto

    shape = features.shape[:-1]
    features = np.pad(features, [*((0, -size % STRIDE) for size in shape), (0, 0)], "symmetric")
    padded = features.shape[:-1]
    outputs = len(weights["head.bias"]) // 2 ** len(shape)
    # The products are too small for BLAS to share out well; whole bands are shared instead.
    with _LIBRARIES.limit(limits=1, user_api="blas"):
        features = layer("fine1", features, 2)  # Each is large, and goes once it has served.
        fine = layer("fine2", features)
        del features
        middle = layer("middle2", layer("middle1", fine, 2))
        coarse = layer("coarse3", layer("coarse2", layer("coarse1", middle, 2)))
        middle = layer("middle3", enlarge("up_middle", coarse, middle))
        fine = layer("fine3", enlarge("up_fine", middle, fine))
        fine = layer("fine4", fine)
        result = enlarge("head", fine, np.zeros((*padded, outputs), np.float32))
    return result[tuple(map(slice, shape))]


def _as_stack(values: FloatArray) -> FloatArray:
    return values.reshape(-1, *values.shape[-3:])


def _convolve(
    values: FloatArray,
    weight: FloatArray,
    bias: FloatArray,
    stride: int,
    floor: float,
    threads: int,
) -> FloatArray:
    """Convolve with zeros beyond the edge, add the bias, and cut off what is below `floor`."""
    shape = [size // stride for size in values.shape[:-1]]
    result = np.empty((*shape, len(bias)), np.float32)
    matrix, rows = weight.reshape(-1, len(bias)), result.reshape(-1, shape[-1], len(bias))
    source, planes, size = _as_stack(values), len(weight) if len(shape) == 3 else 1, len(weight)
    band = max(_BAND // (shape[-1] * len(matrix)), 1)

    def convolve_rows(span: tuple[int, int]) -> None:
        patches = np.empty((band, shape[-1], planes, size, size * values.shape[-1]), np.float32)
        _convolve_rows(source, matrix, bias, stride, np.float32(floor), *span, patches, rows)

    spread(convolve_rows, spans(len(rows), min(32 * band, len(rows) // 4 + 1)), threads)
    return result


@kernel
def _convolve_rows(
    values: FloatArray,
    matrix: FloatArray,
    bias: FloatArray,
    stride: int,
    floor: Scalar,
    start: int,
    stop: int,
    patches: FloatArray,
    result: FloatArray,
) -> None:
    biases = bias.repeat(result.shape[1]).reshape(len(bias), -1).T.copy().ravel()
    for top in range(start, stop, len(patches)):
        used = patches[: stop - top]
        _gather(values, top, stride, used)
        band = result[top : top + len(used)]
        np.dot(used.reshape(-1, len(matrix)), matrix, band.reshape(-1, len(bias)))
        for row in band.reshape(len(band), -1):
            for i in range(len(row)):
                row[i] = max(row[i] + biases[i], floor)


@kernel
def _gather(values: FloatArray, top: int, stride: int, patches: FloatArray) -> None:
    """Copy the neighbourhood of each output voxel into `patches`, with zeros beyond the edge."""
    depth, height, width, channels = values.shape
    planes, size, run = patches.shape[2:]
    margin = (size - stride + 1) // 2
    line = np.zeros((width + 2 * margin) * channels, np.float32)
    inner = line[margin * channels :]
    for row in range(len(patches)):
        plane, output_row = divmod(top + row, height // stride)
        for layer in range(planes):
            for tap in range(size):
                z = plane * stride + layer - margin * (planes > 1)
                y = output_row * stride + tap - margin
                source = values[min(max(z, 0), depth - 1), min(max(y, 0), height - 1)].ravel()
                present = np.float32(0 <= z < depth and 0 <= y < height)
                for i in range(len(source)):
                    inner[i] = present * source[i]
                for x in range(patches.shape[1]):
                    window = line[x * stride * channels :]
                    for i in range(run):
                        patches[row, x, layer, tap, i] = window[i]


@kernel
def _add_unfolded(values: FloatArray, onto: FloatArray) -> None:
    """Trade channels for resolution: each voxel holds those of the 2 x 2 [x 2] that it becomes."""
    planes, run = len(onto) // len(values), 2 * onto.shape[3]
    for z in range(onto.shape[0]):
        for y in range(onto.shape[1]):
            target, source = onto[z, y].reshape(-1, run), values[z // planes, y // 2]
            first = np.uint64((z % planes * 2 + y % 2) * run)
            for x in range(len(target)):
                for i in range(np.uint64(run)):
                    target[x, i] += source[x, first + i]
