"""Noticing what the user changes in a Points layer that shows a result."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cellwright.arrays import FloatArray

OnEdit = Callable[[str, FloatArray, FloatArray], None]
"""Given a layer's key, the places that were taken away and those that were added. A point that was
dragged is among both."""


_KEY = "cellwright shown"


class PointEdits:
    """Compares layers with what was put into them.

    That is noted in the layer, with who did it, so that no widget takes another's update for an
    edit, and only one hears of a real one.
    """

    def __init__(self, on_edit: OnEdit) -> None:
        self._on_edit, self._name = on_edit, uuid.uuid4()
        self._latest: dict[str, Any] = {}

    @contextmanager
    def showing(self, layer: Any, key: str) -> Iterator[None]:
        """Change a layer without that being taken for the user's work."""
        layer.metadata.pop(_KEY, None)
        yield
        layer.metadata[_KEY], self._latest[key] = (
            (self._name, key, np.array(layer.data)),
            layer.unique_id,
        )
        layer.events.data.connect(self._compare)

    def _compare(self, event: Any) -> None:
        layer = event.source
        name, key, before = layer.metadata.get(_KEY, (None, "", None))
        if (
            name != self._name
            or self._latest[key] != layer.unique_id
            or str(event.action).endswith("ing")
        ):
            return
        layer.metadata[_KEY] = name, key, (after := np.array(layer.data))
        old, new = ({*map(tuple, places.tolist())} for places in (before, after))
        if old != new:
            changes = (sorted(old - new), sorted(new - old))
            self._on_edit(key, *(np.reshape(each, (-1, layer.ndim)) for each in changes))
