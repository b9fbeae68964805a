"""Results as layers: updated in place, exactly on their image, never over the user's work."""

from typing import Any

import numpy as np
from napari.layers import Labels, Points
from napari.utils.colormaps import CyclicLabelColormap

from cellwright.arrays import Array, FloatArray
from cellwright.core.method import AnyMethod
from cellwright.core.result import Result
from cellwright.widgets.roles import Roles
from cellwright.widgets.subject import Subject

_POINTS = "points"


class ResultLayers:
    """The layers that one method writes into one viewer."""

    def __init__(self, viewer: Any, method: AnyMethod, roles: Roles) -> None:
        self._viewer, self._method, self._roles = viewer, method, roles
        self._order = [*method.layers, _POINTS]

    def show(self, subject: Subject, result: Result, origin: tuple[int, ...] | None) -> None:
        """Show a result whose first pixel is the image's pixel `origin`."""
        objects = result.objects
        # napari takes a row's position for its label, so the background needs a row too.
        rows = (
            objects.set_index("label")
            .astype(object)
            .reindex(range(len(objects) + 1), fill_value="")
        )
        for name, style in self._method.layers.items():
            layer = self.show_labels(subject, name, result.layers[name], origin)
            if style.outlined:
                layer.features = rows.reset_index(names="index")
        centres = objects[list("zyx"[-len(subject.shape) :])].to_numpy(float)
        layer = self._find(subject, _POINTS, origin)
        if layer is None:
            size = max(
                np.sqrt(np.count_nonzero(result.layers["labels"]) / max(len(objects), 1)) / 2.6, 3
            )
            layer = Points(
                ndim=len(subject.shape), size=round(size), border_color="black", border_width=0.12
            )
            self._add(layer, subject, _POINTS, "classes", origin)
        layer.selected_data = set()
        layer.data, layer.features = centres, objects.copy()
        layer.metadata["written"] = centres.copy()

    def show_labels(
        self, subject: Subject, name: str, labels: Array, origin: tuple[int, ...] | None = None
    ) -> Any:
        """Show one label image, as a copy, since the user may paint on it."""
        data = labels.astype(np.uint16 if labels.max(initial=0) < 1 << 16 else np.uint32)
        layer, style = self._find(subject, name, origin), self._method.layers[name]
        if layer is None:
            colours = CyclicLabelColormap(colors=[style.colour] * 2)
            layer = Labels(data, colormap=colours, opacity=0.8 if style.outlined else 0.45)
            layer.contour = int(style.outlined)
            layer.events.paint.connect(_hand_over)
            self._add(layer, subject, name, style.title, origin)
        elif not np.array_equal(layer.data, data):
            layer.data = data
        return layer

    def colour(self, subject: Subject, colours: FloatArray) -> None:
        """Give each object's point an RGBA colour."""
        layer = self._roles.find(subject.key, f"result {_POINTS}")
        if layer is not None and len(colours) == len(layer.data) > 0:
            layer.face_color = colours

    def reveal(self, subject: Subject, row: int) -> None:
        """Centre the view on the object in a row of the table, and mark it."""
        layer = self._roles.find(subject.key, f"result {_POINTS}")
        if layer is not None and row < len(layer.data):
            camera = self._viewer.scene.camera
            camera.center = tuple(layer.data_to_world(layer.data[row]))
            camera.zoom = max(camera.zoom, 25 / (layer.size[row] * abs(layer.scale[-1])))
            self._viewer.layers.selection.active = layer
            layer.selected_data = {row}

    def _find(self, subject: Subject, role: str, origin: tuple[int, ...] | None) -> Any:
        layer = self._roles.find(subject.key, f"result {role}")
        if layer is None:
            return None
        if not np.array_equal(
            layer.metadata.get("written", ()), layer.data if role == _POINTS else ()
        ):
            _release(layer)
            return None
        for name, value in subject.placement(origin).items():
            current = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
            if not np.array_equal([*map(str, current)] if name == "units" else current, value):
                setattr(layer, name, value)
        return layer

    def _add(
        self, layer: Any, subject: Subject, name: str, title: str, origin: tuple[int, ...] | None
    ) -> None:
        layer.name = f"{subject.name} {title}"
        for key, value in subject.placement(origin).items():
            setattr(layer, key, value)
        lower = (
            self._roles.find(subject.key, f"result {n}")
            for n in self._order[: self._order.index(name)]
        )
        below = [subject.layer, *(each for each in lower if each is not None)][-1]
        self._roles.add(layer, subject.key, f"result {name}", above=below)


def _hand_over(event: Any) -> None:
    _release(event.source)


def _release(layer: Any) -> None:
    """Leave a result that was edited by hand to the user; the next one gets a new layer."""
    if not Roles.is_free(layer):
        Roles.release(layer)
        layer.name += " (edited)"
