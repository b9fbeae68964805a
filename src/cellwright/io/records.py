"""What is kept of each input's result. The tables and the report are built from these."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from cellwright.core.method import AnyMethod

TABLES = ("objects", "images", "regions")
_KEYS = ("image", "scene", "t")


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
        Its rows of each of `TABLES`, and of the method's own.
    overlay : str
        A JPEG picture of the result, in base64.
    """

    image: str
    stem: str
    fingerprint: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    overlay: str = ""

    @classmethod
    def failure(cls, image: str, stem: str, reason: str) -> Self:
        """Return the record of an input that could not be analysed."""
        row = {"image": image, "status": "failed", "reason": reason}
        return cls(image, stem, "", {"images": pd.DataFrame([row])})

    @property
    def reason(self) -> str:
        """Why it failed, or nothing."""
        return str(self.tables["images"]["reason"].iloc[0])

    def headline(self, method: AnyMethod) -> str:
        """Say its result in one line."""
        remarks = self.tables["images"].get("remark", pd.Series()).dropna().unique()
        return ". ".join([method.describe(self.tables), *remarks])

    def to_json(self) -> dict[str, Any]:
        """Return the record as plain lists and text."""
        tables = {name: table.to_dict("list") for name, table in self.tables.items()}
        return {**vars(self), "tables": tables}

    @classmethod
    def from_json(cls, document: Any) -> Self:
        """Undo `to_json`."""
        tables = {name: pd.DataFrame(columns) for name, columns in document["tables"].items()}
        return cls(**{**document, "tables": tables})


def joined(records: Sequence[Record], name: str) -> pd.DataFrame:
    """Return the rows of one table from all records, with the key columns first."""
    parts = [record.tables[name] for record in records if name in record.tables]
    filled = [part for part in parts if len(part)]
    table = pd.concat(filled or parts or [pd.DataFrame(columns=["image"])], ignore_index=True)
    for part in filled:
        for column in part.select_dtypes("integer"):  # Counts stay whole beside missing values.
            if table[column].dtype.kind == "f" and not (table[column].dropna() % 1).any():
                table[column] = table[column].astype("Int64")
    keys = [key for key in _KEYS if key in table]
    return table[[*keys, *table.columns.drop(keys)]]
