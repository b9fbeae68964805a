"""Results that are points, which the user corrects with napari's own tools."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba
from napari.layers import Points

from cellwright.arrays import FloatArray
from cellwright.core.method import EXCLUDED_COLOUR
from cellwright.core.result import centres
from cellwright.widgets.point_edits import OnEdit, PointEdits
from cellwright.widgets.result_layers import show_place
from cellwright.widgets.roles import RESULT, Roles
from cellwright.widgets.subject import Subject

Group = tuple[str, pd.DataFrame, str, float]
"""A layer's title, its rows of a table, their colour, and their size in pixels."""

_ROLE, _POINTER = RESULT + "points ", RESULT + "pointer"


class PointLayers:
    """One layer of rings for each group of points."""

    def __init__(self, roles: Roles, on_edit: OnEdit) -> None:
        self._roles, self._edits, self._image = roles, PointEdits(on_edit), ""
        self._tables: dict[str, tuple[Any, pd.DataFrame]] = {}

    def show(self, subject: Subject, groups: Mapping[str, Group]) -> None:
        """Show an image's groups, and empty the layers of those that are gone."""
        same, self._image = subject.key == self._image, subject.key
        for key in self._tables.keys() - groups.keys():
            if same and (layer := self._roles.find(subject.key, _ROLE + key)) is not None:
                with self._edits.showing(layer, key):
                    layer.data = np.empty((0, layer.ndim))
            del self._tables[key]
        for key, (title, table, colour, size) in groups.items():
            layer, places = (
                self._layer(subject, key, title, colour, size),
                centres(table),
            )
            shown_in, shown = self._tables.get(key, (None, table))
            with self._edits.showing(layer, key):
                if not np.array_equal(layer.data, places):
                    layer.selected_data = set()
                    layer.data, shown_in = places.copy(), None
            if len(table) and (shown_in != layer.unique_id or not table.equals(shown)):
                layer.features = table.reset_index(drop=True)
                counts = (table["excluded"] == "").to_numpy()[:, None]
                layer.border_color = np.where(counts, to_rgba(colour), to_rgba(EXCLUDED_COLOUR))
            self._tables[key] = layer.unique_id, table

    def point_at(
        self, viewer: Any, subject: Subject, place: FloatArray, width: float, in_view: float
    ) -> None:
        """Ring a place, and turn the viewer to it."""
        if (ring := self._roles.find(subject.key, _POINTER)) is None:
            ring = _rings(subject, "doubtful", "white", 1.8 * width)
            self._roles.add(ring, subject.key, _POINTER)
        subject.place(ring)
        ring.data, ring.size, ring.selected_data = place[None], 1.8 * width, set()
        ring.border_width = 0.02
        show_place(viewer, ring.data_to_world(place))
        viewer.scene.camera.zoom = min(viewer.canvas.size) / (in_view * width * abs(ring.scale[-1]))

    def _layer(self, subject: Subject, key: str, title: str, colour: str, size: float) -> Any:
        if (layer := self._roles.find(subject.key, _ROLE + key)) is None:
            layer = _rings(subject, title, colour, size)
            self._roles.add(layer, subject.key, _ROLE + key)
        subject.place(layer)
        return layer


def _rings(subject: Subject, title: str, colour: str, size: float) -> Any:
    layer = Points(
        ndim=len(subject.shape),
        name=f"{subject.name} {title}",
        size=size,
        face_color="transparent",
        border_color=colour,
        border_width=0.12,
    )
    subject.place(layer)
    return layer
