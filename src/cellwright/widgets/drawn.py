"""From the points and the shapes of any layer to clicks and regions on an image."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely

from cellwright.arrays import FloatArray
from cellwright.core.annotations import Click, Region
from cellwright.errors import InputError
from cellwright.widgets.subject import Subject

CLICKED = "clicked"
REACH = ["dz", "dy", "dx"]
"""The features of a point that lead to its partner."""


def clicks_in(subject: Subject, layer: Any) -> list[Click]:
    """Return the points at the image's position of the sliders, in its pixels."""
    if not len(layer.data):
        return []
    if layer.ndim < len(subject.shape):
        raise InputError(
            f"The points of {layer.name} have no z. Use a 3D Points layer for a stack."
        )
    places = subject.pixels_of(layer, layer.data)
    features = layer.features.reindex(columns=["class", *REACH[-places.shape[1] :]])
    partners = places + features.iloc[:, 1:].to_numpy(float)
    return [
        Click(tuple(place), str(kind), None if np.isnan(partner).any() else tuple(partner))
        for place, kind, partner, point in zip(
            places.tolist(),
            features["class"].astype(object).fillna(""),
            partners.tolist(),
            layer.data,
            strict=True,
        )
        if subject.shares_plane(layer, point)
    ]


def regions_in(subject: Subject, layer: Any) -> Iterator[Region]:
    """Yield the shapes there that have an area."""
    features = layer.features.reindex(range(len(layer.data)), columns=["name", "excluded", CLICKED])
    rows = zip(layer.data, layer.shape_type, features.to_numpy(object), strict=True)
    for index, (vertices, kind, (name, *flags)) in enumerate(rows, 1):
        if (
            kind in {"line", "path"}
            or len(vertices) < 3
            or not subject.shares_plane(layer, vertices[0])
        ):
            continue
        corners = subject.plane().pixels_of(layer, vertices)[:, ::-1]
        outline = shapely.make_valid(
            shapely.Polygon(_ellipse(corners) if kind == "ellipse" else corners)
        )
        if outline.area:
            title = str(name) if pd.notna(name) and name else f"region {index}"
            yield Region(title, outline, *(bool(pd.notna(flag) and flag) for flag in flags))


def _ellipse(box: FloatArray) -> FloatArray:
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
    axes = (box[1] - box[0]) / 2, (box[2] - box[1]) / 2
    outline: FloatArray = box.mean(axis=0) + np.cos(angles) * axes[0] + np.sin(angles) * axes[1]
    return outline
