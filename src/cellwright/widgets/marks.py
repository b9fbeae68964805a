"""Annotations as layers: making them, arming their tools, and reading them back."""

from collections.abc import Iterator
from itertools import count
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
from cellwright.widgets.lesson import Outcome
from cellwright.widgets.roles import Roles
from cellwright.widgets.subject import Subject, finest

REGIONS = {
    False: Mark("Count region", "#80ffdb", "Click around an area to count it on its own."),
    True: Mark("Exclude region", "#ff6b6b", "Click around an area to leave it out."),
}
KINDS = {"strokes": Labels, "clicks": Points, "regions": Shapes, "labels": Labels}
"""The kind of layer that holds each kind of annotation."""

_TOOLS = {"strokes": "paint", "clicks": "add", "regions": "add_polygon"}


def stroke_colours(method: AnyMethod) -> Any:
    """Return the colormap of a method's strokes."""
    colours: dict[int | None, str] = {value: mark.colour for value, mark in method.strokes.items()}
    return DirectLabelColormap(color_dict={**colours, 0: "transparent", None: "white"})


class MarkLayers:
    """The layers in which the user annotates the images of one viewer."""

    def __init__(self, viewer: Any, method: AnyMethod, roles: Roles) -> None:
        self._viewer, self._method, self._roles = viewer, method, roles
        self._snapshots: dict[tuple[str, str], IntArray] = {}

    def arm(self, subject: Subject, role: str, kind: Any) -> Any:
        """Hand the user the tool for one kind of stroke, click or region; return its layer."""
        layer = self._layer(subject, role)
        if role == "strokes":
            layer.selected_label = kind
        elif role == "clicks":
            layer.selected_data = set()
            layer.feature_defaults = {"class": kind}
            layer.current_face_color = self._method.clicks[kind].colour
        else:
            layer.selected_data = set()
            if "excluded" not in layer.features:
                layer.features = layer.features.assign(excluded=np.zeros(len(layer.data), bool))
            blank = {"name": ""} if "name" in layer.features else {}
            layer.feature_defaults = layer.feature_defaults.assign(excluded=kind, **blank)
            layer.current_edge_color = REGIONS[kind].colour
        self._viewer.layers.selection.active = layer
        layer.visible, layer.mode = True, _TOOLS[role]
        return layer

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

    def pin_new_click(self, subject: Subject, outcome: Outcome) -> None:
        """If one click was made since a result was shown, let the method restate it."""
        layer = self._roles.find(subject.key, "clicks")
        clicks = [] if layer is None else _clicks(subject, layer)
        earlier = tuple(click for click in clicks[:-1] if click.lies_in(subject.shape))
        if clicks and earlier == outcome.example.annotations.clicks:
            local = Click(
                tuple(np.subtract(clicks[-1].position, outcome.origin or 0)), clicks[-1].kind
            )
            if local.lies_in(outcome.result.layers["labels"].shape):
                kind = self._method.pin(local, outcome.result).kind
                layer.features.loc[layer.features.index[-1], "class"] = kind

    def name_regions(self, subject: Subject) -> None:
        """Give each new region a name that it keeps when others are deleted."""
        layer = self._roles.find(subject.key, "regions")
        if layer is not None and "name" in layer.features and (layer.features["name"] == "").any():
            names = list(layer.features["name"])
            unused = (name for n in count(1) if (name := f"region {n}") not in names)
            layer.features["name"] = np.array([name or next(unused) for name in names], object)
            layer.refresh_text()

    def restore(self, subject: Subject, saved: Annotations) -> None:
        """Add saved annotations to an image's own. A layer that this outdates is kept, hidden."""
        own = self.read(subject)
        for role, value in own.joined(saved).given().items():
            old, unchanged = self._roles.find(subject.key, role), own.given().get(role, ())
            if not (
                value == unchanged if isinstance(value, tuple) else np.array_equal(value, unchanged)
            ):
                self._roles.add(self._make(subject, role, value), subject.key, role)
                if old is not None:
                    old.visible = False

    def forget(self, image: str) -> None:
        """Let go of the copies of a closed image's arrays."""
        self._snapshots = {key: array for key, array in self._snapshots.items() if key[0] != image}

    def _snapshot(self, subject: Subject, role: str) -> IntArray | None:
        layer, key = self._roles.find(subject.key, role), (subject.key, role)
        data = None if layer is None else np.asarray(finest(layer))
        if data is None or not data.any():
            self._snapshots.pop(key, None)
        elif key not in self._snapshots or not np.array_equal(data, self._snapshots[key]):
            self._snapshots[key] = as_labels(data.copy(), layer.name)
        return self._snapshots.get(key)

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
            text={"string": "{name}", "color": "black", "size": 10},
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
        if (
            kind in {"line", "path"}
            or len(vertices) < 3
            or not subject.shares_plane(layer, vertices[0])
        ):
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
