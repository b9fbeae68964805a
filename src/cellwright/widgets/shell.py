"""The widget that all methods share: it joins the controls, the viewer and the worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from cellwright.arrays import Array
from cellwright.core.context import Context
from cellwright.core.image import Window
from cellwright.core.method import AnyMethod
from cellwright.core.recipe import Recipe
from cellwright.errors import CellwrightError, InputError, OccupiedError
from cellwright.study.api import load_recipe, save_recipe
from cellwright.study.demo import warm_up
from cellwright.widgets import dialogs
from cellwright.widgets.lesson import Lesson, Outcome, Page
from cellwright.widgets.marks import KINDS
from cellwright.widgets.panel import Panel
from cellwright.widgets.result_layers import ResultLayers
from cellwright.widgets.runner import Job, Runner
from cellwright.widgets.samples import SUGGESTED
from cellwright.widgets.subject import Subject
from cellwright.widgets.watcher import Watcher
from cellwright.widgets.workspace import Workspace

# Milliseconds between updates while the brush or the view is moving.
_WHILE_PAINTING, _WHILE_PANNING = 150, 300
_NO_IMAGE = "Open an image, or try File > Open Sample > Cellwright."


class MethodWidget(Panel):
    """Teach a method on the images of a viewer, and see its result follow.

    Attributes
    ----------
    outcome : Outcome or None
        The result on show.
    """

    def __init__(self, viewer: Any, method: AnyMethod) -> None:
        super().__init__(method)
        self._viewer, self._method = viewer, method
        self._workspace = Workspace(viewer, method)
        self._layers = ResultLayers(viewer, method, self._workspace.roles)
        self._watcher, self._runner = Watcher(viewer, self._workspace.roles), Runner()
        self._timer = QTimer(self, singleShot=True)
        self._subject: Subject | None = None
        self._asked: tuple[Lesson, Page] | None = None
        self._window: Window | None = None
        self.outcome: Outcome | None = None
        self._connect()
        self._runner.warm_up(partial(warm_up, method))
        self._wake()

    @property
    def busy(self) -> bool:
        """Whether the result is about to change."""
        return self._runner.busy or bool(self._timer.isActive())

    def run(self) -> None:
        """Analyse the whole of the chosen image, reading its pixels anew."""
        self._workspace.reread(self.image.value())
        self._update(whole=True)

    def cancel(self) -> None:
        """Stop all work."""
        self._timer.stop()
        self._runner.cancel()
        self._asked = None
        self.tell("Cancelled. Press Run to bring the result up to date.")

    def save_recipe(self, path: Path) -> None:
        """Save the settings and all that was taught. The file dialog has asked about replacing."""
        self._store(
            lambda lesson, _page, context: save_recipe(lesson.teach(context), path, overwrite=True),
            f'Saved {path.name}. For a folder: cellwright run "{path.name}" FOLDER -o results',
        )

    def load_recipe(self, path: Path) -> None:
        """Go on from a saved recipe."""
        self._submit(
            Job(lambda _context: load_recipe(path), self._adopt, self._complain, live=False)
        )

    def export(self, folder: Path, *, overwrite: bool = False) -> None:
        """Add the chosen image's results to an output folder."""

        def write(lesson: Lesson, page: Page | None, context: Context) -> None:
            if page is None:
                raise InputError(_NO_IMAGE)
            lesson.export(page, folder, overwrite, context)

        def refused(error: CellwrightError) -> None:
            if not isinstance(error, OccupiedError):
                self._complain(error)
            elif dialogs.may_replace(self, folder):
                self.export(folder, overwrite=True)

        self._store(write, f"Exported to {folder}. Open report.html there.", refused)

    def hideEvent(self, event: Any) -> None:  # noqa: N802
        """Rest while hidden. Removing the dock looks the same."""
        if not event.spontaneous():
            self._watcher.stop()
            self._timer.stop()
            if self._runner.busy:
                self._asked = None
            self._runner.cancel(live_only=True)

    def showEvent(self, _event: Any) -> None:  # noqa: N802
        """Catch up with the viewer."""
        self._wake()

    def _connect(self) -> None:
        watcher, results = self._watcher, self.results
        self._timer.timeout.connect(self._update)
        self._runner.progressed.connect(self.show_busy)
        self._runner.idle.connect(self.show_idle)
        self.destroyed.connect(partial(Watcher.stop, watcher))
        for changed in (
            watcher.layers_changed,
            watcher.marked,
            self.form.edited,
            self.live.toggled,
        ):
            changed.connect(lambda *_: self._schedule())
        watcher.dragged.connect(partial(self._schedule, _WHILE_PAINTING))
        watcher.layers_changed.connect(self._list_layers)
        watcher.pixels_changed.connect(self._reread)
        watcher.moved.connect(self._follow_view)
        watcher.selected.connect(self._check_tool)
        watcher.themed.connect(lambda: results.plot.set_theme(self._viewer.theme))
        self.image.edited.connect(self._schedule)
        self.toolbox.chosen.connect(self._arm)
        for role, choice in self.own_layers.items():
            choice.edited.connect(partial(self._use_own_layer, role))
        results.plot.moved.connect(self.form.set_value)
        results.table.picked.connect(self._reveal)
        results.recoloured.connect(self._recolour)
        for button, action in (
            (self.run_button, self.run),
            (self.cancel_button, self.cancel),
            (self.forget_button, self._forget),
            (self.save_button, lambda: dialogs.ask_recipe_to_save(self, self.save_recipe)),
            (self.load_button, lambda: dialogs.ask_recipe_to_load(self, self.load_recipe)),
            (self.export_button, lambda: dialogs.ask_folder(self, self.export)),
        ):
            button.clicked.connect(lambda _checked=False, action=action: action())

    # From the viewer to the controls.

    def _wake(self) -> None:
        self.results.plot.set_theme(self._viewer.theme)
        self._list_layers()
        self._schedule()

    def _list_layers(self) -> None:
        """Refill the pickers. An image that was just opened is the likely choice."""
        images, known = self._workspace.image_layers(), self.image.values()
        options = [(layer.name, layer) for layer in images]
        self.image.offer(options)
        self.form.offer_images(options)
        opened = [
            layer for layer in images if layer not in known and "blank" not in layer.name.lower()
        ]
        if opened:
            self.image.set_value(max(reversed(opened), key=lambda layer: layer.rgb))
        self._watcher.listen()

    def _list_own_layers(self, subject: Subject) -> None:
        roles = self._workspace.roles
        for role, choice in self.own_layers.items():
            current = roles.find(subject.key, role)
            usable = (
                each for each in self._viewer.layers if roles.is_free(each) or each == current
            )
            options = [(each.name, each) for each in usable if isinstance(each, KINDS[role])]
            choice.offer([("none", None), *options])
            choice.set_value(current)

    def _reread(self, layer: Any) -> None:
        self._workspace.reread(layer)
        self._schedule()

    def _follow_view(self) -> None:
        if self.outcome and self.outcome.window:
            self._timer.start(_WHILE_PANNING)

    def _check_tool(self) -> None:
        active = self._viewer.layers.selection.active
        if not self._runner.busy and active != self.toolbox.layer:
            self.toolbox.disarm()

    def _switch_to(self, subject: Subject | None) -> None:
        previous, self._subject = self._subject, subject
        if subject and previous and subject.key == previous.key:
            return
        self._present(None)
        self.toolbox.disarm()
        if subject:
            self._workspace.focus(subject)
            if SUGGESTED in subject.layer.metadata:  # A sample is no part of the user's study.
                self._workspace.set_aside_others(subject)
            for name, value in subject.layer.metadata.pop(SUGGESTED, {}).items():
                self.form.controls[name].set_value(value)

    # From the controls to the viewer.

    def _arm(self, role: str, kind: Any) -> None:
        self._update()
        if self._subject:
            marks = self._workspace.marks
            arm: dict[str, Callable[[Subject, Any], None]] = {
                "strokes": marks.arm_brush,
                "clicks": marks.arm_click,
                "regions": marks.arm_region,
            }
            arm[role](self._subject, kind)
            self.toolbox.layer = self._viewer.layers.selection.active

    def _use_own_layer(self, role: str) -> None:
        if self._subject:
            self._workspace.roles.assign(self.own_layers[role].value(), self._subject.key, role)
            self._schedule()

    def _forget(self) -> None:
        self._workspace.forget()
        self._workspace.set_aside_others(self._subject)
        self._schedule()

    def _reveal(self, row: int) -> None:
        if self._subject:
            self._layers.reveal(self._subject, row)

    def _recolour(self, colours: Array) -> None:
        if self._subject:
            self._layers.colour(self._subject, colours)

    def _adopt(self, recipe: Recipe) -> None:
        if recipe.method.name != self._method.name:
            self.tell(f'That is a recipe for "{recipe.method.name}". Load it there.', problem=True)
            return
        self.form.set_settings(recipe.settings)
        self._workspace.load(recipe)
        self._schedule()

    # To the worker, and back.

    def _schedule(self, delay: int = 0) -> None:
        """Update soon. However many events come first, that is one update."""
        if not self._timer.isActive() or delay < self._timer.remainingTime():
            self._timer.start(delay)

    def _snapshot(self) -> tuple[Lesson, Page | None]:
        layer, workspace = self.image.value(), self._workspace
        self._switch_to(None if layer is None else workspace.subject(layer, self.form.axes()))
        self._watcher.listen()
        if self._subject:
            self._list_own_layers(self._subject)
            self.form.offer_channels(self._subject.channels())
            self._pin_new_click(self._subject)
        lesson, page = workspace.read(self._subject, self.form.values())
        self.show_other_examples(workspace.other_examples(self._subject))
        return lesson, page

    def _pin_new_click(self, subject: Subject) -> None:
        """If one click was made since the result on show, let the method restate it."""
        outcome, marks = self.outcome, self._workspace.marks
        clicks = marks.read(subject).clicks
        if outcome and clicks and clicks[:-1] == outcome.example.annotations.clicks:
            local = replace(
                clicks[-1], position=tuple(np.subtract(clicks[-1].position, outcome.origin or 0))
            )
            if local.lies_in(outcome.result.layers["labels"].shape):
                marks.restate_last_click(
                    subject, clicks[-1], self._method.pin(local, outcome.result).kind
                )

    def _update(self, *, whole: bool = False) -> None:
        try:
            lesson, page = self._snapshot()
        except CellwrightError as error:
            self._runner.cancel(live_only=True)
            self._asked = None
            self._fail(error)
            return
        subject = self._subject
        if page is None or subject is None:
            self._runner.cancel(live_only=True)
            self._asked = None
            self.toolbox.advice.setText(_NO_IMAGE)
            return
        window = None if whole else subject.part_in_view()
        unchanged = self._asked and lesson.same_as(self._asked[0]) and page.same_as(self._asked[1])
        in_view = self._window is None or self._window == window
        if not whole and unchanged and in_view:
            return
        self.toolbox.advise(lesson.painted(), loaded=lesson.loaded is not None)
        if not whole and not self.live.isChecked():
            self.tell("Press Run to bring the result up to date.")
            return
        self._asked, self._window = (lesson, page), window
        work = partial(lesson.analyse, page, window)
        self._submit(
            Job(work, partial(self._show, subject), self._fail, partial(self._show_early, subject))
        )

    def _store(
        self,
        write: Callable[[Lesson, Page | None, Context], None],
        confirmation: str,
        refused: Callable[[CellwrightError], None] | None = None,
    ) -> None:
        try:
            work = partial(write, *self._snapshot())
        except CellwrightError as error:
            self._complain(error)
            return
        self._submit(
            Job(work, lambda _: self.tell(confirmation), refused or self._complain, live=False)
        )

    def _submit(self, job: Job) -> None:
        self.show_busy()
        self._runner.submit(job)

    def _is_on_show(self, subject: Subject) -> bool:
        chosen = self._subject is not None and self._subject.key == subject.key
        return chosen and subject.layer in self._viewer.layers

    def _show_early(self, subject: Subject, name: str, layer: Array) -> None:
        if self._is_on_show(subject):
            self._layers.show_labels(subject, name, layer)

    def _show(self, subject: Subject, outcome: Outcome) -> None:
        if self._is_on_show(subject):
            self._layers.show(subject, outcome.result, outcome.origin)
            self._present(outcome)
            self.tell(outcome.lacking)
            for name, text in outcome.in_force(subject.source).items():
                self.form.show_in_force(name, text)

    def _present(self, outcome: Outcome | None) -> None:
        self.outcome = outcome
        self.results.present(outcome)

    def _fail(self, error: CellwrightError) -> None:
        self._present(None)
        self._complain(error)

    def _complain(self, error: CellwrightError) -> None:
        self.tell(str(error), problem=True)
