"""The Result section: one line, a plot, the tables, and the choice of colours."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_rgba, to_rgba_array
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFormLayout, QLineEdit, QTabWidget, QVBoxLayout, QWidget

from cellwright.arrays import FloatArray
from cellwright.core.method import EXCLUDED_COLOUR, AnyMethod
from cellwright.core.result import Result, counted
from cellwright.widgets.form import Choice
from cellwright.widgets.lesson import Outcome
from cellwright.widgets.plot import Chart, Plot
from cellwright.widgets.table import Table
from cellwright.widgets.toolbox import message_label

_OWN = "each its own"


class ResultPanel(QWidget):
    """Sends `recoloured` with an RGBA colour for each object, or None for its label's own."""

    recoloured = Signal(object)

    def __init__(self, method: AnyMethod) -> None:
        super().__init__()
        self._method, self._objects = method, pd.DataFrame()
        self.summary, self._scale = message_label(), message_label()
        self.summary.setStyleSheet("font-weight: bold")
        self.plot, self.table, self.regions = Plot(method), Table(), Table()
        style = method.layers.get("labels")
        own = [("label", _OWN)] * bool(style and not style.colour and not style.by_class)
        self._colourings = [*own, ("class", None)]
        self.colour_by = Choice(self._colourings)
        self.colour_by.setCurrentIndex(0)
        self.colour_by.edited.connect(self._recolour)
        self.tabs, colours, layout = QTabWidget(), QFormLayout(), QVBoxLayout(self)
        for title, page in (("Plot", self.plot), ("Table", self.table), ("Regions", self.regions)):
            self.tabs.addTab(page, title)
        self.charts = {title: Chart() for title in method.charts}
        self.tables = {name: Table() for name in method.tables}
        for title, page in (self.charts | self.tables).items():
            page.setToolTip(method.charts.get(title, ""))
            self.tabs.addTab(page, title.capitalize())
        self._result: Result | None = None
        self.tabs.currentChanged.connect(lambda _index: self._fill_open_tab())
        self.filter = QLineEdit(placeholderText="text, or such as x > 100", clearButtonEnabled=True)
        self.filter.setToolTip("Show only some rows. All of them still count.")
        self.filter.textChanged.connect(self.table.narrow)
        colours.addRow("Filter", self.filter)
        colours.setRowVisible(self.filter, False)
        self.tabs.currentChanged.connect(
            lambda index: colours.setRowVisible(self.filter, self.tabs.widget(index) is self.table)
        )
        colours.addRow("Colour by", self.colour_by)
        colours.addRow(self._scale)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.summary)
        layout.addWidget(self.tabs, 1)
        layout.addLayout(colours)
        self.present(None)

    def present(self, outcome: Outcome | None) -> None:
        """Show a result, or that there is none."""
        self._scale.hide()
        self._result = outcome.result if outcome else None
        self._fill_open_tab()
        if outcome is None:
            self._objects = pd.DataFrame()
            self.summary.setText("No result")
            self.plot.draw(None, {})
            self.table.fill(self._objects)
            self.tabs.setTabVisible(2, False)
            return
        result = outcome.result
        self._objects = objects = outcome.objects
        line = self._method.describe(result.all_tables)
        if outcome.window:
            line = f"Preview of a part: {line}"
        elif outcome.recipe.is_first_guess and not self._method.finds_classes:
            line = f"First guess: {line}"
        self.summary.setText(line)
        self.plot.draw(counted(result.all_tables[self._method.plotted]), outcome.recipe.cutoffs())
        self.table.fill(objects)
        self.regions.fill(result.regions)
        self.tabs.setTabVisible(2, not result.regions.empty)
        columns = [(str(name), name) for name in objects if name not in dict(self._colourings)]
        self.colour_by.offer([*self._colourings, *columns])
        self._recolour()

    def _fill_open_tab(self) -> None:
        """Draw a method's own chart or table only when it is seen."""
        result, page = self._result, self.tabs.currentWidget()
        for title, chart in self.charts.items():
            if chart is page:
                chart.paint(partial(self._method.chart, title, result) if result else None)
        for name, table in self.tables.items():
            if table is page:
                table.fill(result.tables[name] if result else pd.DataFrame())

    def _recolour(self) -> None:
        objects, column = self._objects, self.colour_by.value()
        self._scale.hide()
        if objects.empty:
            return
        if column == _OWN:
            colours = None
        elif column is None:
            named = {
                name: to_rgba(colour) for name, colour in self._method.colours(objects).items()
            }
            colours = np.array([named[name] for name in self._method.classes(objects)])
            colours[self._method.greyed(objects)] = to_rgba(EXCLUDED_COLOUR)
        else:
            colours = self._colours_of(objects[column])
        self.recoloured.emit(colours)

    def _colours_of(self, column: "pd.Series[float]") -> FloatArray:
        if column.dtype.kind not in "iuf":
            return to_rgba_array(colormaps["tab10"](pd.factorize(column, sort=True)[0] % 10))
        low, high = column.quantile([0.01, 0.99])
        self._scale.setText(f"From purple at {low:.3g} to yellow at {high:.3g}")
        self._scale.show()
        return to_rgba_array(
            colormaps["viridis"](((column - low) / (high - low or 1)).to_numpy(float))
        )
