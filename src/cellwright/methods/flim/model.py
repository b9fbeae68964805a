"""The classes of an experiment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cellwright.arrays import Array, ByteArray, FloatArray


@dataclass(frozen=True, eq=False)
class FlimModel:
    """The lifetime of each class, rising. Without any, each image has classes of its own.

    Attributes
    ----------
    edges, classes : arrays
        For the algorithms that go by lifetime alone: where intervals meet, and the class of each.
    kind : str
        What the lifetimes mean, as in `Field`.
    """

    lifetimes: FloatArray = field(default_factory=lambda: np.empty(0))
    edges: FloatArray = field(default_factory=lambda: np.empty(0))
    classes: ByteArray = field(default_factory=lambda: np.ones(1, np.uint8))
    kind: str = ""

    def to_arrays(self) -> dict[str, Array]:
        """Return all that the model knows."""
        return {**vars(self), "kind": np.frombuffer(self.kind.encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model; raise KeyError or ValueError if the arrays are not one."""
        lifetimes, edges = arrays["lifetimes"].ravel(), arrays["edges"].ravel()
        classes = arrays["classes"].astype(np.uint8).reshape(len(edges) + 1)
        sound = all(np.isfinite(x).all() and (np.diff(x) >= 0).all() for x in (lifetimes, edges))
        if not sound or len(lifetimes) > 255 or classes.max() > max(len(lifetimes), 1):
            raise ValueError("the model holds impossible classes")
        return cls(lifetimes, edges, classes, arrays["kind"].tobytes().decode())
