"""The questions that the widget asks about files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox

from cellwright.io.recipes import SUFFIX

_RECIPES = f"Cellwright recipes (*{SUFFIX})"


def ask_recipe_to_save(parent: Any, then: Callable[[Path], None]) -> None:
    """Ask for a file name. The dialog adds the suffix itself, so it asks before replacing."""
    dialog = QFileDialog(parent, "Save recipe", "", _RECIPES)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(SUFFIX.lstrip("."))
    if dialog.exec():
        then(Path(dialog.selectedFiles()[0]))


def ask_recipe_to_load(parent: Any, then: Callable[[Path], None]) -> None:
    """Ask for a recipe."""
    if name := QFileDialog.getOpenFileName(parent, "Load recipe", "", _RECIPES)[0]:
        then(Path(name))


def ask_clicks(parent: Any, then: Callable[[Path], None]) -> None:
    """Ask for a file of clicks."""
    kinds = "Clicks (*.xml *.roi *.zip *.geojson *.json *.csv *.txt *.xlsx)"
    if path := QFileDialog.getOpenFileName(parent, "Load clicks", filter=kinds)[0]:
        then(Path(path))


def ask_folder(parent: Any, then: Callable[[Path], None]) -> None:
    """Ask for an output folder."""
    if name := QFileDialog.getExistingDirectory(parent, "Export into a folder"):
        then(Path(name))


def may_replace(parent: Any, folder: Path) -> bool:
    """Ask whether the results in a folder may go."""
    buttons = QMessageBox.StandardButton
    question = (
        f"{folder} holds results of another recipe or image. Replace all of them? "
        "Saved annotations are kept. To score several images alike, finish teaching first."
    )
    box = QMessageBox(
        QMessageBox.Icon.Warning, "Export", question, buttons.Yes | buttons.No, parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(buttons.No)
    return bool(box.exec() == buttons.Yes)
