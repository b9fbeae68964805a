"""Buttons that answer the question in the status line."""

from collections.abc import Mapping

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

_MOST = 3


class Answers(QWidget):
    """Sends `given` with the value whose button was pressed."""

    given = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.buttons, row = [QPushButton() for _ in range(_MOST)], QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for button in self.buttons:
            row.addWidget(button)
            button.clicked.connect(lambda _checked=False, b=button: self.given.emit(b.toolTip()))

    def offer(self, meanings: Mapping[str, str]) -> None:
        """Show a button for each value, titled with its meaning."""
        self.setVisible(bool(meanings))
        for index, button in enumerate(self.buttons):
            button.setVisible(index < len(meanings))
        for button, (value, meaning) in zip(self.buttons, meanings.items(), strict=False):
            button.setText(meaning[0].upper() + meaning[1:])
            button.setToolTip(value)
