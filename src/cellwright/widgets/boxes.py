"""The boxes of the cells in view. napari takes a second for every few thousand shapes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Shapes

from cellwright.widgets.roles import RESULT, Roles
from cellwright.widgets.subject import Subject

MOST_BOXES = 1000
_ROLE = RESULT + "boxes"


def show_boxes(
    viewer: Any,
    roles: Roles,
    subject: Subject,
    objects: pd.DataFrame,
    colours: Mapping[str, str],
    depth: float,
) -> None:
    """Draw the boxes in view and within `depth` planes of the one on show; none if too many."""
    if viewer.dims.ndisplay == 3:  # They are flat, and napari fails to add flat shapes in 3D.
        objects = objects[:0]
    if len(subject.shape) == 3:
        objects = objects[(objects["z"] - subject.plane_on_show(viewer)).abs() <= depth]
    if len(objects) > MOST_BOXES:
        low, high = subject.corners_in_view()[:, -2:]
        places = objects[["y", "x"]].to_numpy()
        objects = objects[((places >= low) & (places <= high)).all(axis=1)]
    objects, plane = objects[: len(objects) * (len(objects) <= MOST_BOXES)], subject.plane()
    centres, halves = (
        objects[["y", "x"]].to_numpy(),
        objects[["box_height", "box_width"]].to_numpy() / 2,
    )
    corners = centres[:, None] + halves[:, None] * ((-1, -1), (-1, 1), (1, 1), (1, -1))
    if (layer := roles.find(subject.key, _ROLE)) is None:
        layer = Shapes(ndim=2, name=f"{subject.name} boxes", opacity=0.8, **plane.placement())
        layer.editable = False
        roles.add(layer, subject.key, _ROLE, above=subject.layers[-1])
    plane.place(layer)
    classes = objects["class"].tolist()
    if layer.visible and layer.metadata.get(_ROLE) != (
        drawn := hash((corners.tobytes(), *classes))
    ):
        layer.metadata[_ROLE], layer.data = drawn, []
        if classes:
            edges = [colours[name] for name in classes]
            width = float(np.median(halves)) / 9
            layer.add_rectangles(
                corners, edge_color=edges, face_color="transparent", edge_width=width
            )
            layer.features = objects[["label", "class", "score"]].reset_index(drop=True)
