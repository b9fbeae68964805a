"""The Teach section: a named, coloured button for each kind of mark, and what to do next."""

import html
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QButtonGroup, QGridLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from cellwright.core.method import AnyMethod, Mark
from cellwright.widgets.drawn import CLICKED
from cellwright.widgets.marks import REGIONS

_COLUMNS = 3


def message_label() -> Any:
    """Return a label that wraps, and shows users' file names as text, never as markup."""
    label = QLabel()
    label.setWordWrap(True)
    label.setTextFormat(Qt.TextFormat.PlainText)
    return label


class Toolbox(QWidget):
    """Sends `chosen` with the kind of annotation and the kind of mark."""

    chosen = Signal(str, object)
    disarmed = Signal()

    def __init__(self, method: AnyMethod, own_tools: Mapping[str, Mark]) -> None:
        super().__init__()
        self._strokes, self._correctable = method.strokes, not method.finds_classes
        self._advice = method.advice
        self.buttons: dict[str, Any] = {}
        self.advice = message_label()
        self.layer: Any = None  # The layer whose tool is armed.
        self._group, self._grid, layout = QButtonGroup(self), QGridLayout(), QVBoxLayout(self)
        for each in (self._grid, layout):
            each.setContentsMargins(0, 0, 0, 0)
            each.setSpacing(3)
        for column in range(_COLUMNS):
            self._grid.setColumnStretch(column, 1)
        layout.addLayout(self._grid)
        layout.addWidget(self.advice)
        regions = {kind: m for kind, m in REGIONS.items() if kind != CLICKED or method.trains}
        kinds: dict[str, Any] = {
            "tools": own_tools,
            "strokes": method.strokes,
            "clicks": method.clicks,
            "regions": regions,
        }
        self._tools = [
            (role, kind, m) for role, marks in kinds.items() for kind, m in marks.items() if m.title
        ]
        # The essential brushes come first, then the clicks, then what is needed now and then.
        self._tools.sort(key=lambda t: t[0] not in {"tools", "clicks"} and not t[2].essential)
        self._actions: list[Any] = []
        self.offer_classes(())

    def offer_classes(self, classes: Sequence[Mark]) -> None:
        """Lay the buttons out, starting with a click for each class that the user has named."""
        armed = self._group.checkedButton()
        title = armed.text() if armed else None
        while item := self._grid.takeAt(0):
            if item.widget() not in self._actions:
                self._group.removeButton(item.widget())
                item.widget().setParent(None)
        self.buttons = {}
        for role, kind, mark in (*(("clicks", each.title, each) for each in classes), *self._tools):
            button = self.buttons[mark.title] = _button(mark)
            button.clicked.connect(partial(self._choose, role, kind, mark))
            self._group.addButton(button)
            button.setChecked(button.text() == title)
        for index, button in enumerate([*self.buttons.values(), *self._actions]):
            self._grid.addWidget(button, *divmod(index, _COLUMNS))

    def add_action(self, button: Any) -> None:
        """Put a button of a method's own after the others."""
        self._actions.append(button)
        self._grid.addWidget(button, *divmod(self._grid.count(), _COLUMNS))

    def add_row(self, widget: Any) -> None:
        """Put a method's own controls below the buttons."""
        self.layout().addWidget(widget)

    def advise(self, painted: set[int], *, loaded: bool) -> None:
        """Say what to do next, given the kinds of stroke that are painted."""
        missing = [m for value, m in self._strokes.items() if m.essential and value not in painted]
        if not self._strokes and self._group.checkedButton():
            return  # The armed tool's advice is still the next thing to do.
        if missing and not loaded:
            self.advice.setText(f"Next: press {missing[0].title}. {missing[0].advice}")
        elif self._advice:
            self.advice.setText(self._advice)
        elif not self._correctable:
            self.advice.setText(
                "Nothing needs marking. Save recipe keeps these classes for other images."
            )
        else:
            self.advice.setText("Correct what is wrong, then Export or Save recipe.")

    def disarm(self) -> None:
        """Show that no tool is armed."""
        self._group.setExclusive(False)
        for button in self.buttons.values():
            button.setChecked(False)
        self._group.setExclusive(True)
        self.disarmed.emit()

    def _choose(self, role: str, kind: object, mark: Mark, _checked: bool = False) -> None:
        self.chosen.emit(role, kind)
        self.buttons[mark.title].setChecked(True)
        self.advice.setText(mark.advice)


def _button(mark: Mark) -> Any:
    swatch = QPixmap(10, 10)
    swatch.fill(QColor(mark.colour))
    button = QPushButton(QIcon(swatch), mark.title.replace("channel_", "ch").replace("&", "&&"))
    button.setCheckable(True)
    button.setMinimumWidth(60)  # A long name is cut off, and does not widen the dock.
    button.setToolTip(f"<p>{html.escape(mark.advice)}</p>")
    button.setStyleSheet(
        "QPushButton { text-align: left; padding: 3px 1px; border: 1px solid transparent }"
        f"QPushButton:checked {{ border-color: {mark.colour} }}"
    )
    return button
