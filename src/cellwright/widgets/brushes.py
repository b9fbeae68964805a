"""The mouse tools with which cells are merged, split, painted and locked."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from cellwright.core.method import Mark
from cellwright.methods.membrane import gestures
from cellwright.methods.membrane.marks import OUTSIDE, gather_seeds
from cellwright.methods.membrane.proof import Proof
from cellwright.widgets.marks import MarkLayers
from cellwright.widgets.subject import Subject

TOOLS = {
    "merge": Mark("Merge", "#2ec4b6", "Drag across the parts of a cell that is cut up."),
    "split": Mark("Split", "#ff9f1c", "Drag from the middle of one fused cell to the other's."),
    "cell": Mark("Paint cell", "#7ae582", "Each stroke is a cell of its own, also a missed one."),
    "outside": Mark("Outside", "#9a9a9a", "Paint on what is not a cell."),
    "lock": Mark("Lock", "#ffe45e", "Click a cell that is right to keep it so; again to free it."),
}


class Brushes:
    """Turns napari's brush into those tools, and remembers how to undo them.

    Parameters
    ----------
    on_show : callable
        Returns the cells that the user sees, if any.
    on_change : callable
        Called as soon as a stroke is complete, or undone.
    tell : callable
        Shows a message.
    """

    def __init__(
        self,
        marks: MarkLayers,
        on_show: Callable[[], Proof | None],
        on_change: Callable[[], None],
        tell: Callable[[str], None],
    ) -> None:
        self._marks, self._on_show, self._on_change, self._tell = marks, on_show, on_change, tell
        self._history: dict[str, list[Callable[[], None]]] = {}
        self._armed: tuple[Subject, str, Any] | None = None
        self._watched: set[object] = set()
        self._dragging = False
        self._restore_clicks: Callable[[], None] = lambda: None

    def arm(self, subject: Subject, tool: str) -> Any:
        """Hand the user a tool; return the layer that it works on."""
        self.disarm()
        layer = self._marks.arm(subject, "locked" if tool == "lock" else "strokes", OUTSIDE)
        self._armed = subject, tool, layer
        if (proof := self._on_show()) and tool != "lock":
            layer.brush_size = max(round(proof.claims.cutup.scale.diameter / 10), 2)
        # Before napari's own, so that an amendment is part of the stroke's step of undo.
        layer.mouse_drag_callbacks.insert(0, self._drag)
        if layer.unique_id not in self._watched:
            self._watched.add(layer.unique_id)
            layer.events.paint.connect(lambda event: self._finish(subject, event.source))
            # napari's own undo knows one layer, and neither answers nor what a stroke overruled.
            layer.bind_key("Control-Z", partial(self._undo_by_key, subject), overwrite=True)
        self.load_brush()
        return layer

    def disarm(self) -> None:
        """Leave the layer to napari's own tools."""
        if self._armed:
            layer, self._armed = self._armed[2], None
            layer.mouse_drag_callbacks.remove(self._drag)

    def forget(self) -> None:
        """Drop the history, as when a recipe has replaced the marks."""
        self._history = {}

    def remember(self, subject: Subject, undo: Callable[[], None]) -> None:
        """Note how to take back the latest correction of an image."""
        self._history.setdefault(subject.key, []).append(undo)

    def undo(self, subject: Subject) -> bool:
        """Take back the latest correction of an image; say if there was one."""
        steps = self._history.get(subject.key)
        if not steps:
            return False
        steps.pop()()
        self._on_change()
        self.load_brush()
        return True

    def load_brush(self) -> None:
        """Choose a value that no stroke has. It repaints napari's controls, so it can wait."""
        if self._armed and self._armed[1] not in {"lock", "outside"} and not self._dragging:
            layer = self._armed[2]
            unused = max(int(layer.data.max()), OUTSIDE) + 1
            if unused >= np.iinfo(layer.data.dtype).max:
                layer.data = layer.data.astype(np.uint32 if unused > 255 else np.uint16)
            layer.selected_label = unused

    def _undo_by_key(self, subject: Subject, layer: Any) -> None:
        if not self.undo(subject):
            layer.undo()

    def _finish(self, subject: Subject, layer: Any) -> None:
        restore, self._restore_clicks = self._restore_clicks, lambda: None

        def take_back() -> None:
            layer.undo()
            restore()

        self.remember(subject, take_back)
        self._on_change()

    def _drag(self, _layer: Any, event: Any) -> Iterator[None]:
        self._dragging = False
        self.load_brush()
        start, self._dragging = np.array(event.pos), True
        yield
        while event.type == "mouse_move":
            yield
        self._dragging = False
        if not self._armed:
            return
        (subject, tool, layer), proof = self._armed, self._on_show()
        if tool == "lock" and proof and np.abs(event.pos - start).max() < 4:
            with layer.block_history():  # Or napari announces the change before it is made.
                self._toggle_lock(layer, proof, event)
        elif tool in {"merge", "split"} and layer.mode == "paint":
            self._amend(subject, layer, proof, tool)

    def _amend(self, subject: Subject, layer: Any, proof: Proof | None, tool: str) -> None:
        seeds, value = gather_seeds(layer.data, (), subject.shape), int(layer.selected_label)
        if value <= OUTSIDE or value not in seeds.values:
            return
        clicks = tuple(click for click in self._marks.clicks(subject) if click.partner)
        amendment: gestures.Amendment | None
        if proof is None:
            amendment = (
                gestures.keep_ends(seeds, value, subject.shape)
                if tool == "split"
                else gestures.NOTHING
            )
        else:
            amendment = (gestures.merge if tool == "merge" else gestures.split)(
                proof, seeds, clicks, value
            )
        if amendment is None:
            layer.data_setitem(
                np.unravel_index(seeds.voxels[seeds.values == value], subject.shape), 0
            )
            self._tell(f"A dab splits nothing. {TOOLS['split'].advice}")
            return
        painted = amendment.painted
        values = painted.values.astype(layer.data.dtype)
        layer.data_setitem(np.unravel_index(painted.voxels, subject.shape), values)
        if amendment.withdrawn:
            self._marks.set_answers(subject, [c for c in clicks if c not in amendment.withdrawn])
            self._restore_clicks = lambda: self._marks.set_answers(subject, clicks)

    def _toggle_lock(self, layer: Any, proof: Proof, event: Any) -> None:
        voxel = np.round(layer.world_to_data(event.position)).astype(int)
        if len(event.dims_displayed) == 3:
            self._tell("Cells are locked in the 2D view.")
        elif ((voxel >= 0) & (voxel < proof.labels.shape)).all():
            if locked := layer.data[*voxel]:
                layer.data_setitem(np.nonzero(layer.data == locked), 0)
            elif label := int(proof.labels[*voxel]):
                if label > np.iinfo(layer.data.dtype).max:
                    layer.data = layer.data.astype(np.uint32)
                layer.data_setitem(np.nonzero(proof.labels == label), label)
