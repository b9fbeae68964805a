"""The widget of `membrane`: the shared shell, with tools for proofreading."""

from typing import Any

from cellwright.core.recipe import Recipe
from cellwright.methods import method_named
from cellwright.methods.membrane.proof import Proof
from cellwright.methods.membrane.questions import Question
from cellwright.methods.membrane.review import Review
from cellwright.widgets.brushes import TOOLS, Brushes
from cellwright.widgets.lesson import Outcome
from cellwright.widgets.quiz import Quiz
from cellwright.widgets.shell import MethodWidget


class MembraneWidget(MethodWidget):
    """Every cell of a volume, corrected with strokes.

    Attributes
    ----------
    question : Question or None
        What the user is being asked.
    """

    tools = TOOLS
    follows_brush = False  # Half a stroke means something else than the whole.

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, method_named("membrane"))
        self.question: Question | None = None
        self._asking = False
        self._skipped: set[tuple[object, ...]] = set()
        self._brushes = Brushes(
            self._workspace.marks, self._proof, self._follow, self.toolbox.advice.setText
        )
        self.quiz = Quiz(napari_viewer, self._workspace.roles)
        self.toolbox.add_row(self.quiz)
        self.toolbox.disarmed.connect(self._brushes.disarm)
        self.quiz.next_button.clicked.connect(lambda _checked=False: self.next_wall())
        self.quiz.undo_button.clicked.connect(lambda _checked=False: self.undo())
        self.quiz.replied.connect(self._reply)

    def next_wall(self) -> None:
        """Go to the most doubtful wall, past the one in question, and ask about it."""
        if self.question and self._subject:
            self._skipped.add((self._subject.key, self.question.first, self.question.second))
        self._asking, self.question = True, None
        self._catch_up()

    def undo(self) -> None:
        """Take back the latest stroke, answer or lock on the chosen image."""
        if not (self._subject and self._brushes.undo(self._subject)):
            self.tell("There is nothing to undo here. Erase older strokes in their layer.")

    def adopt(self, recipe: Recipe) -> None:
        """Go on from a recipe, whose marks cannot be undone."""
        self._brushes.forget()
        super().adopt(recipe)

    def _proof(self) -> Proof | None:
        return self.outcome.result.details.proof if self.outcome else None

    def _arm(self, role: str, kind: Any) -> None:
        self._brushes.disarm()
        if role != "tools":
            super()._arm(role, kind)
            return
        self._update()
        if self._subject:
            self.toolbox.layer = self._brushes.arm(self._subject, kind)

    def _reply(self, key: str) -> None:
        subject, question, marks = self._subject, self.question, self._workspace.marks
        if key == "Esc":
            self._stop_asking()
        elif key == "K" and question:
            self.next_wall()
        elif subject and question:
            before = [click for click in marks.clicks(subject) if click.partner]
            self.question = None
            marks.set_answers(subject, [*before, question.answer(same=key == "Y")])
            self._brushes.remember(subject, lambda: marks.set_answers(subject, before))
            self._catch_up()

    def _follow(self) -> None:
        """Show a correction even with Live off: the next one is read against the cells on show."""
        if self.isVisible() and (self.outcome or self.live.isChecked()):
            self._catch_up()

    def _catch_up(self) -> None:
        """Ask as soon as the result on show has all marks in it, with Live on or off."""
        self._asked = None
        self._update(whole=True)

    def _stop_asking(self) -> None:
        self._asking, self.question = False, None
        self.quiz.rest()

    def _present(self, outcome: Outcome | None) -> None:
        super()._present(outcome)
        self._brushes.load_brush()
        if self._asking and outcome and self._subject:
            review: Review = outcome.result.details
            key = self._subject.key
            open_ = (q for q in review.questions() if (key, q.first, q.second) not in self._skipped)
            if (question := next(open_, None)) is None:
                self._stop_asking()
                self.toolbox.advice.setText("No wall is left to ask about.")
            elif not self.question or question.answer(same=True) != self.question.answer(same=True):
                self.question = question
                self.quiz.ask(self._subject, question, review.proof.claims.cutup.scale.diameter)
        elif self._asking:
            self._stop_asking()
