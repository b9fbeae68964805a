"""Annotations as layers: making them, arming their tools, and reading them back."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely
from napari.layers import Labels, Points, Shapes
from napari.utils.colormaps import DirectLabelColormap

from cellwright.arrays import FloatArray, IntArray
from cellwright.core.annotations import Annotations, Click, Region
from cellwright.core.method import AnyMethod, Mark
from cellwright.io.images import as_labels
from cellwright.widgets.roles import Roles
from cellwright.widgets.subject import Subject, finest

REGIONS = {
    False: Mark("Count region", "#80ffdb", "Click around an area to count it on its own."),
    True: Mark("Exclude region", "#ff6b6b", "Click around an area to leave it out."),
}
KINDS = {"strokes": Labels, "clicks": Points, "regions": Shapes, "labels": Labels}
"""The kind of layer that holds each kind of annotation."""


def stroke_colours(method: AnyMethod) -> Any:
    """Return the colormap of a method's strokes."""
    colours: dict[int | None, str] = {value: mark.colour for value, mark in method.strokes.items()}
    return DirectLabelColormap(color_dict={**colours, 0: "transparent", None: "white"})


class MarkLayers:
    """The layers in which the user annotates the images of one viewer."""

    def __init__(self, viewer: Any, method: AnyMethod, roles: Roles) -> None:
        self._viewer, self._method, self._roles = viewer, method, roles
        self._snapshots: dict[tuple[str, str], IntArray] = {}

    def arm_brush(self, subject: Subject, value: int) -> None:
        """Let the user paint strokes of one kind."""
        layer = self._layer(subject, "strokes")
        layer.selected_label = value
        self._activate(layer, "paint")

    def arm_click(self, subject: Subject, kind: str) -> None:
        """Let the user click points of one kind."""
        layer = self._layer(subject, "clicks")
        layer.selected_data = set()
        layer.feature_defaults = {"class": kind}
        layer.current_face_color = self._method.clicks[kind].colour
        self._activate(layer, "add")

    def arm_region(self, subject: Subject, excluded: bool) -> None:
        """Let the user draw regions to count, or to leave out."""
        layer = self._layer(subject, "regions")
        layer.selected_data = set()
        if "excluded" not in layer.features:
            layer.features = layer.features.assign(excluded=np.zeros(len(layer.data), bool))
        layer.feature_defaults = layer.feature_defaults.assign(excluded=excluded)
        layer.current_edge_color = REGIONS[excluded].colour
        self._activate(layer, "add_polygon")

    def adopt_strokes(self, subject: Subject) -> None:
        """Take a layer called like the image, plus "strokes", for its strokes if it has none."""
        if self._roles.find(subject.key, "strokes") is not None:
            return
        stem = subject.layer.name.split(" [")[0].casefold()
        for layer in self._viewer.layers:
            name = layer.name.split(" [")[0].casefold()
            named = name.startswith(stem) and name[len(stem) :].strip(" _-.") == "strokes"
            if named and isinstance(layer, Labels) and self._roles.is_free(layer):
                self._roles.assign(layer, subject.key, "strokes")
                layer.colormap = stroke_colours(self._method)
                return

    def read(self, subject: Subject) -> Annotations:
        """Return an image's annotations. Arrays that have not changed are the same objects."""
        points, shapes = (self._roles.find(subject.key, role) for role in ("clicks", "regions"))
        clicks = () if points is None else _clicks(subject, points)
        return Annotations(
            self._snapshot(subject, "strokes"),
            tuple(click for click in clicks if click.lies_in(subject.shape)),
            () if shapes is None else tuple(_regions(subject, shapes)),
            self._snapshot(subject, "labels"),
        )

    def restate_last_click(self, subject: Subject, old: Click, kind: str) -> None:
        """Change the kind of the newest click."""
        layer = self._roles.find(subject.key, "clicks")
        if _clicks(subject, layer)[-1] == old:
            layer.features.loc[layer.features.index[-1], "class"] = kind

    def restore(self, subject: Subject, annotations: Annotations) -> None:
        """Show saved annotations as new layers."""
        for role, value in annotations.given().items():
            self._roles.add(self._make(subject, role, value), subject.key, role)

    def _snapshot(self, subject: Subject, role: str) -> IntArray | None:
        layer, key = self._roles.find(subject.key, role), (subject.key, role)
        data = None if layer is None else np.asarray(finest(layer))
        if data is None or not data.any():
            self._snapshots.pop(key, None)
        elif key not in self._snapshots or not np.array_equal(data, self._snapshots[key]):
            self._snapshots[key] = as_labels(data.copy(), layer.name)
        return self._snapshots.get(key)

    def _activate(self, layer: Any, mode: str) -> None:
        self._viewer.layers.selection.active = layer
        layer.visible, layer.mode = True, mode

    def _layer(self, subject: Subject, role: str) -> Any:
        if self._roles.find(subject.key, role) is None:
            empty = np.zeros(subject.shape, np.uint8) if role == "strokes" else ()
            self._roles.add(self._make(subject, role, empty), subject.key, role)
        return self._roles.find(subject.key, role)

    def _make(self, subject: Subject, role: str, value: Any) -> Any:
        common = {"name": f"{subject.name} {role}", **subject.placement()}
        ndim = len(subject.shape)
        if role == "labels":
            return Labels(value.copy(), visible=False, **common)
        if role == "strokes":
            layer = Labels(
                value.copy(), colormap=stroke_colours(self._method), opacity=0.9, **common
            )
            layer.brush_size = 6
            return layer
        if role == "clicks":
            return Points(
                np.reshape([click.position for click in value], (-1, ndim)),
                features={"class": np.array([click.kind for click in value], object)},
                face_color=[self._method.clicks[click.kind].colour for click in value] or "white",
                border_color="black",
                symbol="diamond",
                size=12,
                **common,
            )
        parts = [(r, part) for r in value for part in _simple_parts(r.outline)]
        return Shapes(
            [np.array(part.exterior.coords)[:-1, ::-1] for _, part in parts] or None,
            ndim=ndim,
            shape_type="polygon",
            features={
                "name": np.array([region.name for region, _ in parts], object),
                "excluded": np.array([region.excluded for region, _ in parts], bool),
            },
            feature_defaults={"name": "", "excluded": False},
            edge_color=[REGIONS[region.excluded].colour for region, _ in parts] or "white",
            face_color="transparent",
            edge_width=2,
            **common,
        )


def _clicks(subject: Subject, layer: Any) -> list[Click]:
    if not len(layer.data):
        return []
    places = subject.pixels_of(layer, layer.data).tolist()
    return [Click(tuple(p), str(k)) for p, k in zip(places, layer.features["class"], strict=True)]


def _regions(subject: Subject, layer: Any) -> Iterator[Region]:
    features = layer.features.reindex(range(len(layer.data)), columns=["name", "excluded"])
    rows = zip(layer.data, layer.shape_type, features["name"], features["excluded"], strict=True)
    for index, (vertices, kind, name, excluded) in enumerate(rows, 1):
        if kind in {"line", "path"} or len(vertices) < 3:
            continue
        corners = subject.pixels_of(layer, vertices)[:, :-3:-1]
        outline = shapely.make_valid(
            shapely.Polygon(_ellipse(corners) if kind == "ellipse" else corners)
        )
        if outline.area:
            title = str(name) if pd.notna(name) and name else f"region {index}"
            yield Region(title, outline, bool(pd.notna(excluded) and excluded))


def _ellipse(box: FloatArray) -> FloatArray:
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
    axes = (box[1] - box[0]) / 2, (box[2] - box[1]) / 2
    outline: FloatArray = box.mean(axis=0) + np.cos(angles) * axes[0] + np.sin(angles) * axes[1]
    return outline


def _simple_parts(outline: Any) -> Iterator[shapely.Polygon]:
    """Yield polygons without holes, as napari draws them, that together make up an outline."""
    for part in shapely.get_parts(outline):
        if not isinstance(part, shapely.Polygon):
            yield from _simple_parts(part) if part.area else ()
        elif not part.interiors:
            yield part
        else:
            left, top, _, bottom = part.bounds
            through = shapely.Polygon(part.interiors[0]).representative_point().x
            half = shapely.box(left - 1, top - 1, through, bottom + 1)
            yield from _simple_parts(part & half)
            yield from _simple_parts(part - half)
