"""Clicks, as a table of [z,] y, x and class; and of [z2,] y2, x2 for a partner."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cellwright.core.annotations import Click
from cellwright.errors import InputError
from cellwright.io.tables import Row, read_rows, write_table

_SPELLINGS = (("z", "y", "x"), ("y", "x"), ("axis-0", "axis-1", "axis-2"), ("axis-0", "axis-1"))


def read_points(path: Path) -> tuple[Click, ...]:
    """Read clicks from CSV or xlsx, in the order of the rows."""
    rows = read_rows(path, lambda names: bool(_axes(names)), "the columns y and x")
    axes = _axes({name for row in rows.values() for name in row}) or ("y", "x")
    columns = [*axes, *(f"{axis}2" for axis in axes)]
    _check_decimal_marks([(n, row.get(c, "")) for n, row in rows.items() for c in columns], path)
    return tuple(_click(row, axes, f"Line {line} of {path.name}") for line, row in rows.items())


def points_from_table(table: pd.DataFrame) -> tuple[Click, ...]:
    """Read clicks from a table in memory."""
    text = table.rename(columns=lambda name: str(name).lower()).astype(str).fillna("")
    if not (axes := _axes(set(text.columns))):
        raise InputError("The table of points needs the columns y and x.")
    rows = (dict(zip(text.columns, row, strict=True)) for row in text.itertuples(index=False))
    return tuple(_click(row, axes, f"Row {i} of the points") for i, row in enumerate(rows))


def write_points(path: Path, clicks: Sequence[Click]) -> None:
    """Write clicks so that `read_points` reads them back."""
    axes = "zyx"[-len(clicks[0].position) :]
    rows = [
        {
            **dict(zip(axes, click.position, strict=True)),
            "class": click.spelling,
            **{f"{axis}2": at for axis, at in zip(axes, click.partner or (), strict=False)},
        }
        for click in clicks
    ]
    write_table(path, pd.DataFrame(rows))


def _axes(names: set[str]) -> tuple[str, ...]:
    return next((axes for axes in _SPELLINGS if names.issuperset(axes)), ())


def _check_decimal_marks(cells: Sequence[tuple[int, str]], path: Path) -> None:
    """Refuse a number whose mark may separate thousands, where the other numbers do not tell."""
    grouped = [(line, text) for line, text in cells if re.fullmatch(r"[1-9]\d?[.,]\d{3}", text)]
    decimal_comma = any("," in text for _, text in set(cells).difference(grouped))
    for line, text in grouped:
        if ("." if decimal_comma else ",") in text:
            raise InputError(
                f'Line {line} of {path.name} has "{text}", which is ambiguous. '
                "Save it with decimal points and without separators of thousands."
            )


def _click(row: Row, axes: Sequence[str], place: str) -> Click:
    second = [f"{axis}2" for axis in axes]
    paired = any(row.get(axis, "").lower() not in {"", "nan"} for axis in second)
    partner = _position(row, second, place) if paired else None
    return Click(_position(row, axes, place), row.get("class", ""), partner)


def _position(row: Row, axes: Sequence[str], place: str) -> tuple[float, ...]:
    position = []
    for axis in axes:
        text = row.get(axis, "")
        try:
            position.append(float(text.replace(",", ".")))
        except ValueError:
            position.append(math.nan)
        if not math.isfinite(position[-1]):
            raise InputError(f'{place} has "{text}" for {axis}. Give a number of pixels.')
    return tuple(position)
