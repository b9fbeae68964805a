"""A trained detector, as plain arrays."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from cellwright.arrays import Array, FloatArray


@dataclass(frozen=True)
class Plan:
    """How a detector is built and trained.

    Attributes
    ----------
    backbone : str
        A timm model's name or folder; without one, the small network.
    cell : int
        The width, in pixels, to which cells are resampled.
    published : bool
        Whether the paper's targets, optimiser and schedule are used.
    overlap : bool
        Whether Manders' coefficient is learnt, and ranks the detections.
    """

    backbone: str = ""
    width: int = 32
    cell: int = 10
    published: bool = False
    overlap: bool = False
    epochs: int = 24
    seed: int = 0

    @property
    def crop(self) -> int:
        """The side of what the network is trained on."""
        return 32 * -(-self.cell // 8) if self.backbone else 8 * round(0.6 * self.cell)


@dataclass(frozen=True)
class Design:
    """What a network reads and says.

    Attributes
    ----------
    architecture : str
        The backbone's name in timm, by which it is rebuilt without any download.
    stack : bool
        Whether it also sees the planes above and below.
    """

    plan: Plan
    architecture: str
    channels: int
    stack: bool
    bright_field: bool
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Record:
    """How training went.

    Attributes
    ----------
    losses, f1s : tuple of (float, float)
        By the share of the training that was done.
    precisions : tuple of float
        AP, AP50 and AP75, from the same clicks as the last F1.
    held_back : int
        The clicks that the F1 is of. With `resumed`, the earlier weights may have seen them.
    """

    losses: tuple[tuple[float, float], ...] = ()
    f1s: tuple[tuple[float, float], ...] = ()
    precisions: tuple[float, ...] = ()
    held_back: int = 0
    resumed: bool = False
    finished: bool = False

    def __str__(self) -> str:
        state = "Trained" if self.finished else "Trained in part"
        if not self.f1s:
            return f"{state}; too few clicks to hold any back."
        f1 = self.f1s[-1][1] if self.finished else max(value for _, value in self.f1s)
        line = f"{state}: F1 {f1:.2f} on {self.held_back} clicks held back"
        line += " (some taught an earlier round)" * self.resumed
        return line + "; AP {:.2f}, AP50 {:.2f}, AP75 {:.2f}.".format(*self.precisions)


@dataclass(frozen=True, eq=False)
class Detector:
    """A network's weights, and for each output the raw score from which it calls a cell."""

    design: Design
    weights: Mapping[str, Array]
    thresholds: FloatArray
    record: Record = field(default_factory=Record)

    def to_arrays(self) -> dict[str, Array]:
        """Return all that it knows."""
        text = json.dumps([asdict(self.design), asdict(self.record)]).encode()
        weights = {f"weight.{name}": array for name, array in self.weights.items()}
        return {"detector": np.frombuffer(text, "u1"), "thresholds": self.thresholds, **weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self | None:
        """Rebuild the detector among some arrays, if there is one."""
        if "detector" not in arrays:
            return None
        design, record = TypeAdapter(tuple[Design, Record]).validate_json(
            arrays["detector"].tobytes()
        )
        thresholds, plan = arrays["thresholds"].reshape(len(design.outputs)), design.plan
        sizes = 4 <= plan.cell <= 128 and 8 <= plan.width <= 512 and 0 < design.channels <= 256
        if not sizes or not ((thresholds > 0) & (thresholds < 1)).all():
            raise ValueError("the detector holds impossible numbers")
        weights = {
            n.removeprefix("weight."): a for n, a in arrays.items() if n.startswith("weight.")
        }
        return cls(design, weights, thresholds, record)
