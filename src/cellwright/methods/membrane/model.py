"""What `membrane` learns from strokes and answers."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cellwright.algorithms.classifiers import Machine, Stumps
from cellwright.arrays import Array, ByteArray, FloatArray
from cellwright.core.image import Image
from cellwright.methods.membrane.evidence import FEATURES
from cellwright.methods.membrane.teaching import Pairs


def signature(image: Image) -> ByteArray:
    """Return 8 bytes by which a model knows an image that taught it."""
    return np.frombuffer(bytes.fromhex(image.fingerprint[:16]), np.uint8)


@dataclass(frozen=True, eq=False)
class MembraneModel:
    """How walls are judged.

    Attributes
    ----------
    teachers : (K, 8) array
        The `signature` of each image that taught it, in order.
    weights : (K + 1, F) array
        The default's weights for each of those images, and last, for all others.
    classifier : Machine or Stumps, optional
        The published algorithm's.
    """

    teachers: ByteArray
    weights: FloatArray
    pairs: Pairs
    classifier: Machine | Stumps | None = None

    def weights_before(self, image: Image) -> FloatArray:
        """Return the weights as they were when an image was first marked; for others, the last.

        So neither its own marks nor those of later images regroup cells that were checked.
        """
        known = (self.teachers == signature(image)).all(axis=1) if len(self.teachers) else []
        return np.asarray(self.weights[np.append(known, True).argmax()])

    def to_arrays(self) -> dict[str, Array]:
        """Return all that the model knows."""
        own = {"teachers": self.teachers, "weights": self.weights, **vars(self.pairs)}
        fitted = vars(self.classifier) if self.classifier else {}
        return {**own, **{f"classifier.{name}": array for name, array in fitted.items()}}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model; raise KeyError or ValueError if the arrays are not one."""
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("the model holds impossible numbers")
        classifier = None
        for kind in (Machine, Stumps):
            keys = [f"classifier.{field.name}" for field in fields(kind)]
            if keys[0] in arrays:
                classifier = kind(*(arrays[key] for key in keys))
                classifier.decide(np.zeros((1, 2))).item()
        teachers, real = arrays["teachers"].reshape(-1, 8), arrays["real"].astype(bool).ravel()
        features = arrays["features"].reshape(len(real), 2 if classifier else len(FEATURES))
        weights = arrays["weights"].reshape(len(teachers) + 1, len(FEATURES))
        return cls(teachers, weights, Pairs(features, real), classifier)
