"""Results as layers: updated in place, exactly on their image, never over the user's work."""

from typing import Any

import numpy as np
from napari.layers import Labels, Points
from napari.utils.colormaps import CyclicLabelColormap

from cellwright.arrays import Array, FloatArray
from cellwright.core.method import AnyMethod
from cellwright.widgets.lesson import Outcome
from cellwright.widgets.roles import RESULT, Roles, hand_over
from cellwright.widgets.subject import Subject

_POINTS = "classes"
Origin = tuple[int, ...] | None


class ResultLayers:
    """The layers that one method writes into one viewer."""

    def __init__(self, viewer: Any, method: AnyMethod, roles: Roles) -> None:
        self._viewer, self._method, self._roles = viewer, method, roles
        self._order = [*method.layers, _POINTS]
        self._image = ""

    def show(self, subject: Subject, outcome: Outcome) -> None:
        """Show a result: its label images, and a point for each object."""
        objects, layers, self._image = outcome.objects, outcome.result.layers, subject.key
        # napari takes a row's position for its label, so the background needs a row too.
        rows = (
            objects.set_index("label")
            .astype(object)
            .reindex(range(len(objects) + 1), fill_value="")
        )
        for name, style in self._method.layers.items():
            layer = self.show_labels(subject, name, layers[name], outcome.origin)
            if style.outlined:
                layer.features = rows.reset_index(names="index")
        points = self._find(subject, _POINTS, None)
        if points is None:
            width = np.sqrt(np.count_nonzero(layers["labels"]) / max(len(objects), 1))
            points = Points(
                ndim=len(subject.shape), size=max(round(width / 2.6), 3), border_color="black"
            )
            points.events.data.connect(hand_over)
            self._add(points, subject, _POINTS, _POINTS, None)
        with points.events.data.blocker(hand_over):
            points.selected_data = set()
            points.data = objects[list("zyx"[-len(subject.shape) :])].to_numpy(float, copy=True)
            points.features = objects.copy()

    def show_labels(self, subject: Subject, name: str, labels: Array, origin: Origin = None) -> Any:
        """Show one label image, as a copy, since the user may paint on it."""
        data = labels.astype(np.uint16 if labels.max(initial=0) < 1 << 16 else np.uint32)
        layer, style = self._find(subject, name, origin), self._method.layers[name]
        if layer is None:
            colours = CyclicLabelColormap(colors=[style.colour] * 2)
            layer = Labels(data, colormap=colours, opacity=0.8 if style.outlined else 0.45)
            layer.contour = int(style.outlined)
            layer.events.paint.connect(hand_over)
            self._add(layer, subject, name, style.title, origin)
        elif not np.array_equal(layer.data, data):
            layer.data = data
        return layer

    def colour(self, colours: FloatArray) -> None:
        """Give each object's point an RGBA colour."""
        if (points := self._roles.find(self._image, RESULT + _POINTS)) is not None:
            points.face_color = colours

    def reveal(self, row: int) -> None:
        """Centre the view on the object in a row of the table, and mark it."""
        if (points := self._roles.find(self._image, RESULT + _POINTS)) is not None:
            camera = self._viewer.scene.camera
            camera.center = tuple(points.data_to_world(points.data[row]))
            camera.zoom = max(camera.zoom, 25 / (points.size[row] * abs(points.scale[-1])))
            self._viewer.layers.selection.active = points
            points.selected_data = {row}

    def _find(self, subject: Subject, name: str, origin: Origin) -> Any:
        layer = self._roles.find(subject.key, RESULT + name)
        if layer is not None:
            subject.place(layer, origin)
        return layer

    def _add(self, layer: Any, subject: Subject, name: str, title: str, origin: Origin) -> None:
        layer.name = f"{subject.name} {title}"
        subject.place(layer, origin)
        lower = (
            self._roles.find(subject.key, RESULT + n)
            for n in self._order[: self._order.index(name)]
        )
        below = [subject.layer, *(each for each in lower if each is not None)][-1]
        self._roles.add(layer, subject.key, RESULT + name, above=below)
