"""The widget that steps through an output folder, to correct or exclude its images."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QSignalBlocker, QSize
from qtpy.QtWidgets import QCheckBox

from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.recipe import Recipe
from cellwright.errors import CellwrightError
from cellwright.io import zarrs
from cellwright.io.annotations import digest
from cellwright.io.folder import OutputFolder
from cellwright.io.records import Record, joined
from cellwright.study import finished, quality
from cellwright.study.inputs import input_of
from cellwright.widgets import widget_of
from cellwright.widgets.folder_panel import FolderPanel
from cellwright.widgets.form import Choice
from cellwright.widgets.image_layers import as_layer
from cellwright.widgets.shell import MethodWidget


@dataclass(frozen=True, eq=False)
class _Visit:
    """An image with its saved marks. One that cannot be corrected here has its stored labels."""

    head: Record
    image: Image
    path: Path | None
    marks: Annotations
    stored: list[Any] | None


class ReviewWidget(FolderPanel):
    """A list of the folder's images above its method's own widget, whose marks only correct.

    Attributes
    ----------
    tools : MethodWidget or None
    """

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self._run: tuple[OutputFolder, Recipe] | None = None
        self._visit: _Visit | None = None
        self._before: list[Any] = []
        self._layer: Any = None
        self.tools: MethodWidget | None = None
        self.images, self.excluded = Choice(), QCheckBox("Exclude")
        self.save_button = self.button(
            "Save corrections", "They are also saved as you move on.", self.save
        )
        self.previous_button = self.button("<", "The image before.", partial(self.step, -1))
        self.next_button = self.button(">", "The next image.", partial(self.step, 1))
        for button in (self.previous_button, self.next_button):
            button.setFixedWidth(28)
        self.excluded.setToolTip("Leave this image out of all sums and comparisons.")
        self.add_row(self.open_button, self.save_button, self.report_button)
        self.add_row(self.previous_button, self.images, self.next_button, self.excluded)
        self._column.addWidget(self.status)
        self._column.addStretch()
        self.status.setText("Open the output folder of a run.")
        self.images.edited.connect(self._go)
        self.excluded.toggled.connect(self._exclude)

    @property
    def busy(self) -> bool:
        """Whether work is going on."""
        return super().busy or bool(self.tools and self.tools.busy)

    def sizeHint(self) -> Any:  # noqa: N802
        """Ask the dock for room for the method's widget."""
        return QSize(400, 800)

    def open(self, path: Path) -> None:
        """List a folder's images, and show the first."""

        def read(_context: Context) -> tuple[OutputFolder, Recipe, list[Record]]:
            folder, recipe = finished.open_folder(path)
            return folder, recipe, [head for head in folder.heads() if not head.reason]

        self.save()
        self.work(read, lambda found: self._list(*found))

    def step(self, way: int) -> None:
        """Go to the next image, or the one before."""
        if 0 <= (place := self.images.currentIndex() + way) < self.images.count():
            self.images.setCurrentIndex(place)

    def save(self) -> bool:
        """Store the marks on show, if they have changed, and let the tables follow."""
        if (
            not self._run
            or not (visit := self._visit)
            or not self.tools
            or visit.stored is not None
        ):
            return True
        try:
            if self.tools.image.value() != self._layer:  # It was closed, and with it its marks.
                return True
            marks = self.tools.marks_on_show()
        except CellwrightError as error:
            self.status.setText(str(error))
            return False
        if digest(marks) != digest(visit.marks):
            self._visit = replace(visit, marks=marks)
            done = f"Saved the corrections of {visit.head.stem}; the tables follow."
            self.work(
                partial(finished.correct, *self._run, visit.head, marks),
                lambda _: self.status.setText(done),
            )
        return True

    def hideEvent(self, event: Any) -> None:  # noqa: N802
        """Lose no correction when the dock is closed."""
        if not event.spontaneous():
            self.save()

    def _list(self, folder: OutputFolder, recipe: Recipe, heads: list[Record]) -> None:
        self._leave()
        self._run, self.path, samples = (folder, recipe), folder.path, folder.samples()
        if not heads:
            self.images.offer([])
            self.status.setText("No image of that folder could be analysed. See its report.")
            return
        groups = [samples.get(head.image, {}).get("group", "") for head in heads]
        firsts = joined(
            [replace(h, tables={"images": h.tables["images"][:1]}) for h in heads], "images"
        )
        titles = (
            f"{h.stem}{f' ({odd})' * bool(odd)}"
            for h, odd in zip(heads, quality.flags(firsts, groups), strict=True)
        )
        self.images.offer(list(zip(titles, (head.stem for head in heads), strict=True)))
        self._go()

    def _go(self) -> None:
        if self._run and self.save():
            self._leave()
            self.work(partial(_visit, *self._run, self.images.value()), self._arrive)

    def _leave(self) -> None:
        """Close the image on show, with all that came with it."""
        if self.tools:
            self.tools.cancel()
            self.tools.hide()
            self.tools.deleteLater()
        if self._visit:
            for layer in [each for each in self._viewer.layers if each not in self._before]:
                if "cellwright" in " ".join(map(str, layer.metadata)):
                    self._viewer.layers.remove(layer)
        self.tools = self._visit = None

    def _arrive(self, visit: _Visit) -> None:
        if not self._run or visit.head.stem != self.images.value():
            return
        self._leave()
        self._visit, self._before, recipe = visit, list(self._viewer.layers), self._run[1]
        data, properties = as_layer(
            visit.image, in_colour=not recipe.method.fluorescent, file=visit.path
        )
        self._layer = layer = self._viewer.add_image(data, **properties)
        with QSignalBlocker(self.excluded):
            self.excluded.setChecked(visit.head.status == "excluded")
        if visit.stored is None:
            self._equip(recipe, layer, visit.marks)
            self.status.setText("Mark corrections below. The recipe stays as it was run.")
        else:
            place = {
                "scale": visit.image.spacing,
                "units": layer.units[-1],
                "metadata": {"cellwright stored": 1},
            }
            for levels in visit.stored:
                self._viewer.add_labels(levels if levels[1:] else levels[0], name="labels", **place)
            self.status.setText(
                f"{visit.head.headline}. Slides and time series can only be excluded."
            )
        self._viewer.reset_view()

    def _equip(self, recipe: Recipe, layer: Any, marks: Annotations) -> None:
        self.tools = tools = widget_of(recipe.method.name, self._viewer)
        tools.only_correct()
        self._column.insertWidget(self._column.count() - 1, tools, 100)
        tools.show()
        tools.image.set_value(layer)
        tools.adopt(replace(recipe, examples=None))
        tools.restore_marks(marks)

    def _exclude(self, excluded: bool) -> None:
        if self.path and self._visit:
            stem, path = self._visit.head.stem, self.path
            done = f"{stem} is {'left out' if excluded else 'counted again'}; the tables follow."
            self.work(
                lambda _: finished.exclude(path, stem, undo=not excluded),
                lambda _: self.status.setText(done),
            )


def _visit(folder: OutputFolder, recipe: Recipe, stem: str, _context: Context) -> _Visit:
    head = folder.record(stem).head()
    each = input_of(folder, head)
    frames = each.scenes(recipe.settings.reading())[head.scene or 0].frames
    image = recipe.settings.calibrate(frames[0])
    if not image.is_large and not frames[1:]:
        _ = image.pixels  # Read here, off the main thread.
        return _Visit(
            head,
            frames[0],
            each.path,
            folder.annotations(stem, head.fingerprint, Annotations()),
            None,
        )
    stored = []
    if recipe.method.layers and zarrs.is_zarr(path := folder.layer_path("labels", stem)):
        stored.append(zarrs.read_series(path)[0].levels())
    elif recipe.method.layers:
        stored.append([np.asarray(folder.layer("labels", stem)[0])])
    return _Visit(head, image, each.path, Annotations(), stored)
