"""The question "Same cell?": its controls, its keys, and showing its wall in the viewer."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Points
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from cellwright.methods.membrane.questions import Question
from cellwright.widgets.result_layers import show_place
from cellwright.widgets.roles import RESULT, Roles
from cellwright.widgets.subject import Subject
from cellwright.widgets.toolbox import message_label

_REPLIES = {"Y": "Yes (Y)", "N": "No (N)", "K": "Skip (K)", "Esc": "Stop"}
_ROLE = RESULT + "question"
_CELLS_IN_VIEW = 4


class Quiz(QWidget):
    """Sends `replied` with the key of the user's reply. Its keys work only while it asks."""

    replied = Signal(str)

    def __init__(self, viewer: Any, roles: Roles) -> None:
        super().__init__()
        self._viewer, self._roles = viewer, roles
        self._marker: Any = None
        self._order: tuple[int, ...] | None = None
        self.next_button, self.undo_button = QPushButton("Next doubtful wall"), QPushButton("Undo")
        self.next_button.setToolTip("Go to the least certain wall. Each answer binds, and teaches.")
        self.undo_button.setToolTip("Take back the last stroke, answer or lock on this image.")
        self.prompt, self.buttons, self._asking = message_label(), {}, QWidget()
        self.prompt.setStyleSheet("font-weight: bold")
        layout, always = QVBoxLayout(self), QHBoxLayout()
        asking, replies = QVBoxLayout(self._asking), QHBoxLayout()
        for key, title in _REPLIES.items():
            button = self.buttons[key] = QPushButton(title)
            button.clicked.connect(partial(self._reply, key))
            # A hidden widget's shortcut is off, and a text box with the focus keeps its keys.
            shortcut = QShortcut(QKeySequence(key), button)
            shortcut.setContext(Qt.ShortcutContext.ApplicationShortcut)
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(partial(self._reply, key))
            replies.addWidget(button)
        always.addWidget(self.next_button, 2)
        always.addWidget(self.undo_button, 1)
        asking.addWidget(self.prompt)
        asking.addLayout(replies)
        layout.addLayout(always)
        layout.addWidget(self._asking)
        for each in (layout, always, asking, replies):
            each.setContentsMargins(0, 0, 0, 0)
            each.setSpacing(3)
        self._asking.hide()

    def ask(self, subject: Subject, question: Question, diameter: float) -> None:
        """Mark both sides of a wall, and turn the viewer to it."""
        now = "one cell" if question.joined else "two cells"
        self.prompt.setText(f"Same cell? A and B are now {now}; {question.doubt:.0%} doubt.")
        self._asking.show()
        marker, dims = self._mark(subject), self._viewer.dims
        marker.data, marker.size = np.array([question.first, question.second]), diameter / 12
        marker.features = {"side": ["A", "B"]}
        marker.text = {"string": "{side}", "color": "black", "size": 9}
        marker.selected_data, marker.visible = set(), True
        centre = marker.data_to_world(marker.data.mean(axis=0))
        if len(subject.shape) == 3 and dims.ndisplay == 2:
            self._order = self._order or dims.order
            *others, z, y, x = range(dims.ndim)
            dims.order = (*others, y, z, x) if question.view else (*others, z, y, x)
        show_place(self._viewer, centre)
        side = min(self._viewer.canvas.size)
        self._viewer.scene.camera.zoom = side / (_CELLS_IN_VIEW * diameter * abs(marker.scale[-1]))

    def rest(self) -> None:
        """Stop asking, and give the viewer its orientation back."""
        self._asking.hide()
        if self._marker is not None:
            self._marker.visible = False
        if self._order and len(self._order) == self._viewer.dims.ndim:
            self._viewer.dims.order = self._order
        self._order = None

    def _mark(self, subject: Subject) -> Any:
        self._marker = self._roles.find(subject.key, _ROLE)
        if self._marker is None:
            name = f"{subject.name} question"
            self._marker = Points(ndim=len(subject.shape), name=name, border_color="black")
            subject.place(self._marker)
            self._roles.add(self._marker, subject.key, _ROLE)
        subject.place(self._marker)
        return self._marker

    def _reply(self, key: str, _checked: bool = False) -> None:
        self.replied.emit(key)
