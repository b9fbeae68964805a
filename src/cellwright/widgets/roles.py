"""Which layer plays which part for which image.

That is noted in the layers' own metadata, so it outlives renaming, and the widget itself.
"""

from collections.abc import Mapping
from typing import Any

RESULT = "result "
"""How the role of each layer that a method writes begins."""

EDITED = " (edited)"

_KEY = "cellwright"
_PUT_AWAY = "cellwright hid it"


class Roles:
    """The layers that belong to one method in one viewer."""

    def __init__(self, viewer: Any, method: str) -> None:
        self._viewer, self._method = viewer, method

    def find(self, image: str, role: str) -> Any:
        """Return the layer that has a role for an image, or None."""
        found = (layer for layer in self._viewer.layers if self.of(layer) == (image, role))
        return next(found, None)

    def of(self, layer: Any) -> tuple[str, str] | None:
        """Return a layer's image and role, if it has them in this method."""
        method, image, role = _note(layer) or (None, "", "")
        return (image, role) if method == self._method else None

    def assign(self, layer: Any, image: str, role: str) -> None:
        """Give a role to a layer, or to none, taking it from the layer that had it."""
        while (previous := self.find(image, role)) is not None:
            del previous.metadata[_KEY]
        if layer is not None:
            layer.metadata[_KEY] = (str(layer.unique_id), self._method, image, role)

    def move(self, old: str, new: str) -> None:
        """Give the layers of an image that was closed to the same image, opened again."""
        for layer in self._viewer.layers:
            image, role = self.of(layer) or (None, "")
            if image == old and self.find(new, role) is None:
                self.assign(layer, new, role)

    def add(self, layer: Any, image: str, role: str, *, above: Any = None) -> None:
        """Put a new layer into the viewer, leaving the selection and the user's tool alone."""
        layers = self._viewer.layers
        active = layers.selection.active
        self.assign(layer, image, role)
        layers.insert(len(layers) if above is None else layers.index(above) + 1, layer)
        if active is not None:
            layers.selection.active = active

    def show_only(self, image: str, pictures: Mapping[str, Any]) -> None:
        """Hide the layers of other images, given by key in `pictures`, and bring back its own."""
        owners = {layer.unique_id: key for key, layer in pictures.items()}
        owners[pictures[image].unique_id] = image
        for layer in self._viewer.layers:
            owner, _ = self.of(layer) or (owners.get(layer.unique_id), None)
            if owner == image and layer.metadata.pop(_PUT_AWAY, False):
                layer.visible = True
            elif owner not in {image, None} and layer.visible:
                layer.visible, layer.metadata[_PUT_AWAY] = False, True

    @staticmethod
    def is_free(layer: Any) -> bool:
        """Say whether a layer has no role in any method."""
        return not _note(layer)


def is_result(layer: Any) -> bool:
    """Say whether some method wrote a layer."""
    return any(role.startswith(RESULT) for role in _note(layer)[-1:])


def hand_over(event: Any) -> None:
    """Leave a result that was edited by hand to the user; the next one gets a new layer."""
    layer = event.source
    if (note := _note(layer)) and note[-1].startswith(RESULT):
        del layer.metadata[_KEY]
        layer.name += EDITED


def _note(layer: Any) -> tuple[str, ...]:
    """Return a layer's method, image and role. A duplicate copies them, but not the layer's id."""
    owner, *note = layer.metadata.get(_KEY, (None,))
    return tuple(note) if owner == str(layer.unique_id) else ()
