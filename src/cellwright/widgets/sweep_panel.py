"""The Sweep section: its controls, and a linked plot for each of the last two sweeps."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import Signal
from qtpy.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from cellwright.core.settings import Settings, Span
from cellwright.study.sweep import Sweep, draw_sweep, sweepable
from cellwright.widgets.form import Choice
from cellwright.widgets.plot import Chart

_VALUES = 25


class SweepChart(Chart):
    """The plot of one sweep. Sends `picked` with the step that was clicked."""

    picked = Signal(int)
    appeared = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.sweep: Sweep | None = None
        self._cursor: Any = None
        self.use_button = QPushButton("Use this value")
        self.layout().addWidget(self.use_button)
        self.canvas.mpl_connect("button_press_event", self._pick)
        self.setToolTip("Click to see a value. Grey spans are plateaus; the star is a suggestion.")
        self.hide()

    def draw(self, sweep: Sweep, table: pd.DataFrame) -> None:
        """Plot the steps that are done."""
        self.sweep = sweep
        self.paint(partial(draw_sweep, table=table, sweep=sweep))
        self.axes.legend(
            fontsize=7, frameon=False, labelcolor="linecolor", ncols=4, columnspacing=1, loc=(0, 1)
        )
        self._cursor = self.axes.axvline(sweep.values[0], color="0.6", linewidth=1)
        if self.isHidden():
            self.show()
            self.appeared.emit()

    def point_at(self, index: int) -> None:
        """Mark the step that the viewer shows."""
        if self.sweep:
            value = self.sweep.values[min(index, len(self.sweep.values) - 1)]
            self._cursor.set_xdata([value, value])
            self.use_button.setText(
                f"Use this value: {self.sweep.name} = {value:.3g}{self.sweep.unit}"
            )
            self.canvas.draw_idle()

    def _pick(self, event: Any) -> None:
        if self.sweep and event.inaxes:
            places = self.axes.transData.transform([(x, 0) for x in self.sweep.values])[:, 0]
            self.picked.emit(int(np.abs(places - event.x).argmin()))


class SweepPanel(QWidget):
    """Sends `asked` with a sweep as the command line spells it."""

    asked = Signal(str)

    def __init__(self, model: type[Settings]) -> None:
        super().__init__()
        self._model = model
        names = sorted(sweepable(model), key=lambda name: model.role(name).span is None)
        self.setting = Choice([(str(model.model_fields[name].title), name) for name in names])
        self.start, self.stop, self.count = QLineEdit(), QLineEdit(), QLineEdit(str(_VALUES))
        self.logarithmic, self.side_by_side = QCheckBox("log"), QCheckBox("Side by side")
        self.side_by_side.setToolTip("Show the earlier of two sweeps beside the image, not on it.")
        self.side_by_side.hide()
        self.charts = [SweepChart(), SweepChart()]
        self.buttons = {"Sweep": QPushButton("Sweep")}
        self.buttons["Sweep"].clicked.connect(lambda _checked=False: self._ask())
        for name in names:
            if (span := model.role(name).span) and span.symbol:
                button = self.buttons[span.symbol] = QPushButton(f"Sweep {span.symbol}")
                button.clicked.connect(lambda _checked=False, name=name: self._ask(name))
        ends = (QLabel("from"), self.start, QLabel("to"), self.stop, QLabel("in"), self.count)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for parts in ((self.setting, *self.buttons.values()), (*ends, self.logarithmic)):
            layout.addLayout(row := QHBoxLayout())
            for part in parts:
                row.addWidget(part)
        for part in (*self.charts, self.side_by_side):
            layout.addWidget(part)
        self.setting.edited.connect(self._suggest)
        self._suggest()

    def _suggest(self) -> None:
        name = self.setting.value()
        limits = self._model.limits(name)
        span = self._model.role(name).span or Span(
            *(f"{x:g}" for x in limits) if limits else ("10px", "60px")
        )
        self.start.setText(span.start)
        self.stop.setText(span.stop)
        self.logarithmic.setChecked(span.logarithmic)

    def _ask(self, name: str | None = None) -> None:
        if name:
            self.setting.set_value(name)
            self._suggest()
        ends = (box.text().replace(",", ".") for box in (self.start, self.stop, self.count))
        scale = "log" if self.logarithmic.isChecked() else "linear"
        self.asked.emit(f"{self.setting.value()}={':'.join(ends)}:{scale}")
