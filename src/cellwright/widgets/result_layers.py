"""Results as layers: updated in place, exactly on their image, never over the user's work."""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels, Points
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap, label_colormap

from cellwright.arrays import Array, FloatArray
from cellwright.core.method import AnyMethod
from cellwright.core.result import centres
from cellwright.widgets import quantity_layers
from cellwright.widgets.lesson import Outcome
from cellwright.widgets.point_edits import OnEdit, PointEdits
from cellwright.widgets.roles import RESULT, Roles, hand_over
from cellwright.widgets.subject import Subject

_POINTS, _SHADING = "classes", "shading"
_MOST_OUTLINED = 3_000_000  # Pixels. napari traces the whole plane anew for each change of colour.
_MOST_ROWS = 100_000
Origin = tuple[int, ...] | None


def show_place(viewer: Any, place: FloatArray) -> None:
    """Move the sliders and the camera to a point, given by the world's last axes."""
    dims = viewer.dims
    point = np.append(dims.point[: dims.ndim - len(place)], place)
    dims.point = tuple(point)
    viewer.scene.camera.center = tuple(point[list(dims.displayed)])


class ResultLayers:
    """The layers that one method writes into one viewer.

    Where the labels are outlines of one colour, or there are none, a point on each object carries
    its class. With `on_edit`, the user's changes to those points are corrections.
    """

    def __init__(
        self, viewer: Any, method: AnyMethod, roles: Roles, on_edit: OnEdit | None = None
    ) -> None:
        self._viewer, self._method, self._roles = viewer, method, roles
        names = list(method.layers)
        self._order = [*names[:1], _SHADING, *names[1:], _POINTS]
        self._edits = on_edit and PointEdits(on_edit)
        self._image, self._objects = "", pd.DataFrame()
        self._shown: dict[str, tuple[Any, Array]] = {}

    def show(self, subject: Subject, outcome: Outcome) -> None:
        """Show a result."""
        objects, layers, self._image = outcome.objects, outcome.result.layers, subject.key
        self._objects = objects
        if not self._method.layers:
            self._show_points(subject, objects["box_width"].median() if len(objects) else 16)
            return
        rows = objects.set_index("label").astype(object)
        # napari's table takes a row's position for its label, so absent labels need rows too.
        highest = rows.index.to_numpy().max(initial=0)
        index = range(highest + 1) if highest < max(_MOST_ROWS, 2 * len(rows)) else [0, *rows.index]
        features = rows.reindex(index, fill_value="").reset_index(names="index")
        for name, style in self._method.layers.items():
            if style.continuous:
                self._show_quantity(subject, name, outcome)
                continue
            layer = self.show_labels(subject, name, layers[name], outcome.origin)
            if style.outlined and name not in outcome.result.tables:
                layer.features = features.copy()
        if self._method.layers["labels"].colour:
            self._show_points(
                subject, np.sqrt(np.count_nonzero(layers["labels"]) / max(len(objects), 1))
            )

    def show_labels(self, subject: Subject, name: str, labels: Array, origin: Origin = None) -> Any:
        """Show one label image, as a copy, since the user may paint on it."""
        layer, style = self._find(subject, name, origin), self._method.layers[name]
        shown_in, shown = self._shown.get(name, (None, None))
        if layer is not None and layer.unique_id == shown_in and labels is shown:
            return layer
        kind = np.uint16 if labels.itemsize <= 2 or labels.max(initial=0) < 1 << 16 else np.uint32
        if layer is None:
            if style.colour is None:
                layer = Labels(labels.astype(kind), opacity=0.35)
                if style.by_class and math.prod(labels.shape[-2:]) <= _MOST_OUTLINED:
                    layer.contour, layer.opacity = 1 + (max(labels.shape[-2:]) >= 700), 1
            else:
                colours = CyclicLabelColormap(colors=[style.colour] * 2)
                opacity = 0.8 if style.outlined else 0.45
                layer = Labels(labels.astype(kind), colormap=colours, opacity=opacity)
                layer.contour = int(style.outlined)
                layer.visible = not self._method.finds_classes
            layer.events.paint.connect(hand_over)
            self._add(layer, subject, name, style.title, origin)
        elif (layer.data.shape, layer.data.dtype) == (labels.shape, kind):
            # A new array would make napari lay out all sliders and layers anew.
            np.copyto(layer.data, labels, "unsafe")
            layer.refresh(extent=False)
        else:
            layer.data = labels.astype(kind)
        self._shown[name] = layer.unique_id, labels
        return layer

    def colour(self, colours: FloatArray | None) -> None:
        """Give each object an RGBA colour or, with None, that of its label."""
        points, labels = (self._roles.find(self._image, RESULT + n) for n in (_POINTS, "labels"))
        if points is not None:
            points.face_color = colours
        elif labels is None or self._method.layers["labels"].colour:
            return
        elif colours is not None:
            by_label = dict(zip(self._objects["label"].tolist(), colours, strict=True))
            labels.colormap = DirectLabelColormap(color_dict={**by_label, None: "transparent"})
        elif isinstance(labels.colormap, DirectLabelColormap):
            labels.colormap = label_colormap(49)

    def reveal(self, row: int) -> None:
        """Centre the view on the object in a row of the table, and mark it."""
        points, labels = (self._roles.find(self._image, RESULT + n) for n in (_POINTS, "labels"))
        camera = self._viewer.scene.camera
        if points is not None:
            show_place(self._viewer, points.data_to_world(points.data[row]))
            camera.zoom = max(camera.zoom, 25 / (points.size[row] * abs(points.scale[-1])))
            self._viewer.layers.selection.active = points
            points.selected_data = {row}
        elif labels is not None:
            centre = centres(self._objects)[row]
            show_place(self._viewer, labels.data_to_world(centre.round()))
            self._viewer.layers.selection.active = labels
            labels.selected_label = int(self._objects["label"].iloc[row])

    def _show_quantity(self, subject: Subject, name: str, outcome: Outcome) -> None:
        values, style = outcome.result.layers[name], self._method.layers[name]
        parts = {name: style.title, _SHADING: "weighting"}
        layers = [self._find(subject, part, None) for part in parts]
        if all(each is not None for each in layers) and self._shown.get(name, (0, 0))[1] is values:
            return
        for index, (part, title) in enumerate(parts.items()):
            if layers[index] is None:
                layers[index] = quantity_layers.new_layers(values.shape)[index]
                self._add(layers[index], subject, part, title, None)
        brightness = self._method.brightness(outcome.result)
        quantity_layers.fill(
            layers[0], layers[1], values, np.ones_like(values) if brightness is None else brightness
        )
        self._shown[name] = None, values

    def _show_points(self, subject: Subject, width: float) -> None:
        objects, points = self._objects, self._find(subject, _POINTS, None)
        if points is None:
            points = Points(
                ndim=len(subject.shape), size=max(round(width / 2.6), 3), border_color="black"
            )
            if not self._edits:
                points.events.data.connect(hand_over)
            self._add(points, subject, _POINTS, _POINTS, None)
        with (
            points.events.data.blocker(hand_over),
            self._edits.showing(points, "") if self._edits else nullcontext(),
        ):
            points.selected_data = set()
            points.data = centres(objects)
            points.features = objects.copy()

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
        below = [subject.layers[-1], *(each for each in lower if each is not None)][-1]
        self._roles.add(layer, subject.key, RESULT + name, above=below)
