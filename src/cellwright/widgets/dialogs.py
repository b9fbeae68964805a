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


def ask_folder(
    parent: Any, then: Callable[[Path], None], title: str = "Export into a folder"
) -> None:
    """Ask for an output folder."""
    if name := QFileDialog.getExistingDirectory(parent, title):
        then(Path(name))


def ask_sheet(parent: Any, title: str = "Sample sheet", start: str = "") -> Path | None:
    """Ask for a sample sheet."""
    name = QFileDialog.getOpenFileName(parent, title, start, "Tables (*.csv *.txt *.tsv *.xlsx)")[0]
    return Path(name) if name else None


def ask_study(parent: Any, then: Callable[[Path, Path, Path | None], None]) -> None:
    """Ask for the images, for a folder for their results, and perhaps for a sample sheet."""
    images = QFileDialog.getExistingDirectory(parent, "The folder of images")
    if images and (
        output := QFileDialog.getExistingDirectory(parent, "A folder for the results", images)
    ):
        then(
            Path(images), Path(output), ask_sheet(parent, "Sample sheet (Cancel for none)", images)
        )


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
