"""What is kept of each input's result. The tables and the report are built from these.

A record's file has two lines of JSON. The first, its head, is small and says what the second
holds, so a folder of thousands can be listed without reading their tables.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

TABLES = ("objects", "images", "regions")
KEYS = ("image", "scene", "t")
IMAGE_EXCLUDED = "image excluded"


@dataclass(frozen=True, eq=False)
class Record:
    """The result of one scene of one input.

    Attributes
    ----------
    stem : str
        The name of its files in an output folder.
    fingerprint : str
        Of its pixels; empty if it failed before they were read.
    tables : dict
        Its rows of each of `TABLES`, and of the method's own. A head has only ``images``.
    overlay, thumbnail : str
        JPEG pictures of the result, in base64. A head has only the second.
    source : str
        The path of its file from the output folder, if it came from one.
    signature : str
        Of that file and its annotations. While it is the same, the result stands.
    scenes : int
        How many records its input has.
    ranges : list
        Each channel's black and white.
    columns, lengths : dict
        The names of each table's columns, and its number of rows.
    """

    image: str
    stem: str
    fingerprint: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    overlay: str = ""
    thumbnail: str = ""
    headline: str = ""
    source: str = ""
    signature: str = ""
    scenes: int = 1
    ranges: list[list[float]] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, table in self.tables.items():
            self.columns.setdefault(name, list(table.columns))
            self.lengths.setdefault(name, len(table))

    @classmethod
    def failure(cls, image: str, stem: str, reason: str) -> Self:
        """Return the record of an input that could not be analysed."""
        row = {"image": image, "status": "failed", "reason": reason}
        return cls(image, stem, "", {"images": pd.DataFrame([row])})

    @property
    def status(self) -> str:
        """``ok``, ``failed`` or ``excluded``."""
        return str(self.tables["images"]["status"].iloc[0])

    @property
    def reason(self) -> str:
        """Why it failed, or nothing."""
        return str(self.tables["images"]["reason"].iloc[0]) * (self.status == "failed")

    @property
    def scene(self) -> int | None:
        """Its place among the scenes of its file, if that has several."""
        images = self.tables["images"]
        return int(images["scene"].iloc[0]) if "scene" in images else None

    def head(self) -> Self:
        """Return the record without what is large."""
        return replace(self, tables={"images": self.tables["images"]}, overlay="")

    def excluded(self, reason: str) -> Self:
        """Return the record of an image that the user has left out."""
        tables = {
            name: table.assign(excluded=IMAGE_EXCLUDED) if "excluded" in table else table
            for name, table in self.tables.items()
        }
        tables["images"] = tables["images"].assign(status="excluded", reason=reason)
        return replace(self, tables=tables)

    def to_lines(self) -> str:
        """Return the text of its file."""
        tables = {name: table.to_dict("list") for name, table in self.tables.items()}
        head = {**vars(self), "tables": {"images": tables["images"]}, "overlay": ""}
        return f"{json.dumps(head)}\n{json.dumps({'tables': tables, 'overlay': self.overlay})}\n"

    @classmethod
    def from_lines(cls, lines: Iterable[bytes]) -> Self:
        """Read a head, or a whole record. In format 1, all was in the first line."""
        document: dict[str, Any] = {}
        for line in lines:
            document |= json.loads(line)
        tables = {name: pd.DataFrame(columns) for name, columns in document["tables"].items()}
        return cls(**{**document, "tables": tables})


def joined(records: Sequence[Record], name: str) -> pd.DataFrame:
    """Return the rows of one table from all records, with the key columns first."""
    parts = [record.tables[name] for record in records if name in record.tables]
    filled = [part for part in parts if len(part)]
    table = pd.concat(filled or parts or [pd.DataFrame(columns=["image"])], ignore_index=True)
    whole = {column for part in filled for column, kind in part.dtypes.items() if kind.kind == "i"}
    for column in whole:  # Counts stay whole beside missing values.
        if table[column].dtype.kind == "f" and not (table[column].dropna() % 1).any():
            table[column] = table[column].astype("Int64")
    return table[_keys_first(table.columns)]


def columns_of(records: Sequence[Record], name: str) -> list[str]:
    """Return the columns that `joined` would give, from heads alone."""
    having = [record for record in records if name in record.columns]
    having = [record for record in having if record.lengths[name]] or having
    return _keys_first(
        dict.fromkeys(c for record in having for c in record.columns[name]) or ["image"]
    )


def with_sample(
    table: pd.DataFrame, sample: Mapping[str, str], taken: Iterable[str]
) -> pd.DataFrame:
    """Add a row of the sample sheet. A name that a measurement has gets the prefix ``sample_``."""
    return table.assign(**dict(zip(sample_columns(sample, taken), sample.values(), strict=True)))


def sample_columns(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Return what the columns of the sample sheet are called in a table."""
    used = {*taken}
    return ["sample_" * (name in used) + name for name in names]


def _keys_first(columns: Iterable[str]) -> list[str]:
    names = list(columns)
    return [*(key for key in KEYS if key in names), *(name for name in names if name not in KEYS)]
