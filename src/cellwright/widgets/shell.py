"""The widget that all methods share: it joins the controls, the viewer and the worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from qtpy.QtCore import QTimer

from cellwright.arrays import Array
from cellwright.core.annotations import Annotations
from cellwright.core.axes import AxesError
from cellwright.core.context import Context
from cellwright.core.image import Window
from cellwright.core.method import AnyMethod
from cellwright.core.recipe import Recipe
from cellwright.errors import CellwrightError, InputError, OccupiedError
from cellwright.study.api import load_recipe, run_inputs, save_recipe
from cellwright.study.batch import Options
from cellwright.study.demo import warm_up
from cellwright.study.inputs import gather
from cellwright.study.sweep import Sweep
from cellwright.widgets import dialogs
from cellwright.widgets.canvas_guard import guard_canvas
from cellwright.widgets.lesson import Lesson, Outcome, Page
from cellwright.widgets.panel import Panel
from cellwright.widgets.pickers import Pickers
from cellwright.widgets.point_edits import OnEdit
from cellwright.widgets.result_layers import ResultLayers
from cellwright.widgets.roles import EDITED
from cellwright.widgets.runner import Job, Runner
from cellwright.widgets.subject import Subject
from cellwright.widgets.sweeper import Sweeper
from cellwright.widgets.watcher import Watcher
from cellwright.widgets.workspace import Workspace

# Milliseconds between updates while the brush or the view is moving.
_WHILE_PAINTING, _WHILE_PANNING = 150, 300
NO_IMAGE = "Open an image, or try File > Open Sample > Cellwright."
_STALE = "Press Run to bring the result up to date."


@dataclass(frozen=True)
class _Request:
    lesson: Lesson
    page: Page
    window: Window | None

    def answers(self, other: "_Request") -> bool:
        same = self.lesson.same_as(other.lesson) and self.page.same_as(other.page)
        return same and self.window in {None, other.window}


class MethodWidget(Panel):
    """Teach a method on the images of a viewer, and see its result follow.

    Attributes
    ----------
    outcome : Outcome or None
        The result on show.
    """

    follows_brush: ClassVar[bool] = True
    """Whether Live updates while a stroke is still being painted."""

    def __init__(self, viewer: Any, method: AnyMethod, on_edit: OnEdit | None = None) -> None:
        super().__init__(method)
        self._viewer, self._method = viewer, method
        self._workspace = Workspace(viewer, method)
        self._pickers = Pickers(viewer, method, self, self._workspace)
        self._layers = ResultLayers(viewer, method, self._workspace.roles, on_edit)
        self._watcher, self._runner = Watcher(viewer, self._workspace.roles), Runner()
        self._timer = QTimer(self, singleShot=True)
        self._subject: Subject | None = None
        self._asked: _Request | None = None
        self._sweeper = Sweeper(viewer, self._workspace.roles, self.sweeps, self._use_values)
        self._suggested: dict[str, object] | None = None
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
        self._withdraw()
        self._runner.cancel()
        self.tell(f"Cancelled. {_STALE}")

    def sweep(self, over: str) -> None:
        """Analyse the chosen image at each value of ``NAME=FROM:TO:COUNT``."""
        try:
            lesson, page = self._snapshot()
            if page is None or self._subject is None:
                raise InputError(NO_IMAGE)
            plan = Sweep.parse(over, lesson.settings)
        except CellwrightError as error:
            self._complain(error)
            return
        self._submit(self._sweeper.begin(self._subject, lesson, page, plan, self._complain))

    def save_recipe(self, path: Path) -> None:
        """Save the settings and all that was taught. The file dialog has asked about replacing."""

        def write(lesson: Lesson, page: Page | None, context: Context) -> str:
            save_recipe(recipe := lesson.recipe_to_save(page, context), path, overwrite=True)
            if not self._method.has_learnt(recipe.model):
                return f"Saved {path.name} with the clicks, but no detector. Press Train for one."
            return (
                f'Saved {path.name}. For a folder: cellwright run "{path.name}" FOLDER -o results'
            )

        self._store(write, self._complain)

    def adopt(self, recipe: Recipe) -> None:
        """Go on from a recipe."""
        if recipe.method.name != self._method.name:
            self.tell(f'That is a recipe for "{recipe.method.name}". Load it there.', problem=True)
            return
        self.form.set_settings(recipe.settings)
        self._workspace.load(recipe)
        self._schedule()

    def load_recipe(self, path: Path) -> None:
        """Go on from a saved recipe."""
        self._submit(Job(lambda _: load_recipe(path), self.adopt, self._complain, live=False))

    def export(self, folder: Path, *, overwrite: bool = False) -> None:
        """Add the chosen image's results to an output folder."""
        done = f"Exported to {folder}. Open report.html there."
        if any(layer.name.endswith(EDITED) for layer in self._viewer.layers):
            done += f" Layers marked{EDITED} are not in it, unless chosen under Objects from."

        def write(lesson: Lesson, page: Page | None, context: Context) -> str:
            if page is None:
                raise InputError(NO_IMAGE)
            lesson.export(page, folder, overwrite, context)
            return done

        self._update(whole=True)  # What is written is what is shown.
        again = partial(self.export, folder, overwrite=True)
        self._store(write, partial(self._offer_to_replace, folder, again))

    def run_on_folder(
        self, images: Path, output: Path, samples: Path | None = None, *, overwrite: bool = False
    ) -> None:
        """Analyse a folder with the recipe as it stands, as `cellwright run` would."""

        def run(lesson: Lesson, page: Page | None, context: Context) -> str:
            recipe, options = lesson.recipe_to_save(page, context), Options(output, overwrite)
            results = run_inputs(recipe, gather(images, {}, output), samples, {}, options, context)
            failed = f" {len(results.failures)} failed." * bool(results.failures)
            verdict = results.answer.partition("\n")[0]
            return f"Done.{failed} {verdict} Open report.html in {output}."

        again = partial(self.run_on_folder, images, output, samples, overwrite=True)
        self._store(run, partial(self._offer_to_replace, output, again))

    def marks_on_show(self) -> Annotations:
        """Return what is marked on the chosen image."""
        _, page = self._snapshot()
        return page.annotations if page else Annotations()

    def restore_marks(self, marks: Annotations) -> None:
        """Bring saved marks to the chosen image."""
        self._snapshot()
        if self._subject:
            self._workspace.marks.restore(self._subject, marks)
            self._schedule()

    def hideEvent(self, event: Any) -> None:  # noqa: N802
        """Rest while hidden. Removing the dock looks the same."""
        if not event.spontaneous():
            self._watcher.stop()
            if self.busy:
                self._withdraw()

    def showEvent(self, _event: Any) -> None:  # noqa: N802
        """Catch up with the viewer."""
        guard_canvas(self._viewer, self)
        self._wake()

    def _connect(self) -> None:
        watcher, results, layers = self._watcher, self.results, self._layers
        self._timer.timeout.connect(self._update)
        self._runner.progressed.connect(self.show_busy)
        self._runner.idle.connect(self.show_idle)
        self.destroyed.connect(partial(Watcher.stop, watcher))
        watcher.layers_changed.connect(self._list_layers)
        watcher.pixels_changed.connect(self._workspace.reread)
        changes = (watcher.layers_changed, watcher.pixels_changed, watcher.marked)
        for changed in (*changes, self.image.edited, self.form.edited, self.live.toggled):
            changed.connect(lambda *_: self._schedule())
        if self.follows_brush:
            watcher.dragged.connect(partial(self._schedule, _WHILE_PAINTING))
        watcher.moved.connect(self._follow_view)
        watcher.selected.connect(self._check_tool)
        watcher.themed.connect(lambda: self.set_theme(self._viewer.theme))
        watcher.marked.connect(self._sweeper.follow_slider)
        self.sweeps.asked.connect(self.sweep)
        self.toolbox.chosen.connect(self._arm)
        results.plot.moved.connect(self.form.set_value)
        results.table.picked.connect(layers.reveal)
        results.recoloured.connect(layers.colour)
        for button, action in (
            (self.run_button, self.run),
            (self.cancel_button, self.cancel),
            (self.forget_button, self._forget),
            (self.save_button, lambda: dialogs.ask_recipe_to_save(self, self.save_recipe)),
            (self.load_button, lambda: dialogs.ask_recipe_to_load(self, self.load_recipe)),
            (self.folder_button, lambda: dialogs.ask_study(self, self.run_on_folder)),
            (self.export_button, lambda: dialogs.ask_folder(self, self.export)),
        ):
            button.clicked.connect(lambda _checked=False, action=action: action())

    def _wake(self) -> None:
        self.set_theme(self._viewer.theme)
        self._list_layers()
        self._schedule()

    def _list_layers(self) -> None:
        self._pickers.list_images(follow=not self.correcting)
        self._watcher.listen()

    def _follow_view(self) -> None:
        if self.outcome and self.outcome.window:
            self._timer.start(_WHILE_PANNING)

    def _check_tool(self) -> None:
        if not self._runner.busy and self._viewer.layers.selection.active != self.toolbox.layer:
            self.toolbox.disarm()

    def _arm(self, role: str, kind: Any) -> None:
        self._update()
        if self._subject:
            self.toolbox.layer = self._workspace.marks.arm(self._subject, role, kind)

    def _use_values(self, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            self.form.set_value(name, value)

    def _forget(self) -> None:
        self._workspace.forget(self._subject)
        self._schedule()

    def _schedule(self, delay: int = 0) -> None:
        """Update soon. However many events come first, that is one update."""
        if not self._timer.isActive() or delay < self._timer.remainingTime():
            self._timer.start(delay)

    def _withdraw(self) -> None:
        self._timer.stop()
        self._runner.cancel(live_only=True)
        self._asked = None

    def _snapshot(self) -> tuple[Lesson, Page | None]:
        previous, subject = self._subject, self._pickers.subject()
        self._subject = subject
        if (previous and previous.key) != (subject and subject.key):
            self._present(None)
            self.toolbox.disarm()
            self._suggested = None
            if subject:
                self._workspace.focus(subject)
        if (suggested := subject.suggested_settings() if subject else {}) != self._suggested:
            self.form.suggest(suggested)
            self._suggested = suggested
        if subject:
            if not self.correcting:
                self._pickers.list_for(subject)
            self._workspace.marks.name_regions(subject)
            if self.outcome:
                self._workspace.marks.pin_new_click(subject, self.outcome)
        self._watcher.listen()
        lesson, page = self._workspace.read(subject, self._pickers.settings())
        self._sweeper.tidy(lesson, page)
        self.show_other_examples(lesson.other_examples(page))
        return lesson, page

    def _update(self, *, whole: bool = False) -> None:
        try:
            lesson, page = self._snapshot()
        except CellwrightError as error:
            self._withdraw()
            self.toolbox.advice.clear()
            self._fail(error)
            return
        if page is None or (subject := self._subject) is None:
            self._withdraw()
            self.toolbox.advice.setText(NO_IMAGE)
            return
        in_part = self._method.previews and not whole
        request = _Request(lesson, page, subject.part_in_view() if in_part else None)
        if not whole and self._asked and self._asked.answers(request):
            if self.status.text() == _STALE:
                self.tell("")
            return
        self.toolbox.advise(lesson.painted(), loaded=lesson.loaded is not None)
        if not whole and not self.live.isChecked():
            self.tell(_STALE)
            return
        self._asked, work = request, partial(lesson.analyse, page, request.window)
        self._submit(
            Job(work, partial(self._show, subject), self._fail, partial(self._glimpse, subject))
        )

    def _store(
        self,
        write: Callable[[Lesson, Page | None, Context], str],
        refused: Callable[[CellwrightError], None],
    ) -> None:
        """Write something off the main thread, and say what it returns."""
        try:
            work = partial(write, *self._snapshot())
        except CellwrightError as error:
            self._complain(error)
            return
        self._submit(Job(work, self.tell, refused, live=False))

    def _offer_to_replace(
        self, folder: Path, again: Callable[[], None], error: CellwrightError
    ) -> None:
        if not isinstance(error, OccupiedError):
            self._complain(error)
        elif dialogs.may_replace(self, folder):
            again()
        else:
            self.tell("Nothing was exported. Choose another folder to keep both.")

    def _submit(self, job: Job) -> None:
        self.show_busy()
        self._runner.submit(job)

    def _is_on_show(self, subject: Subject) -> bool:
        chosen = self._subject is not None and self._subject.key == subject.key
        return chosen and subject.layer in self._viewer.layers

    def _glimpse(self, subject: Subject, name: str, layer: Array) -> None:
        if self._is_on_show(subject):
            self._layers.show_labels(subject, name, layer)

    def _show(self, subject: Subject, outcome: Outcome) -> None:
        if self._is_on_show(subject):
            self._workspace.note(subject, outcome.recipe.model)
            self._layers.show(subject, outcome)
            self._present(outcome)
            self.tell(outcome.lacking * (not self.correcting) or outcome.result.remark)
            self.form.show_in_force(outcome.in_force(subject.source))

    def _present(self, outcome: Outcome | None) -> None:
        self.outcome = outcome
        self.results.present(outcome)
        if outcome is None:
            self.form.show_in_force({})

    def _fail(self, error: CellwrightError) -> None:
        self._present(None)
        self._complain(error)

    def _complain(self, error: CellwrightError) -> None:
        self.tell(str(error), problem=True)
        if isinstance(error, AxesError):
            self.answers.offer(error.readings)
