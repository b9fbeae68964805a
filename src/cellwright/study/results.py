"""What a run returns."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from cellwright.core.recipe import Recipe
from cellwright.errors import UsageError
from cellwright.io.folder import REPORT, OutputFolder
from cellwright.io.records import TABLES, Record, columns_of, joined, with_sample
from cellwright.io.sheets import Samples
from cellwright.study.comparison import Comparison
from cellwright.study.inputs import Input
from cellwright.study.task import Layers


class Results:
    """The tables of one run, with the columns of the files of the same names.

    Attributes
    ----------
    failures : dict
        The reason for each image that could not be analysed.
    report : Path or None
        The report, if there is an output folder.
    comparison : DataFrame or None
        The rows of ``comparison.csv``, if that folder has a sample sheet with several groups.
    answer : str
        What that comes to, in words.
    """

    def __init__(
        self,
        recipe: Recipe,
        records: Sequence[Record],
        samples: Samples,
        folder: OutputFolder | None,
        layers: Layers,
        comparison: Comparison | None,
    ) -> None:
        self.comparison = comparison.table if comparison else None
        self.answer = comparison.answer() if comparison else ""
        self.recipe, self.report = recipe, folder.path / REPORT if folder else None
        self.failures = {record.image: record.reason for record in records if record.reason}
        self._records, self._samples, self._folder, self._layers = records, samples, folder, layers

    @property
    def objects(self) -> pd.DataFrame:
        """A row for each object."""
        return self._tables["objects"]

    @property
    def images(self) -> pd.DataFrame:
        """A row for each image."""
        return self._tables["images"]

    @property
    def regions(self) -> pd.DataFrame:
        """A row for each counted region."""
        return self._tables["regions"]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The method's further tables, such as ``contacts``, by name."""
        return {name: self._tables[name] for name in self.recipe.method.tables}

    def labels(self, image: str | int = 0, layer: str = "labels") -> Any:
        """Return a layer of an input, given by its name or its place; a slide's lazily."""
        stem = Input(image, Path()).stem if isinstance(image, str) else self._records[image].stem
        done = any(record.stem == stem and not record.reason for record in self._records)
        if not done or layer not in self.recipe.method.layers:
            layers = ", ".join(self.recipe.method.layers) or "no label image"
            raise UsageError(f'{stem} has no "{layer}". Each image that did not fail has {layers}.')
        return self._folder.layer(layer, stem) if self._folder else self._layers[stem, layer]

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        """Read when first asked for, since the command line never needs them all in memory."""
        names, folder = (*TABLES, *self.recipe.method.tables), self._folder
        records = [folder.record(r.stem) if folder and not r.reason else r for r in self._records]
        taken = {name: columns_of(records, name) for name in names}
        for record in records:
            for name, table in record.tables.items() if self._samples else ():
                record.tables[name] = with_sample(
                    table, self._samples.get(record.image, {}), taken[name]
                )
        return {name: joined(records, name) for name in names}

    def __repr__(self) -> str:
        objects = sum(record.lengths.get("objects", 0) for record in self._records)
        return f"<Results: {objects} objects in {len(self._records)} images>"
