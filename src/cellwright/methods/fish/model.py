"""What `fish` learns from its examples."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from cellwright.arrays import Array, FloatArray, IntArray


@dataclass(frozen=True)
class Probe:
    """A spot channel of the examples: its width in pixels, and the threshold that it called for."""

    channel: int
    width: float
    threshold: float


@dataclass(frozen=True)
class Layout:
    """The channels of the examples.

    Attributes
    ----------
    evident : bool
        Whether the counterstain was the channel that looked most like one.
    pixel : float, optional
        The examples' pixel size in micrometres.
    """

    count: int
    names: tuple[str, ...]
    nuclei: int | None
    probes: tuple[Probe, ...]
    evident: bool
    pixel: float | None


@dataclass(frozen=True, eq=False)
class FishModel:
    """The traits (N, F) and grades (N,) of the clicked nuclei, to which a judge is fitted.

    Without a layout, each image's channels and thresholds are judged alone.
    """

    traits: FloatArray
    grades: IntArray
    layout: Layout | None

    def to_arrays(self) -> dict[str, Array]:
        """Return all that the model knows."""
        layout = json.dumps(self.layout and asdict(self.layout)).encode()
        return {"traits": self.traits, "grades": self.grades, "layout": np.frombuffer(layout, "u1")}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model; raise KeyError or ValueError if the arrays are not one."""
        traits, grades = arrays["traits"].astype(float), arrays["grades"].astype(np.int64).ravel()
        sound = traits.ndim == 2 and len(traits) == len(grades) and np.isfinite(traits).all()
        if not sound or not np.isin(grades, (0, 1, 2)).all():
            raise ValueError("the clicked nuclei are impossible")
        layout: Layout | None = TypeAdapter(Layout | None).validate_json(arrays["layout"].tobytes())
        if layout:
            channels = [layout.nuclei or 0, *(probe.channel for probe in layout.probes)]
            known = len(layout.names) in {0, layout.count} and max(channels) < layout.count
            if not known or not all(0.3 < probe.width < 50 for probe in layout.probes):
                raise ValueError("the channels are impossible")
        return cls(traits, grades, layout)
