"""The widget's controls and their layout, from top to bottom. What they do is in `shell`."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from cellwright.core.method import AnyMethod, Mark
from cellwright.widgets.answers import Answers
from cellwright.widgets.channels import OtherChannels
from cellwright.widgets.form import Choice, SettingsForm
from cellwright.widgets.plot import Chart
from cellwright.widgets.result_panel import ResultPanel
from cellwright.widgets.sweep_panel import SweepPanel
from cellwright.widgets.toolbox import Toolbox, message_label

_OWN_LAYERS = {
    "strokes": ("Strokes from", "A Labels layer that holds strokes for this image."),
    "clicks": ("Points from", "A Points layer of clicks or seeds for this image."),
    "regions": ("Regions from", "A Shapes layer. Only objects inside its shapes are counted."),
    "labels": ("Objects from", "A Labels layer from another tool, to measure instead."),
    "truth": ("Compare with", "A Labels layer of true objects, to score the result against."),
}


class Panel(QWidget):
    """Input, Teach, Settings, Run, Result and the files, within 400 by 800 pixels."""

    tools: ClassVar[Mapping[str, Mark]] = {}
    """A widget's own tools, besides the method's strokes and clicks."""

    def __init__(self, method: AnyMethod) -> None:
        super().__init__()
        taken = {"regions", *method.label_images, *["clicks"] * bool(method.clicks)}
        self.image = Choice()
        self.form = SettingsForm(method.settings_type)
        self.toolbox = Toolbox(method, self.tools)
        self.own_layers = {role: Choice() for role in _OWN_LAYERS if role in taken}
        self.other_channels = OtherChannels()
        self.taught_on = QLabel()
        self.forget_button = _button("Only this one", "Teach on the chosen image alone.")
        self.live = QCheckBox("Live")
        self.run_button = _button("Run", "Analyse the whole image.")
        self.cancel_button = _button("Cancel", "Stop. Nothing that you marked is lost.")
        self.progress, self.status = QProgressBar(), message_label()
        self.answers = Answers()
        self.answers.given.connect(partial(self.form.set_value, "axes"))
        self.results = ResultPanel(method)
        self.sweeps = SweepPanel(method.settings_type)
        self.save_button = _button("Save recipe", "Keep the settings and all that was taught.")
        self.load_button = _button("Load recipe", "Use a saved recipe, or teach it further.")
        self.export_button = _button("Export", "Write tables, labels and a report to a folder.")
        self.folder_button = _button("Run on folder", "Analyse a folder with this recipe.")
        self.live.setChecked(True)
        self.live.setToolTip("Update the result after each stroke, undo or setting.")
        self.image.setToolTip("The image layer to analyse.")
        self.progress.setTextVisible(False)
        self.progress.setFixedHeight(8)
        # Quick updates show no progress: it would flicker, and drawing it would slow them.
        self._patience = QTimer(self, singleShot=True, interval=300)
        self._patience.timeout.connect(self._show_activity)
        self._activity: tuple[str, float | None] = "", None
        self.correcting = False
        self._headings = [_heading(title) for title in ("Input", "Teach", "Settings")]
        self._arrange()
        self.show_other_examples(0)
        self.show_idle()
        self.tell("")

    def sizeHint(self) -> Any:  # noqa: N802
        """Ask the dock for room enough not to scroll."""
        return QSize(390, 780)

    def only_correct(self) -> None:
        """Put away all that would change the recipe, for reviewing its results."""
        self.correcting = True
        for form in self.form.sections.values():
            for row in range(form.rowCount()):
                form.setRowVisible(row, False)
        for part in (self.files, self.advanced, self.sweep_section, *self._headings):
            part.hide()
        self.results.plot.setEnabled(False)

    def set_theme(self, name: str) -> None:
        """Give the plots napari's colours."""
        for chart in self.findChildren(Chart):
            chart.set_theme(name)

    def tell(self, text: str, *, problem: bool = False) -> None:
        """Show a message under the Run button."""
        self.status.setText(text)
        self.answers.offer({})
        self.status.setVisible(bool(text))
        edge = "#e85454" if problem else "#5c9dff"
        self.status.setStyleSheet(f"QLabel {{ border-left: 3px solid {edge}; padding-left: 3px }}")

    def show_other_examples(self, count: int) -> None:
        """Say how many images teach besides the chosen one."""
        count *= not self.correcting
        self.taught_on.setText(f"Also taught by {count} other image{'s' * (count > 1)}")
        self.taught_on.setVisible(count > 0)
        self.forget_button.setVisible(count > 0)

    def show_busy(self, activity: str = "", done: float | None = None) -> None:
        """Show that work is going on and, if it is known, how far it is."""
        self._activity = activity, done
        if self.cancel_button.isEnabled():
            self._show_activity()
        elif not self._patience.isActive():
            self._patience.start()

    def show_idle(self) -> None:
        """Show that nothing is going on."""
        self._patience.stop()
        self.progress.setRange(0, 100)
        self.progress.reset()
        self.cancel_button.setEnabled(False)

    def _show_activity(self) -> None:
        activity, done = self._activity
        self.cancel_button.setEnabled(True)
        self.progress.setRange(0, 0 if done is None else 100)
        self.progress.setValue(int(100 * (done or 0)))
        self.progress.setToolTip(activity)
        if activity[:1].isdecimal():  # A batch says how far it is, and how long it will take.
            self.tell(activity)

    def _arrange(self) -> None:
        sections, extras = self.form.sections, QWidget()
        sections["input"].insertRow(0, "Image", self.image)
        sections["input"].insertRow(1, "Other channels", self.other_channels)
        sections["input"].setRowVisible(self.other_channels, False)
        for role, choice in self.own_layers.items():
            title, explanation = _OWN_LAYERS[role]
            choice.setToolTip(explanation)
            sections["advanced"].addRow(title, choice)
        for form in sections.values():
            form.setContentsMargins(0, 0, 0, 0)
            form.setVerticalSpacing(3)
        extras.setLayout(sections["advanced"])
        self.advanced = QCollapsible("Advanced")
        self.advanced.layout().setContentsMargins(0, 0, 0, 0)
        self.advanced.addWidget(extras)
        self.sweep_section = QCollapsible("Sweep")
        self.sweep_section.layout().setContentsMargins(0, 0, 0, 0)
        self.sweep_section.addWidget(self.sweeps)

        body, scroller = QWidget(), QScrollArea()
        _fill(
            QVBoxLayout(body),
            *(self._headings[0], sections["input"]),
            *(
                self._headings[1],
                self.toolbox,
                _fill(QHBoxLayout(), self.taught_on, self.forget_button),
            ),
            *(self._headings[2], sections["main"], self.advanced),
            _fill(QHBoxLayout(), self.live, self.run_button, self.cancel_button, self.progress),
            *(self.status, self.answers, self.results, self.sweep_section),
        ).setStretchFactor(self.results, 1)
        scroller.setWidget(body)
        scroller.setWidgetResizable(True)
        for chart in self.sweeps.charts:  # Once the layout has made room for it.
            reveal = partial(scroller.ensureWidgetVisible, chart.use_button)
            chart.appeared.connect(partial(QTimer.singleShot, 50, reveal))
        scroller.setFrameShape(QScrollArea.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.files = QWidget()
        buttons = self.save_button, self.load_button, self.export_button, self.folder_button
        _fill(QHBoxLayout(self.files), *buttons)
        _fill(QVBoxLayout(self), scroller, self.files).setContentsMargins(4, 2, 4, 4)
        self.setMinimumWidth(380)


def _fill(layout: Any, *parts: Any) -> Any:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        (layout.addLayout if isinstance(part, QLayout) else layout.addWidget)(part)
    return layout


def _heading(title: str) -> Any:
    return QLabel(f"<b>{title}</b>")


def _button(title: str, explanation: str) -> Any:
    button = QPushButton(title)
    button.setToolTip(explanation)
    return button
