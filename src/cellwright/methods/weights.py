"""The fitted weights that ship with the methods."""

from functools import cache
from importlib.resources import files

import numpy as np
import safetensors.numpy

from cellwright.algorithms.network import Weights


@cache
def shipped(method: str, name: str) -> Weights:
    """Return one file of a method's folder of weights, in float32."""
    stored = (files(f"{__package__}.{method}") / "weights" / f"{name}.safetensors").read_bytes()
    return {key: array.astype(np.float32) for key, array in safetensors.numpy.load(stored).items()}
