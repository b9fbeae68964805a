"""What `coloc` learns from clicks."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from cellwright.arrays import Array
from cellwright.methods.coloc.classes import Vocabulary
from cellwright.methods.detector.model import Detector, Plan


@dataclass(frozen=True)
class Assay:
    """What the clicks showed about the images and the markers.

    Attributes
    ----------
    channels : tuple of int
        Those that the detector saw, of the examples' `count`, which have `names` or none.
    diameter : float
        In pixels, of `pixel` micrometres if that is known.
    homes : tuple
        For each marker, the channel among `channels` that is its own, if any.
    faintest : tuple of float
        For each marker, the signal in that channel below which no cell has it.
    combines : tuple of tuple of bool
        Which pairs of markers one cell can have.
    everyone : int, optional
        The marker that nearly all cells have, such as DAPI.
    combinations : str
        The setting that `combines` came from.
    """

    count: int
    names: tuple[str, ...]
    channels: tuple[int, ...]
    diameter: float
    pixel: float | None
    words: Vocabulary
    homes: tuple[int | None, ...]
    faintest: tuple[float, ...]
    combines: tuple[tuple[bool, ...], ...]
    everyone: int | None
    combinations: str


@dataclass(frozen=True, eq=False)
class ColocModel:
    """Both parts, or neither: then blobs are the first guess."""

    assay: Assay | None = None
    detector: Detector | None = None

    @property
    def cell(self) -> int:
        """The width, in pixels, at which cells are looked at."""
        return self.detector.design.plan.cell if self.detector else Plan.cell

    def to_arrays(self) -> dict[str, Array]:
        """Return all that the model knows."""
        text = json.dumps(self.assay and asdict(self.assay)).encode()
        return {
            "assay": np.frombuffer(text, "u1"),
            **(self.detector.to_arrays() if self.detector else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model; raise KeyError or ValueError if the arrays are not one."""
        assay: Assay | None = TypeAdapter(Assay | None).validate_json(arrays["assay"].tobytes())
        detector = Detector.from_arrays(arrays)
        if assay and detector:
            count, seen = len(assay.words.markers), detector.design.channels
            lengths = {len(assay.homes), len(assay.faintest), *np.shape(assay.combines)}
            homes = all(home is None or 0 <= home < seen for home in assay.homes)
            if lengths == {count} and homes and len(assay.channels) == seen and assay.diameter >= 1:
                return cls(assay, detector)
        if assay or detector:
            raise ValueError("the detector does not fit its markers")
        return cls()
