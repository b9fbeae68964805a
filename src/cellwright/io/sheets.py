"""Sample sheets: which image is of which group and specimen."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from cellwright.errors import UsageError
from cellwright.io.files import existing
from cellwright.io.tables import Row, read_rows

ANNOTATIONS = ("strokes", "points", "regions", "labels")
Samples = Mapping[str, Mapping[str, str]]
"""By image: its ``group``, its ``specimen``, and any further columns."""


@dataclass(frozen=True)
class Sheet:
    """A sheet's rows by their line, and the folder from which its file names count."""

    name: str
    folder: Path
    rows: Mapping[int, Row]

    def match(self, images: Mapping[str, str]) -> dict[str, Row]:
        """Return the row of each image, given their names with their stems.

        A row may differ in letter case and slashes, and lack the suffix or the subfolder where
        that leaves no doubt.
        """
        ways: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(4)]
        for name, stem in images.items():
            spellings = (name, stem, PurePosixPath(name).name, PurePosixPath(stem).name)
            for way, spelling in zip(ways, spellings, strict=True):
                way[_plain(spelling)].append(name)
        lines: dict[str, int] = {}
        for line, row in self.rows.items():
            wanted = _plain(row["image"].replace("\\", "/").removeprefix("./"))
            found = next((way[wanted] for way in ways if wanted in way), [])
            place = f'Line {line} of {self.name} names "{row["image"]}"'
            if not found:
                raise UsageError(f"{place}, which is not among the images. Correct or remove it.")
            if found[1:]:
                raise UsageError(
                    f"{place}, which could be {found[0]} or {found[1]}. Add its subfolder."
                )
            if (first := lines.setdefault(found[0], line)) != line:
                raise UsageError(f"{place}, as line {first} does. List each image once.")
        if omitted := [name for name in images if name not in lines]:
            others = f" and {len(omitted) - 1} more" * bool(omitted[1:])
            raise UsageError(f'{self.name} omits "{omitted[0]}"{others}. Give each image a row.')
        return {name: self.rows[lines[name]] for name in images}

    def samples(self, images: Mapping[str, str]) -> Samples:
        """Return what is carried into the tables. Without a specimen, each image is one."""
        names = [n for n in next(iter(self.rows.values())) if n not in {"image", *ANNOTATIONS}]
        order = list(dict.fromkeys(["group", "specimen", *names]))
        matched = self.match(images)
        first_lines = {id(row): line for line, row in self.rows.items()}
        return {
            image: {name: row.get(name, image) for name in order}
            for image, row in sorted(matched.items(), key=lambda item: first_lines[id(item[1])])
        }

    def files(self, row: Row) -> dict[str, Path]:
        """Return the annotations that a row names."""
        paths = {kind: row[kind].replace("\\", "/") for kind in ANNOTATIONS if row.get(kind)}
        return {kind: existing(self.folder / path) for kind, path in paths.items()}


def load_sheet(source: Any) -> Sheet:
    """Read a CSV or xlsx file, or take a table. All cells are text."""
    if isinstance(source, str | Path):
        path = existing(source)
        rows = read_rows(
            path, lambda names: names >= {"image", "group"}, "the columns image and group"
        )
        return _checked(Sheet(path.name, path.parent, rows))
    table = pd.DataFrame(source).rename(columns=lambda name: str(name).strip().lower())
    if not {"image", "group"} <= {*table.columns}:
        raise UsageError("The table of samples needs the columns image and group.")
    texts = table.astype(object).fillna("").map(lambda cell: str(cell).strip())
    listed = (dict(zip(texts.columns, row, strict=True)) for row in texts.itertuples(index=False))
    return _checked(Sheet("the table of samples", Path(), dict(enumerate(listed, 1))))


def _plain(name: str) -> str:
    """Return a name without letter case, and without macOS's way of spelling accents."""
    return unicodedata.normalize("NFC", name).casefold()


def _checked(sheet: Sheet) -> Sheet:
    """Drop empty columns, refuse gaps, and spell each group, specimen and batch one way."""
    if not sheet.rows:
        raise UsageError(f"{sheet.name} lists no images. Give each a row.")
    rows: Sequence[Row] = list(sheet.rows.values())
    filled = (name for row in rows for name, cell in row.items() if name and cell)
    names, tidy = list(dict.fromkeys(["image", "group", *filled])), {}
    spellings: dict[tuple[str, str], str] = {}
    for line, row in sheet.rows.items():
        tidy[line] = cells = {name: row.get(name, "") for name in names}
        for name in cells.keys() & {"image", "group", "specimen", "batch"}:
            if not cells[name]:
                raise UsageError(f"Line {line} of {sheet.name} has no {name}. Fill it in.")
            cells[name] = spellings.setdefault((name, cells[name].casefold()), cells[name])
    return Sheet(sheet.name, sheet.folder, tidy)
