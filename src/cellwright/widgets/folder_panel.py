"""What the widgets that work on an output folder share: choosing it, working, and reporting."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from cellwright.core.context import Context
from cellwright.io.folder import REPORT
from cellwright.widgets import dialogs
from cellwright.widgets.runner import Job, Runner
from cellwright.widgets.toolbox import message_label


class FolderPanel(QWidget):
    """A row with Open folder and Report, and a line of status."""

    def __init__(self) -> None:
        super().__init__()
        self._runner, self.status, self._column = Runner(), message_label(), QVBoxLayout(self)
        self._column.setContentsMargins(4, 2, 4, 2)
        self._column.setSpacing(3)
        self.path: Path | None = None
        self.open_button = self.button("Open folder", "The output of a run.", self._ask)
        self.report_button = self.button("Report", "Open report.html.", self._show_report)
        self.setMinimumWidth(380)

    @property
    def busy(self) -> bool:
        """Whether work is going on."""
        return self._runner.busy

    def open(self, path: Path) -> None:
        """Turn to an output folder."""
        raise NotImplementedError

    @staticmethod
    def button(title: str, explanation: str, action: Callable[[], object]) -> Any:
        """Return a button that does something."""
        button = QPushButton(title)
        button.setToolTip(explanation)
        button.clicked.connect(lambda _checked=False: action())
        return button

    def add_row(self, *parts: Any) -> None:
        """Put some controls side by side."""
        self._column.addLayout(row := QHBoxLayout())
        for part in parts:
            row.addWidget(part)

    def work(self, work: Callable[[Context], Any], then: Callable[[Any], None]) -> None:
        """Do something off the main thread."""
        self.status.setText("Working...")
        self._runner.submit(
            Job(work, then, lambda error: self.status.setText(str(error)), live=False)
        )

    def _ask(self) -> None:
        dialogs.ask_folder(self, self.open, "The output folder of a run")

    def _show_report(self) -> None:
        if self.path:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str((self.path / REPORT).resolve())))
