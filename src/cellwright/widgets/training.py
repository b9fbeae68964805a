"""The shell of a method whose clicks train a network: Train, its curve, and the best so far."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtWidgets import QPushButton

from cellwright.core.method import AnyMethod, Model
from cellwright.errors import CellwrightError, InputError
from cellwright.methods.detector.model import Record
from cellwright.widgets.lesson import Lesson, Outcome, Page
from cellwright.widgets.plot import Chart
from cellwright.widgets.point_edits import OnEdit
from cellwright.widgets.runner import Job
from cellwright.widgets.shell import NO_IMAGE, MethodWidget
from cellwright.widgets.subject import Subject


class TrainingWidget(MethodWidget):
    """Live updates keep the network that there is; only Train changes it."""

    def __init__(self, viewer: Any, method: AnyMethod, on_edit: OnEdit | None = None) -> None:
        super().__init__(viewer, method, on_edit)
        self._training: Subject | None = None
        self._best: Model | None = None
        self.train_button, self.curve = QPushButton("Train"), Chart()
        self.train_button.setToolTip("Train on the clicks of all images, on from the last time.")
        self.train_button.clicked.connect(lambda _checked=False: self.train())
        self.toolbox.add_action(self.train_button)
        self.results.tabs.setTabVisible(self.results.tabs.addTab(self.curve, "Training"), False)

    def train(self) -> None:
        """Train on everything that is clicked."""
        try:
            lesson, page = self._snapshot()
            if page is None:
                raise InputError(NO_IMAGE)
            self._check_clicks(lesson, page)
        except CellwrightError as error:
            self._complain(error)
            return
        self._withdraw()
        self._training, self._best = self._subject, None
        self.train_button.setEnabled(False)
        self.tell("Training. Cancel keeps the best weights so far.")
        self._submit(
            Job(lesson.train, self._end_training, self._give_up, live=False, on_training=self._hear)
        )

    def only_correct(self) -> None:
        """Put Train away too."""
        super().only_correct()
        self.train_button.hide()

    def cancel(self) -> None:
        """Stop all work, and keep the best weights of a training."""
        super().cancel()
        if self._training and self._best:
            self._end_training(self._best)
        elif self._training:
            self._give_up(
                CellwrightError("Cancelled before the first check, so nothing was learnt.")
            )

    def _check_clicks(self, lesson: Lesson, _page: Page) -> None:
        if not any(self._method.teaching_part(each.annotations).clicks for each in lesson.pages):
            raise InputError(
                "Too little is clicked to train. Draw a Teach region, and click all in it."
            )

    def _update(self, *, whole: bool = False) -> None:
        if not self._training:  # Otherwise it waits for the new weights.
            super()._update(whole=whole)

    def _hear(self, record: Record, best: Model | None) -> None:
        self._best, tabs = best or self._best, self.results.tabs
        if len(record.losses) < 2:
            tabs.setTabVisible(tabs.indexOf(self.curve), True)
            tabs.setCurrentWidget(self.curve)
        self.curve.paint(partial(_draw, record))

    def _end_training(self, model: Model | None) -> None:
        subject, self._training = self._training, None
        self.train_button.setEnabled(True)
        if model and subject:
            self._workspace.note_training(subject, model)
        self._withdraw()
        self._update(whole=True)

    def _give_up(self, error: CellwrightError) -> None:
        self._training = None
        self.train_button.setEnabled(True)
        self._complain(error)

    def _show(self, subject: Subject, outcome: Outcome) -> None:
        super()._show(subject, outcome)
        if self.outcome is outcome and not self.status.text():
            self.tell(self._method.progress_of(outcome.recipe.model, outcome.recipe.settings))


def _draw(record: Record, axes: Any) -> None:
    losses, f1s = (np.reshape(pairs, (-1, 2)) for pairs in (record.losses, record.f1s))
    most = losses[:, 1].max(initial=1e-9)
    axes.plot(
        100 * losses[:, 0], losses[:, 1] / most, color="#ff9f1c", label=f"loss (top: {most:.2g})"
    )
    title = f"F1 held back: {f1s[-1, 1]:.2f}" if len(f1s) else "F1 held back"
    axes.plot(100 * f1s[:, 0], f1s[:, 1], ".-", color="#2ec4b6", label=title)
    axes.set(xlim=(0, 100), ylim=(0, 1.05), xlabel="% of the training")
    axes.legend(frameon=False, labelcolor="linecolor", loc="lower left", fontsize="small")
