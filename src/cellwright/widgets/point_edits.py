"""Noticing what the user changes in a Points layer that shows a result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cellwright.arrays import FloatArray

OnEdit = Callable[[str, FloatArray, FloatArray], None]
"""Given a layer's key, the places that were taken away and those that were added. A point that was
dragged is among both."""


class PointEdits:
    """Compares the latest layer of each key with what was put into it."""

    def __init__(self, on_edit: OnEdit) -> None:
        self._on_edit = on_edit
        self._shown: dict[str, tuple[Any, FloatArray]] = {}

    @contextmanager
    def showing(self, layer: Any, key: str) -> Iterator[None]:
        """Change a layer without that being taken for the user's work."""
        self._shown.pop(key, None)
        yield
        self._shown[key] = layer.unique_id, np.array(layer.data)
        layer.events.data.connect(self._compare)

    def _compare(self, event: Any) -> None:
        layer = event.source
        for key, (owner, before) in self._shown.items():
            if owner == layer.unique_id and not str(event.action).endswith("ing"):
                self._shown[key] = owner, (after := np.array(layer.data))
                old, new = ({*map(tuple, places.tolist())} for places in (before, after))
                if old != new:
                    changes = (sorted(old - new), sorted(new - old))
                    self._on_edit(key, *(np.reshape(each, (-1, layer.ndim)) for each in changes))
                return
