"""Tables: those that people bring, and those that we write for their spreadsheets."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from cellwright.errors import InputError
from cellwright.io.files import read_text, reading, write_text

Row = dict[str, str]
_SEPARATORS = ",;\t|"
_FORMULA = r"[=+\-@\t\r']"  # How text begins that we escape.


def read_rows(path: Path, is_header: Callable[[set[str]], bool], needed: str) -> dict[int, Row]:
    """Return the rows below a table's header as text, by their line number.

    The header is the first row whose names, in lower case, satisfy `is_header`; `needed` says
    in words what that takes.
    """
    with reading(path, "a table"):
        rows = enumerate(([_unescaped(cell) for cell in row] for row in _cells(path, is_header)), 1)
        header = next((row for _, row in rows if is_header({c.lower() for c in row})), None)
        if header is None:
            raise InputError(f"{path.name} has no header row with {needed}. Name its columns so.")
        names = [name.lower() for name in header]
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise InputError(f'{path.name} has two columns called "{twice[0]}". Remove one.')
        body = {line: row for line, row in rows if any(row) and row != header}
    for line, row in body.items():
        if any(row[len(names) :]):
            raise InputError(
                f"Line {line} of {path.name} has more cells than the header. "
                "Check its separators and decimal marks."
            )
    return {line: dict(zip(names, row, strict=False)) for line, row in body.items()}


def _unescaped(cell: str) -> str:
    return re.sub(f"^'(?={_FORMULA})", "", unicodedata.normalize("NFC", cell.strip()))


def _cells(path: Path, is_header: Callable[[set[str]], bool]) -> Iterable[list[str]]:
    if path.suffix.lower() == ".xlsx":
        sheet = pd.read_excel(path, header=None, dtype=str, na_filter=False)
        return list(map(list, sheet.itertuples(index=False)))
    text = read_text(path)
    for line in text.splitlines():
        # Titles and decimal commas would mislead the sniffer, so it sees only the header.
        if is_header({word.strip('" ') for word in re.split(f"[{_SEPARATORS}]", line.lower())}):
            separator = csv.Sniffer().sniff(line, _SEPARATORS).delimiter
            lines = io.StringIO(text, newline=None)
            return csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return []


def as_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """Return CSV in which no text can be taken for a formula."""
    escaped = {
        str(name): column.str.replace(f"^(?={_FORMULA})", "'", regex=True)
        for name, column in table.items()
        if column.dtype.kind not in "biuf"
        and pd.api.types.is_string_dtype(column.dropna())
        and column.notna().any()
    }
    names = [re.sub(f"^(?={_FORMULA})", "'", str(name)) for name in table.columns]
    table = table.assign(**escaped).set_axis(names, axis=1)
    return table.to_csv(index=False, header=header, float_format="%.8g", lineterminator="\n")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a CSV file."""
    text = as_csv(table)
    # Without a byte-order mark, Excel garbles all but ASCII.
    write_text(path, text, encoding="utf-8" if text.isascii() else "utf-8-sig")
