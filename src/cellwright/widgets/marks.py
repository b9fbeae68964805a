"""Annotations as layers: making them, and arming their tools."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from napari.layers import Labels, Points, Shapes
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap

from cellwright.arrays import IntArray
from cellwright.core.annotations import LABEL_IMAGES, Annotations, Click
from cellwright.core.method import AnyMethod, Mark
from cellwright.io.labels import as_labels
from cellwright.widgets.axes import finest
from cellwright.widgets.drawn import CLICKED, REACH, clicks_in, regions_in
from cellwright.widgets.lesson import Outcome
from cellwright.widgets.roles import Roles
from cellwright.widgets.subject import Subject

REGIONS: dict[bool | str, Mark] = {
    CLICKED: Mark("Teach region", "#ffe45e", "Click around an area, and then every cell in it."),
    False: Mark("Count region", "#80ffdb", "Click around an area to count it on its own."),
    True: Mark("Exclude region", "#ff6b6b", "Click around an area to leave it out."),
}
KINDS = {"clicks": Points, "regions": Shapes, **dict.fromkeys(LABEL_IMAGES, Labels)}
"""The kind of layer that holds each kind of annotation."""

_TOOLS = {"strokes": "paint", "clicks": "add", "regions": "add_polygon", "locked": "pan_zoom"}
_LOCKED = "#ffe45e"


def stroke_colours(method: AnyMethod) -> Any:
    """Return the colormap of a method's strokes. Where any value goes, 1 is grey."""
    if not method.strokes:
        hues = colormaps["hsv"](np.arange(254) * 0.382 % 1) * 0.6 + 0.4
        return CyclicLabelColormap(colors=np.vstack([(0, 0, 0, 0), (0.6, 0.6, 0.6, 1), hues]))
    colours: dict[int | None, str] = {value: mark.colour for value, mark in method.strokes.items()}
    return DirectLabelColormap(color_dict={**colours, 0: "transparent", None: "white"})


class MarkLayers:
    """The layers in which the user annotates the images of one viewer."""

    def __init__(self, viewer: Any, method: AnyMethod, roles: Roles) -> None:
        self._viewer, self._method, self._roles = viewer, method, roles
        self.own_marks: dict[str, Mark] = {}  # Classes that the user has named, in lower case.
        self.point_size = 12.0
        self._snapshots: dict[tuple[str, str], IntArray] = {}

    def arm(self, subject: Subject, role: str, kind: Any) -> Any:
        """Hand the user the tool for one kind of stroke, click or region; return its layer."""
        layer = self._layer(subject, role)
        if role == "strokes":
            layer.selected_label = kind
        elif role == "clicks":
            layer.selected_data = set()
            layer.feature_defaults = {"class": kind}
            layer.current_face_color = self._mark(kind).colour
        elif role == "regions":
            layer.selected_data = set()
            flags = {"excluded": kind is True, CLICKED: kind == CLICKED}
            for flag in flags.keys() - set(layer.features):
                layer.features = layer.features.assign(**{flag: np.zeros(len(layer.data), bool)})
            blank = {"name": ""} if "name" in layer.features else {}
            layer.feature_defaults = layer.feature_defaults.assign(**flags, **blank)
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
        shapes = self._roles.find(subject.key, "regions")
        return Annotations(
            clicks=self.clicks(subject),
            regions=() if shapes is None else tuple(regions_in(subject, shapes)),
            **{role: self._snapshot(subject, role) for role in self._method.label_images},
        )

    def clicks(self, subject: Subject) -> tuple[Click, ...]:
        """Return the clicks that lie on an image: the user's own points, and then their answers."""
        layers = (self._roles.find(subject.key, role) for role in ("clicks", "answers"))
        clicks = (
            click for layer in layers if layer is not None for click in clicks_in(subject, layer)
        )
        return tuple(click for click in clicks if click.lies_in(subject.shape))

    def add_clicks(self, subject: Subject, clicks: Sequence[Click]) -> None:
        """Add to the user's own points, as if they had clicked."""
        layer = self._layer(subject, "clicks")
        defaults, colour = layer.feature_defaults.copy(), layer.current_face_color
        new = self._points(subject, clicks)
        old, colours = layer.features.copy(), layer.face_color
        layer.selected_data = set()
        layer.data = np.vstack([layer.data, new["data"]])
        layer.features = pd.concat([old, pd.DataFrame(new["features"])], ignore_index=True)
        layer.face_color = np.vstack([colours, to_rgba_array(new["face_color"])])
        layer.feature_defaults, layer.current_face_color = defaults, colour

    def set_answers(self, subject: Subject, answers: Sequence[Click]) -> None:
        """Replace the clicks that have partners or are derived."""
        layer, filled = self._layer(subject, "answers"), self._points(subject, answers)
        layer.data, layer.features = filled["data"], filled["features"]
        layer.selected_data = set()
        if answers:
            layer.face_color = filled["face_color"]

    def pin_new_click(self, subject: Subject, outcome: Outcome) -> None:
        """If one click was made since a result was shown, let the method restate it."""
        layer = self._roles.find(subject.key, "clicks")
        clicks = [] if layer is None else clicks_in(subject, layer)
        earlier = tuple(click for click in clicks[:-1] if click.lies_in(subject.shape))
        if clicks and earlier == outcome.example.annotations.clicks:
            local = Click(
                tuple(np.subtract(clicks[-1].position, outcome.origin or 0)), clicks[-1].kind
            )
            if local.lies_in(outcome.shape):
                kind = self._method.pin(local, outcome.result).kind
                if kind != local.kind:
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
        """Bring saved annotations to an image. A layer that this outdates is kept, hidden."""
        own = self.read(subject)
        # Where each value is an object of its own, two sets of strokes cannot be laid together.
        apart = "strokes" in self._method.label_images and not self._method.strokes
        merged = saved.over(own) if apart else own.joined(saved)
        before, after = self._by_layer(own), self._by_layer(merged)
        for role, value in after.items():
            old, unchanged = self._roles.find(subject.key, role), before.get(role, ())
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
        if data is None or not (data.size and data.max()):
            self._snapshots.pop(key, None)
        elif key not in self._snapshots or not np.array_equal(data, self._snapshots[key]):
            self._snapshots[key] = as_labels(data.copy(), layer.name)
        return self._snapshots.get(key)

    def _layer(self, subject: Subject, role: str) -> Any:
        if self._roles.find(subject.key, role) is None:
            empty = np.zeros(subject.shape, np.uint8) if role in LABEL_IMAGES else ()
            self._roles.add(self._make(subject, role, empty), subject.key, role)
        return self._roles.find(subject.key, role)

    def _make(self, subject: Subject, role: str, value: Any) -> Any:
        subject = subject.plane() if role == "regions" else subject
        common = {"name": f"{subject.name} {role}", **subject.placement()}
        if role in {"labels", "truth"}:
            return Labels(value.copy(), visible=False, **common)
        if role == "locked":
            colours = CyclicLabelColormap(colors=[_LOCKED] * 2)
            roomy = value.astype(np.promote_types(value.dtype, np.uint16))
            layer = Labels(roomy, colormap=colours, opacity=0.9, **common)
            layer.contour = 2
            return layer
        if role == "strokes":
            layer = Labels(
                value.copy(), colormap=stroke_colours(self._method), opacity=0.9, **common
            )
            layer.brush_size = 6
            return layer
        if role in {"clicks", "answers"}:
            style = {"border_color": "black", "symbol": "diamond", "visible": role == "clicks"}
            return Points(
                **self._points(subject, value),
                size=self.point_size if role == "clicks" else 3,
                **style,
                **common,
            )
        parts = [(r, part) for r in value for part in _simple_parts(r.outline)]
        return Shapes(
            [np.array(part.exterior.coords)[:-1, ::-1] for _, part in parts] or None,
            ndim=2,
            shape_type="polygon",
            features={
                "name": np.array([region.name for region, _ in parts], object),
                "excluded": np.array([region.excluded for region, _ in parts], bool),
                CLICKED: np.array([region.clicked for region, _ in parts], bool),
            },
            feature_defaults={"name": "", "excluded": False, CLICKED: False},
            edge_color=[REGIONS[CLICKED if r.clicked else r.excluded].colour for r, _ in parts]
            or "white",
            face_color="transparent",
            edge_width=2,
            text={
                "string": "{name}",
                "color": "white" if self._method.fluorescent else "black",
                "size": 10,
            },
            **common,
        )

    def _points(self, subject: Subject, clicks: Sequence[Click]) -> dict[str, Any]:
        ndim = len(subject.shape)
        places = np.reshape([click.position for click in clicks], (-1, ndim))
        features = {"class": np.array([click.spelling for click in clicks], object)}
        if any(click.partner for click in clicks):
            reach = [click.other_end().position for click in clicks] - places
            features |= dict(zip(REACH[-ndim:], reach.T, strict=True))
        colours = [self._mark(click.kind).colour for click in clicks]
        return {"data": places, "features": features, "face_color": colours or "white"}

    def _mark(self, kind: str) -> Mark:
        return self.own_marks.get(kind.lower()) or self._method.mark(kind) or Mark("", "white", "")

    def _by_layer(self, annotations: Annotations) -> dict[str, Any]:
        """Return what is marked by the role of its layer. Answers stay apart from own points."""
        answers = tuple(c for c in annotations.clicks if c.partner or self._mark(c.kind).derived)
        points = replace(
            annotations, clicks=tuple(c for c in annotations.clicks if c not in answers)
        )
        return points.given() | ({"answers": answers} if answers else {})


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
