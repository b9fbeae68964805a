"""The table of objects."""

import re
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, Qt, Signal
from qtpy.QtWidgets import QTableView

_RELATIONS = {"<=": "le", ">=": "ge", "!=": "ne", "<": "lt", ">": "gt", "==": "eq", "=": "eq"}


def matching(frame: pd.DataFrame, wanted: str) -> "pd.Series[bool]":
    """Say which rows hold some text, or obey a comparison such as ``area_um2 > 40``."""
    columns = {str(name).casefold(): column for name, column in frame.items()}
    wanted = wanted.strip().casefold()
    match = re.fullmatch(rf"(.+?)\s*({'|'.join(_RELATIONS)})\s*(.*)", wanted)
    if match and match[1] in columns:
        column, relation = columns[match[1]], _RELATIONS[match[2]]
        if column.dtype.kind in "iuf":
            value: Any = pd.to_numeric(match[3].replace(",", "."), errors="coerce")
        else:
            column, value = column.astype(str).str.casefold(), match[3]
        return pd.Series(getattr(column, relation)(value), dtype=bool)
    found = pd.Series(not wanted, frame.index)
    for column in columns.values() if wanted else ():
        if column.dtype.kind not in "biuf":
            found |= column.astype(str).str.contains(wanted, case=False, regex=False)
    return found


class _Rows(QAbstractTableModel):
    """Formats only the cells in view, so that 100,000 rows cost no more than ten."""

    def __init__(self) -> None:
        super().__init__()
        self.frame = pd.DataFrame()

    def replace(self, frame: pd.DataFrame) -> None:
        self.beginResetModel()
        self.frame = frame
        self.endResetModel()

    def rowCount(self, _parent: Any = None) -> int:  # noqa: N802
        return len(self.frame)

    def columnCount(self, _parent: Any = None) -> int:  # noqa: N802
        return self.frame.shape[1]

    def data(self, index: Any, role: Any = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.frame.iat[index.row(), index.column()]
        if isinstance(value, float) and 0 < abs(value) < 0.01:
            return f"{value:.2g}"
        return (
            f"{value:.{1 if abs(value) >= 10 else 3}f}" if isinstance(value, float) else str(value)
        )

    def headerData(self, section: int, orientation: Any, role: Any = None) -> str | None:  # noqa: N802
        titled = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return str(self.frame.columns[section]) if titled else None

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < self.frame.shape[1]:
            rising = order == Qt.SortOrder.AscendingOrder
            self.replace(
                self.frame.sort_values(self.frame.columns[column], ascending=rising, kind="stable")
            )


class Table(QTableView):
    """Sends `picked` with a row's place in the unsorted table."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._rows, self._all, self._wanted = _Rows(), pd.DataFrame(), ""
        self.setModel(self._rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setResizeContentsPrecision(5)
        self.setSortingEnabled(True)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        self.selectionModel().selectionChanged.connect(self._announce)

    def fill(self, frame: pd.DataFrame) -> None:
        """Show a table, in the order that the user chose."""
        header, same = self.horizontalHeader(), frame.columns.equals(self._rows.frame.columns)
        self._all = frame.reset_index(drop=True)
        self._rows.replace(self._all[matching(self._all, self._wanted)])
        self._rows.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        if not same:
            self.resizeColumnsToContents()

    def narrow(self, wanted: str) -> None:
        """Show only the rows that match."""
        self._wanted = wanted
        self.fill(self._all)

    def _announce(self, selected: Any, _deselected: Any) -> None:
        if selected.indexes():
            self.picked.emit(int(self._rows.frame.index[selected.indexes()[0].row()]))
