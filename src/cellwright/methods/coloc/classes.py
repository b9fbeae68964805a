"""Classes as people spell them, and the markers that they are made of."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cellwright.algorithms.detections import leaders
from cellwright.arrays import BoolArray, FloatArray
from cellwright.core.annotations import Click
from cellwright.methods.detector.sightings import SAME_CELL

BACKGROUND = "background"
LONE = "add "
"""How the class of a click begins that adds one cell, and says nothing of the others around it."""

_UNNAMED = "cell"
_COLOURS = (
    *("#ff5fd2", "#2fd5f5", "#ffffff", "#ffd23f", "#ff8a3d", "#5be37d", "#b9a3ff"),
    *("#ff6b6b", "#7aa7ff", "#c6f25c", "#f2a0a0", "#00b3a4", "#d98cff", "#bfa14a"),
)


def class_of(click: Click) -> str:
    """Return a click's class as it was spelled."""
    name = click.spelling[len(LONE) :] if click.kind.startswith(LONE) else click.spelling
    return name.strip() or _UNNAMED


def markers_of(name: str) -> list[str]:
    """Return the markers of a class.

    Examples
    --------
    >>> markers_of("cFos+ PV+"), markers_of("Background")
    (['cFos', 'PV'], [])
    """
    parts = [part.strip() for part in name.split("+") if part.strip()]
    return [] if name.casefold() == BACKGROUND else parts or [name]


@dataclass(frozen=True)
class Vocabulary:
    """The markers in order, and the classes that were clicked, as they were first spelled."""

    markers: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()

    def with_classes(self, names: Iterable[str]) -> "Vocabulary":
        """Add the markers and the spellings of some classes."""
        names = [name for name in dict.fromkeys(names) if markers_of(name)]
        markers = {marker.casefold(): marker for marker in self.markers}
        for name in sorted(names, key=lambda each: (-each.count("+"), each.casefold())):
            for marker in markers_of(name):
                markers.setdefault(marker.casefold(), marker)
        return Vocabulary((*markers.values(),), (*dict.fromkeys([*self.spellings, *names]),))

    def rows(self, names: Sequence[str]) -> BoolArray:
        """Say which markers each class has."""
        known = [marker.casefold() for marker in self.markers]
        table = {
            name: np.isin(known, [marker.casefold() for marker in markers_of(name)])
            for name in set(names)
        }
        return np.array([table[name] for name in names], bool).reshape(len(names), len(known))

    def names(self, rows: BoolArray) -> list[str]:
        """Name the class that has each row's markers."""
        pairs = zip(self.rows(self.spellings), self.spellings, strict=True)
        spelled = {row.tobytes(): name for row, name in reversed(list(pairs))}
        kinds, places = np.unique(rows, axis=0, return_inverse=True)
        titles = [
            spelled.get(row.tobytes(), "+".join(itertools.compress(self.markers, row)))
            for row in kinds
        ]
        return [titles[place] for place in places.ravel()]


def colour_of(markers: BoolArray | Sequence[bool]) -> str:
    """Return the colour of a class, from which markers it has."""
    code = sum(1 << int(place) for place in np.flatnonzero(markers))
    return _COLOURS[(code - 1) % len(_COLOURS)]


def clicked_cells(
    clicks: Sequence[Click], words: Vocabulary, cell: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """Return the place and the markers of each cell that is clicked; none for the background.

    Clicks of different classes on one cell add up, as Fiji's users make them. One on the
    background undoes those before it. `cell` is a diameter along each axis.
    """
    places = np.reshape([click.position for click in clicks], (-1, len(cell)))
    labels = words.rows([class_of(click) for click in clicks])
    reach = cell * (0.6, SAME_CELL - 0.1, SAME_CELL - 0.1)[-len(cell) :]
    latest, rows = np.unique(
        leaders(places / reach, np.arange(len(places), dtype=float)), return_inverse=True
    )
    merged = np.zeros((len(latest), labels.shape[1]), bool)
    for row, own in zip(rows, labels, strict=True):
        merged[row] = own | (merged[row] & own.any())
    return places[latest], merged
