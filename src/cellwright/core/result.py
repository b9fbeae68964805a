"""What a method finds in one image."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from cellwright.arrays import Array, FloatArray

Summary = dict[str, float]
Tables = Mapping[str, pd.DataFrame]
"""``objects`` and a method's further tables, by name."""


@dataclass(frozen=True, eq=False)
class Result:
    """Objects, their outlines and their measurements.

    Attributes
    ----------
    objects : DataFrame
        A row for each object: ``label`` (rising, perhaps with gaps), its coordinates,
        ``excluded`` (empty, or the reason), then the measurements.
    layers : mapping
        Images by name. That called ``labels`` matches the table's ``label``.
    facts : mapping
        Values that hold for the image as a whole, such as an estimated diameter.
    summary : mapping
        What the objects that count add up to.
    regions : DataFrame
        The same for each region.
    tables : mapping
        The method's further tables, by name.
    remark : str
        What the user should know about this result, if anything.
    details : object
        What only the method's own widget reads. It is not saved.
    """

    objects: pd.DataFrame
    layers: Mapping[str, Array]
    facts: Mapping[str, float] = field(default_factory=dict)
    summary: Summary = field(default_factory=dict)
    regions: pd.DataFrame = field(default_factory=pd.DataFrame)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    remark: str = ""
    details: Any = None

    @property
    def all_tables(self) -> Tables:
        """The objects and the further tables."""
        return {"objects": self.objects, **self.tables}


def counted(objects: pd.DataFrame) -> pd.DataFrame:
    """Return the objects that are not excluded."""
    return objects[objects["excluded"] == ""]


def centres(table: pd.DataFrame) -> FloatArray:
    """Return a new (N, 2) or (N, 3) array of a table's places."""
    return table[[axis for axis in "zyx" if axis in table]].to_numpy(float, copy=True)


def coordinates(places: FloatArray) -> dict[str, FloatArray]:
    """Return places as the columns of a table."""
    return dict(zip("zyx"[-places.shape[1] :], places.T, strict=True))
