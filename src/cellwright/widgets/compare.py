"""The widget that compares the groups of a finished run."""

from functools import partial
from pathlib import Path
from typing import Any

from cellwright.study import group_plots
from cellwright.study.comparison import Comparison, Measure
from cellwright.study.finished import compare_folder
from cellwright.widgets import dialogs
from cellwright.widgets.folder_panel import FolderPanel
from cellwright.widgets.form import Choice
from cellwright.widgets.plot import Chart
from cellwright.widgets.table import Table

_SHOWN = ["measure", "table", "subset", "p_adjusted", "effect", "effect_low", "effect_high"]


class CompareWidget(FolderPanel):
    """An output folder and a sample sheet in; the answer, its plots and its table out."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self.comparison: Comparison | None = None
        self.measure, self.charts, self.table = Choice(), (Chart(), Chart()), Table()
        sheet = self.button(
            "Sample sheet", "CSV or xlsx: image, group, specimen, batch.", self._ask_sheet
        )
        self.add_row(self.open_button, sheet, self.report_button)
        for part in (self.status, self.measure, *self.charts, self.table):
            self._column.addWidget(part)
        self.status.setText("Open the output folder of a run, and its sample sheet.")
        self.measure.edited.connect(self._draw)
        self.table.picked.connect(self._pick)
        napari_viewer.events.theme.connect(self._draw)
        self._draw()

    def open(self, path: Path, sheet: Path | None = None) -> None:
        """Compare by a sample sheet, or by the one that the folder has."""
        self.path = path
        self._present(None)
        self.work(partial(compare_folder, path, sheet), self._present)

    def _ask_sheet(self) -> None:
        if not self.path:
            self.status.setText("Open the output folder of a run first.")
        elif sheet := dialogs.ask_sheet(self):
            self.open(self.path, sheet)

    def _present(self, comparison: Comparison | None) -> None:
        self.comparison = comparison
        self.measure.offer(
            [(str(each), each) for each in (comparison.ranked() if comparison else ())]
        )
        self.table.setVisible(bool(comparison))
        if comparison:
            lines = [comparison.verdict(), *comparison.findings()[:1], *comparison.refusals]
            self.status.setText("\n".join(lines))
            self.table.fill(comparison.table[[*_SHOWN, *comparison.table.columns.drop(_SHOWN)]])
        self._draw()

    def _pick(self, row: int) -> None:
        if self.comparison:
            self.measure.set_value(Measure(*self.comparison.table[list(Measure._fields)].iloc[row]))
            self._draw()

    def _draw(self) -> None:
        shown = {"comparison": self.comparison, "measure": self.measure.value()}
        painters: Any = (partial(group_plots.superplot, ink="0.6"), group_plots.cumulative)
        for chart, painter in zip(self.charts, painters, strict=True):
            chart.paint(partial(painter, **shown) if shown["measure"] else None)
            chart.set_theme(self._viewer.theme)
