"""What a detector reports, and how sightings become cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.detections import leaders
from cellwright.arrays import Array, BoolArray, FloatArray, IntArray

SAME_CELL = 0.35
"""How near, in diameters, the centres of two markers are in one cell. Cells that touch are at
least half a diameter apart."""

_ONE_SIGHTING = (1.0, 0.58, 0.58)  # In diameters along z, y and x; a microscope draws z out.


@dataclass(frozen=True, eq=False)
class Sightings:
    """On the grid: centres (N, 3) and boxes' sides (N, 2); scores, and the output of each."""

    places: FloatArray
    sizes: FloatArray
    scores: FloatArray
    outputs: IntArray

    @classmethod
    def joined(cls, parts: Sequence["Sightings"]) -> "Sightings":
        """Put some together."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def only(self, rows: Array) -> "Sightings":
        """Return some of them."""
        return Sightings(*(column[rows] for column in vars(self).values()))


def thin(seen: Sightings, cell: FloatArray) -> Sightings:
    """Keep the best of each output's sightings of one cell, in whichever planes they are."""
    places = np.column_stack([seen.places / cell / _ONE_SIGHTING, 2.0 * seen.outputs])
    return seen.only(leaders(places, seen.scores) == np.arange(len(places)))


def gather(seen: Sightings, cell: FloatArray, combines: BoolArray) -> tuple[Sightings, FloatArray]:
    """Group sightings into cells; return each cell's best, and its (N, outputs) scores.

    An output that cannot combine with the cell's best one yields to it, from farther off too.
    """
    rivals = leaders(seen.places / cell / _ONE_SIGHTING, seen.scores)
    own = np.arange(len(rivals))
    seen = seen.only((rivals == own) | combines[seen.outputs, seen.outputs[rivals]])
    leader = leaders(seen.places / cell / (0.8, SAME_CELL, SAME_CELL), seen.scores)
    heads, rows = np.unique(leader, return_inverse=True)
    scores, fitting = (
        np.zeros((len(heads), len(combines))),
        combines | np.eye(len(combines), dtype=bool),
    )
    allowed = fitting[seen.outputs, seen.outputs[leader]]
    np.maximum.at(scores, (rows, seen.outputs), seen.scores * allowed)
    order = np.lexsort(seen.places[heads].T[::-1])
    return seen.only(heads[order]), scores[order]
