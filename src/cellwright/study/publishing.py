"""From a folder's records to its tables, its comparison and its report, in flat memory."""

import codecs
import itertools
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

import pandas as pd

from cellwright.algorithms.threads import spans
from cellwright.core.context import Context
from cellwright.core.recipe import Recipe
from cellwright.errors import WriteError
from cellwright.io.files import remove, replacing, writing
from cellwright.io.folder import COMPARISON, OutputFolder
from cellwright.io.records import Record, columns_of, sample_columns, with_sample
from cellwright.io.sheets import Samples
from cellwright.io.tables import as_csv, write_table
from cellwright.study import workers
from cellwright.study.comparison import Comparison, compare_groups
from cellwright.study.report import write_report

_AT_ONCE = 8


@dataclass(frozen=True)
class _Part:
    """Some records, and the columns of each table without those of the sample sheet."""

    folder: OutputFolder
    stems: list[str]
    columns: dict[str, list[str]]
    samples: Samples
    described: list[str]


def publish(
    folder: OutputFolder, recipe: Recipe, context: Context, crew: workers.Workers[Any] | None = None
) -> Comparison | None:
    """Write all that is built from the records. A file that is held open holds up no other."""
    heads, samples = folder.heads(), folder.samples()
    context.report("write the tables", 1.0)
    refused = _write_tables(folder, heads, samples, crew or workers.Here(None, context))
    comparison = compare_groups(folder, recipe, heads, context)
    context.report("write the report", 1.0)
    try:
        write_report(folder, recipe, heads, comparison)
        if comparison:
            write_table(folder.path / COMPARISON, comparison.table)
        else:
            remove(folder.path / COMPARISON)
    except WriteError as error:
        refused.append(error)
    if refused:
        raise WriteError(f"{refused[0]} All results are kept: the same command then writes it.")
    return comparison


def _write_tables(
    folder: OutputFolder, heads: Sequence[Record], samples: Samples, crew: workers.Workers[Any]
) -> list[WriteError]:
    columns = {name: columns_of(heads, name) for name in folder.tables}
    described = list(dict.fromkeys(name for sample in samples.values() for name in sample))
    groups = (heads[slice(*span)] for span in spans(len(heads), _AT_ONCE))
    parts = [
        _Part(
            folder,
            [h.stem for h in some],
            columns,
            {h.image: samples.get(h.image, {}) for h in some},
            described,
        )
        for some in groups
    ]
    headers = {
        name: as_csv(pd.DataFrame(columns=[*names, *sample_columns(described, names)]))
        for name, names in columns.items()
    }
    plain, refused = dict.fromkeys(columns, True), []
    with writing(folder.path), ExitStack() as stack:
        spools = {name: stack.enter_context(TemporaryFile(dir=folder.path)) for name in columns}
        for texts in itertools.chain([headers], _in_order(crew, parts)):
            for name, text in texts.items():
                plain[name] &= text.isascii()
                spools[name].write(text.encode())
        for name, spool in spools.items():
            try:
                _copy(spool, folder, name, heads, plain=plain[name])
            except WriteError as error:
                refused.append(error)
    return refused


def _in_order(crew: workers.Workers[Any], parts: Sequence[_Part]) -> Iterator[dict[str, str]]:
    early, turn = {}, 0
    for index, texts in crew.each(_as_text, parts):
        early[index] = texts if isinstance(texts, dict) else _as_text(None, parts[index], None)
        while turn in early:
            yield early.pop(turn)
            turn += 1


def _copy(
    spool: IO[bytes], folder: OutputFolder, name: str, heads: Sequence[Record], *, plain: bool
) -> None:
    path = folder.path / f"{name}.csv"
    if name == "regions" and not any(head.lengths.get(name) for head in heads):
        remove(path)
        return
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(codecs.BOM_UTF8 * (not plain))  # Without it, Excel garbles all but ASCII.
        spool.seek(0)
        shutil.copyfileobj(spool, file)


def _as_text(_shared: object, part: _Part, _context: Context | None) -> dict[str, str]:
    texts = dict.fromkeys(part.columns, "")
    for record in map(part.folder.record, part.stems):
        sample = {name: part.samples[record.image].get(name, "") for name in part.described}
        for name, columns in part.columns.items():
            if record.lengths.get(name):
                table = with_sample(record.tables[name].reindex(columns=columns), sample, columns)
                texts[name] += as_csv(table, header=False)
    return texts
