"""Listening to the viewer: which events mean that the result is out of date."""

from collections.abc import Iterator
from typing import Any

from napari.layers import Image
from qtpy.QtCore import QObject, Signal

from cellwright.core.annotations import LABEL_IMAGES
from cellwright.widgets.roles import Roles

_PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units")
# Undo fires only set_data, and a stroke in progress only labels_update.
_MARKING = {
    **dict.fromkeys(LABEL_IMAGES, ("paint", "set_data")),
    "clicks": ("data",),
    "answers": ("data",),
    "regions": ("data", "features"),
}


class Watcher(QObject):
    """Turns napari's events into a few signals. It can let go of all of them at once."""

    layers_changed = Signal()
    pixels_changed = Signal(object)
    marked = Signal()
    dragged = Signal()
    moved = Signal()
    selected = Signal()
    themed = Signal()

    def __init__(self, viewer: Any, roles: Roles) -> None:
        super().__init__()
        self._viewer, self._roles = viewer, roles
        self._connections: list[tuple[Any, Any]] = []

    def listen(self) -> None:
        """Connect to the viewer, and to the layers that it has now."""
        wanted = list(self._wanted())
        if wanted != self._connections:
            self.stop()
            self._connections = wanted
            for emitter, handler in wanted:
                emitter.connect(handler)

    def stop(self) -> None:
        """Disconnect from everything."""
        for emitter, handler in self._connections:
            emitter.disconnect(handler)
        self._connections = []

    def _wanted(self) -> Iterator[tuple[Any, Any]]:
        viewer, layers = self._viewer, self._viewer.layers
        yield layers.events.inserted, self._on_layers
        yield layers.events.removed, self._on_layers
        yield layers.selection.events.active, self._on_selection
        yield viewer.dims.events.current_step, self._on_mark
        yield viewer.scene.camera.events.center, self._on_move
        yield viewer.scene.camera.events.zoom, self._on_move
        yield viewer.dims.events.ndisplay, self._on_move
        yield viewer.events.theme, self._on_theme
        for layer in layers:
            yield layer.events.name, self._on_layers
            _, role = self._roles.of(layer) or (None, None)
            if isinstance(layer, Image) and not role:
                yield from ((layer.events[name], self._on_pixels) for name in ("data", *_PLACEMENT))
            elif role in _MARKING:
                yield from ((layer.events[name], self._on_mark) for name in _MARKING[role])
            if role == "strokes":
                yield layer.events.labels_update, self._on_drag

    def _on_layers(self) -> None:
        self.layers_changed.emit()

    def _on_pixels(self, event: Any) -> None:
        self.pixels_changed.emit(event.source)

    def _on_mark(self) -> None:
        self.marked.emit()

    def _on_drag(self) -> None:
        self.dragged.emit()

    def _on_move(self) -> None:
        self.moved.emit()

    def _on_selection(self) -> None:
        self.selected.emit()

    def _on_theme(self) -> None:
        self.themed.emit()
