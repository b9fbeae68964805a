"""What `stain` learns from strokes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cellwright.algorithms.dyes import Dyes
from cellwright.algorithms.mixture import Mixture
from cellwright.arrays import Array, FloatArray
from cellwright.methods.detector.model import Detector

TRAITS = 4
_MOST_COMPONENTS = 30


def _no_nuclei() -> FloatArray:
    return np.empty((0, TRAITS))


@dataclass(frozen=True, eq=False)
class StainModel:
    """Colours and the cut-off, fixed for every image that the recipe is run on.

    Attributes
    ----------
    stained, unstained : Mixture
        The colours on each side of the graph cut.
    cutoff : float
        The amount of stain from which a cell is positive.
    weight : float
        How much a pixel's own colour counts in the cut.
    skipped, kept : (N, TRAITS) array
        The traits of nuclei that were painted to be left out, and of those that count.
    detector : Detector, optional
        Where clicks have trained one, it says which nuclei there are.
    """

    stained: Mixture
    unstained: Mixture
    dyes: Dyes
    cutoff: float
    weight: float
    skipped: FloatArray = field(default_factory=_no_nuclei)
    kept: FloatArray = field(default_factory=_no_nuclei)
    detector: Detector | None = None

    def to_arrays(self) -> dict[str, Array]:
        """Return all that the model knows."""
        mixtures = {"stained": self.stained, "unstained": self.unstained}
        return {
            **{f"{side}.{k}": v for side, m in mixtures.items() for k, v in vars(m).items()},
            "dyes": np.array([self.dyes.stain, self.dyes.counterstain]),
            "cutoff": np.array([self.cutoff]),
            "weight": np.array([self.weight]),
            "skipped": self.skipped,
            "kept": self.kept,
            **(self.detector.to_arrays() if self.detector else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model; raise KeyError or ValueError if the arrays are not one."""

        def mixture(side: str) -> Mixture:
            weights = arrays[f"{side}.weights"].ravel()
            covariances = arrays[f"{side}.covariances"].reshape(len(weights), 3, 3)
            np.linalg.cholesky(covariances)
            if not 0 < len(weights) <= _MOST_COMPONENTS or weights.min() <= 0:
                raise ValueError("a mixture has impossible weights")
            return Mixture(weights, arrays[f"{side}.means"].reshape(len(weights), 3), covariances)

        colours = arrays["dyes"].reshape(2, 3)
        if not all(np.isfinite(a).all() for a in arrays.values()) or not colours.any(axis=1).all():
            raise ValueError("the model holds impossible numbers")
        return cls(
            mixture("stained"),
            mixture("unstained"),
            Dyes(*map(tuple, colours.tolist())),
            arrays["cutoff"].item(),
            arrays["weight"].item(),
            arrays["skipped"].reshape(-1, TRAITS),
            arrays["kept"].reshape(-1, TRAITS),
            Detector.from_arrays(arrays),
        )
