"""The widget of `coloc`: a button for each class, corrections, the score slider, and boxes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qtpy.QtCore import QSignalBlocker, Qt, QTimer
from qtpy.QtWidgets import QPushButton, QSlider

from cellwright.arrays import FloatArray
from cellwright.core.annotations import Annotations, Click, Region
from cellwright.core.method import Example, Mark
from cellwright.core.result import centres
from cellwright.errors import CellwrightError, InputError
from cellwright.io.markers import read_clicks
from cellwright.methods import method_named
from cellwright.methods.coloc.classes import BACKGROUND, LONE, colour_of
from cellwright.methods.coloc.method import Details
from cellwright.study import pipeline
from cellwright.study.clicks import fit_clicks
from cellwright.widgets import dialogs
from cellwright.widgets.boxes import show_boxes
from cellwright.widgets.lesson import Lesson, Outcome, Page
from cellwright.widgets.subject import Subject
from cellwright.widgets.training import TrainingWidget

_MOST_BUTTONS = 8


class ColocWidget(TrainingWidget):
    """Cells by marker, from a detector that clicks train."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, method_named("coloc"), self._correct)
        self._classes: list[Mark] = []
        self._armed = ""
        self.accept_button, self.clicks_button = QPushButton("Accept"), QPushButton("Load clicks")
        self.accept_button.setToolTip("Take the cells on show in the Teach regions for clicks.")
        self.clicks_button.setToolTip("From Cell Counter, ImageJ ROIs, QuPath, or a table.")
        self.accept_button.clicked.connect(lambda _checked=False: self.accept())
        self.clicks_button.clicked.connect(
            lambda _checked=False: dialogs.ask_clicks(self, self.load_clicks)
        )
        for button in (self.accept_button, self.clicks_button):
            self.toolbox.add_action(button)
        self.score = QSlider(Qt.Orientation.Horizontal, minimum=10, maximum=100, value=50)
        self.score.valueChanged.connect(lambda n: self.form.set_value("least_score", n / 100))
        self.form.sections["main"].addRow("", self.score)
        self._redraw = QTimer(self, singleShot=True, interval=250)
        self._redraw.timeout.connect(self._draw_boxes)
        for changed in (self._watcher.moved, self._watcher.marked):
            changed.connect(self._redraw.start)

    def accept(self) -> None:
        """Turn the detections in the Teach regions into clicks."""
        if not self.outcome or not self._subject:
            return
        objects, regions = self.outcome.objects, self._workspace.marks.read(self._subject).regions
        areas = [region.outline for region in regions if region.clicked]
        if not areas:
            self.tell("Draw a Teach region first. The cells in it are then accepted.", problem=True)
            return
        inside = shapely.intersects_xy(shapely.union_all(areas), objects["x"], objects["y"])
        objects = objects[inside & ~objects["clicked"]]
        places = centres(objects).tolist()
        self._add(list(map(Click, map(tuple, places), objects["class"])))

    def load_clicks(self, path: Path) -> None:
        """Add the clicks of a file, with a Teach region around them if there is none."""
        try:
            _, page = self._snapshot()
            if page is None or not (subject := self._subject):
                raise InputError("Open the image that these clicks were made on first.")
            marked = Annotations(clicks=read_clicks(path))
            example = fit_clicks(self._method, Example(page.source.image, marked))
            pipeline.check(self._method, example)
        except CellwrightError as error:
            self._complain(error)
            return
        marked = example.annotations
        if marked.clicks and not any(region.clicked for region in page.annotations.regions):
            points = shapely.multipoints([click.position[:-3:-1] for click in marked.clicks])
            around = points.buffer(self._workspace.marks.point_size).envelope
            marked = replace(marked, regions=(Region("clicked", around, clicked=True),))
        self._workspace.marks.restore(subject, marked)
        self._schedule()

    def _check_clicks(self, lesson: Lesson, page: Page) -> None:
        super()._check_clicks(lesson, page)
        marked = page.annotations
        plain = sum(not click.kind.startswith((LONE, BACKGROUND)) for click in marked.clicks)
        shown = len(self.outcome.objects) if self.outcome else 0
        if 0 < plain < shown / 2 and not any(region.clicked for region in marked.regions):
            raise InputError(
                "Draw a Teach region around the part in which all cells are clicked. Otherwise "
                "the rest would be taken for background."
            )

    def _arm(self, role: str, kind: Any) -> None:
        if role == "clicks" and kind != BACKGROUND:
            self._armed = kind
        super()._arm(role, kind)

    def _correct(self, _key: str, removed: FloatArray, added: FloatArray) -> None:
        """Note what was done to the detections. One that is dragged keeps its class."""
        kinds = [self._armed or next((each.title for each in self._classes), "cell")] * len(added)
        if self.outcome and len(added) == len(removed):
            objects = self.outcome.objects
            places = centres(objects)
            kinds = [
                objects["class"].iloc[np.abs(places - old).sum(axis=1).argmin()] for old in removed
            ]
        gone = [Click(tuple(place), BACKGROUND) for place in removed.tolist()]
        self._add(
            gone + [Click(tuple(p), LONE + k) for p, k in zip(added.tolist(), kinds, strict=True)]
        )

    def _add(self, clicks: list[Click]) -> None:
        if clicks and self._subject:
            self._workspace.marks.add_clicks(self._subject, clicks)
            self._schedule()

    def _show(self, subject: Subject, outcome: Outcome) -> None:
        super()._show(subject, outcome)
        if self.outcome is not outcome:
            return
        details: Details = outcome.result.details
        names = details.census.classes[:_MOST_BUTTONS]
        classes = [
            Mark(name, colour_of(row), f"Click the centre of each cell that is {name}.")
            for name, row in zip(names, details.words.rows(names), strict=True)
        ]
        marks = self._workspace.marks
        marks.point_size = 0.55 * details.census.cell[-1]
        if classes != self._classes:
            self._classes = classes
            self.toolbox.offer_classes(classes)
            marks.own_marks = {
                f"{start}{m.title.lower()}": m for m in classes for start in ("", LONE)
            }
        with QSignalBlocker(self.score):
            self.score.setValue(round(100 * dict(outcome.recipe.settings)["least_score"]))
        self._redraw.start()

    def _draw_boxes(self) -> None:
        if self.outcome and self._subject and self._is_on_show(self._subject) and self.isVisible():
            objects, depth = self.outcome.objects, self.outcome.result.details.census.cell[0] / 2
            colours = self._method.colours(objects)
            show_boxes(self._viewer, self._workspace.roles, self._subject, objects, colours, depth)
