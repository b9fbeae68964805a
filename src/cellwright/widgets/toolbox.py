"""The Teach section: a named, coloured button for each kind of mark, and what to do next."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QButtonGroup, QGridLayout, QLabel, QPushButton, QWidget

from cellwright.core.method import AnyMethod, Mark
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
        self._group, grid = QButtonGroup(self), QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(3)
        kinds: dict[str, Any] = {
            "tools": own_tools,
            "strokes": method.strokes,
            "clicks": method.clicks,
            "regions": REGIONS,
        }
        tools = [
            (role, kind, m) for role, marks in kinds.items() for kind, m in marks.items() if m.title
        ]
        # The essential brushes come first, then the clicks, then what is needed now and then.
        tools.sort(key=lambda tool: tool[0] not in {"tools", "clicks"} and not tool[2].essential)
        for index, (role, kind, mark) in enumerate(tools):
            button = self.buttons[mark.title] = _button(mark)
            button.clicked.connect(partial(self._choose, role, kind, mark))
            self._group.addButton(button)
            grid.addWidget(button, *divmod(index, _COLUMNS))
        grid.addWidget(self.advice, grid.rowCount(), 0, 1, _COLUMNS)

    def add_row(self, widget: Any) -> None:
        """Put a method's own controls below the buttons."""
        self.layout().addWidget(widget, self.layout().rowCount(), 0, 1, _COLUMNS)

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
    button = QPushButton(QIcon(swatch), mark.title)
    button.setCheckable(True)
    button.setToolTip(mark.advice)
    button.setStyleSheet(
        "QPushButton { text-align: left; padding: 3px 1px; border: 1px solid transparent }"
        f"QPushButton:checked {{ border-color: {mark.colour} }}"
    )
    return button
