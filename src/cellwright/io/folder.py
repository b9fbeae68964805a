"""An output folder: one recipe's results, added to image by image."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cellwright.arrays import Array
from cellwright.core.annotations import Annotations
from cellwright.core.recipe import Recipe
from cellwright.core.units import PixelSize
from cellwright.errors import InputError, OccupiedError, UsageError
from cellwright.io import annotations as annotation_files
from cellwright.io import recipes
from cellwright.io.files import reading, write_text
from cellwright.io.images import write_labels
from cellwright.io.records import TABLES, Record, joined
from cellwright.io.tables import write_table

FORMAT = 1
RECIPE = f"recipe{recipes.SUFFIX}"
REPORT = "report.html"
_MANIFEST = "folder.json"
_ANNOTATED = "image.json"


def is_output_folder(path: Path) -> bool:
    """Say whether Cellwright writes its results there."""
    return (path / "records" / _MANIFEST).exists()


class OutputFolder:
    """Keeps results of different recipes apart, and never loses an annotation."""

    def __init__(self, path: Path, recipe: Recipe, *, overwrite: bool) -> None:
        """Claim a folder for a recipe; with `overwrite`, clear out the results that it holds."""
        self.path = path
        self._layers, self._tables = recipe.method.layers, (*TABLES, *recipe.method.tables)
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path} is a file. Name a folder for the results.")
        # Folders get shared, so their recipe holds no pixels of the images that taught it.
        shared = replace(recipe, examples=() if recipe.is_first_guess else None)
        version = recipes.versions()["napari-cellwright"]
        manifest = {"format": FORMAT, "recipe": recipes.identity(shared), "version": version}
        if overwrite:
            self._clear()
        elif self._is_taken(manifest):
            raise OccupiedError(
                f"{path} already holds other results. Choose another folder, "
                "or replace them with --overwrite."
            )
        write_text(path / "records" / _MANIFEST, json.dumps(manifest))
        recipes.write_recipe(path / RECIPE, shared)

    def check_free(self, image: str, stem: str, fingerprint: str) -> None:
        """Refuse an image whose files would replace those of a different one."""
        if (path := self._record_path(stem)).exists():
            old = self._read_record(path)
            if old.fingerprint and (old.image, old.fingerprint) != (image, fingerprint):
                raise OccupiedError(
                    f"{self.path} holds the results of another image called {old.image}. "
                    "Rename this one, choose another folder, or start afresh with --overwrite."
                )

    def add(
        self, record: Record, frames: Sequence[Mapping[str, Array]], size: PixelSize | None
    ) -> None:
        """Store a result. The record is written last, so that it vouches for the label images."""
        for name in self._layers:
            write_labels(self.layer_path(name, record.stem), [f[name] for f in frames], size)
        write_text(self._record_path(record.stem), json.dumps(record.to_json()))

    def add_failure(self, record: Record) -> None:
        """Note a failure, unless it would displace an earlier result."""
        path = self._record_path(record.stem)
        if not path.exists() or self._read_record(path).reason:
            write_text(path, json.dumps(record.to_json()))

    def layer_path(self, name: str, stem: str) -> Path:
        """Return where a label image is kept."""
        return self.path / name / f"{stem}.ome.tif"

    def records(self) -> list[Record]:
        """Return all that the folder holds, from this run and earlier ones."""
        paths = (self.path / "records").rglob("*.record.json")
        return sorted(map(self._read_record, paths), key=lambda record: (record.image, record.stem))

    def write_tables(self, records: Sequence[Record]) -> None:
        """Build the CSV files."""
        for name in self._tables:
            table, path = joined(records, name), self.path / f"{name}.csv"
            if len(table) or name != "regions":
                write_table(path, table)
            else:
                path.unlink(missing_ok=True)

    def annotations(self, stem: str, fingerprint: str, taught: Annotations) -> Annotations:
        """Return an image's saved annotations, over those that the recipe has for it."""
        folder = self.path / "annotations" / stem
        if not (folder / _ANNOTATED).exists():
            return taught
        with reading(folder / _ANNOTATED, "annotations"):
            note = json.loads((folder / _ANNOTATED).read_bytes())
            if note["fingerprint"] != fingerprint:
                return taught
        saved = annotation_files.read_annotations(folder)
        # What only came along with an earlier recipe yields to what a later one knows.
        if note.get("from_recipe") == annotation_files.digest(saved):
            return taught or saved
        return saved.over(taught)

    def keep_annotations(
        self, stem: str, fingerprint: str, annotations: Annotations, taught: Annotations
    ) -> None:
        """Save an image's annotations. Those that they replace move to a subfolder."""
        folder, digest = self.path / "annotations" / stem, annotation_files.digest
        if not annotations and not folder.exists():
            return
        names = (_ANNOTATED, *annotation_files.FILES.values())
        old = [folder / name for name in names if (folder / name).exists()]
        if old and digest(annotation_files.read_annotations(folder)) != digest(annotations):
            attic = next(
                p for n in itertools.count(1) if not (p := folder / f"earlier-{n}").exists()
            )
            attic.mkdir()
            for path in old:
                path.rename(attic / path.name)
        if annotations:
            annotation_files.write_annotations(folder, annotations)
            note = {"fingerprint": fingerprint, "from_recipe": digest(taught)}
            write_text(folder / _ANNOTATED, json.dumps(note))

    def _record_path(self, stem: str) -> Path:
        return self.path / "records" / f"{stem}.record.json"

    @staticmethod
    def _read_record(path: Path) -> Record:
        with reading(path, "a record of results"):
            return Record.from_json(json.loads(path.read_bytes()))

    def _is_taken(self, manifest: Mapping[str, object]) -> bool:
        if not is_output_folder(self.path):
            names = (RECIPE, REPORT, *(f"{name}.csv" for name in self._tables), *self._layers)
            return any((self.path / name).exists() for name in names)
        path = self.path / "records" / _MANIFEST
        with reading(path, "the list of an output folder"):
            old = json.loads(path.read_bytes())
            if old["format"] > FORMAT:
                raise InputError(
                    f"{self.path} was written by a newer Cellwright. Upgrade to use it."
                )
        return old != manifest and any(not record.reason for record in self.records())

    def _clear(self) -> None:
        """Remove the results that the records list, and nothing else."""
        for path in list((self.path / "records").rglob("*.record.json")):
            stem = path.relative_to(self.path / "records").as_posix().removesuffix(".record.json")
            for name in self._layers:
                self.layer_path(name, stem).unlink(missing_ok=True)
            path.unlink()
        for name in (REPORT, *(f"{name}.csv" for name in self._tables)):
            (self.path / name).unlink(missing_ok=True)
