"""An output folder: one recipe's results, added to image by image."""

import itertools
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import filelock

from cellwright.arrays import Array
from cellwright.core.annotations import Annotations
from cellwright.core.method import AnyMethod
from cellwright.core.recipe import Recipe
from cellwright.core.units import PixelSize
from cellwright.errors import InputError, OccupiedError, UsageError
from cellwright.io import annotations as annotation_files
from cellwright.io import recipes, zarrs
from cellwright.io.files import PARTIAL, reading, remove, write_text, writing
from cellwright.io.labels import read_layer, write_labels
from cellwright.io.records import TABLES, Record
from cellwright.io.sheets import Samples

FORMAT = 2
RECIPE = f"recipe{recipes.SUFFIX}"
REPORT = "report.html"
COMPARISON = "comparison.csv"
_MANIFEST, _SAMPLES, _BUSY = "folder.json", "samples.json", "busy"
_ANNOTATED, _EXCLUDED = "image.json", "excluded.txt"


def is_output_folder(path: Path) -> bool:
    """Say whether Cellwright writes its results there."""
    return (path / "records" / _MANIFEST).exists()


def shared(recipe: Recipe) -> Recipe:
    """Return a recipe without the pixels of the images that taught it. Folders get shared."""
    return replace(recipe, examples=() if recipe.is_first_guess else None)


class OutputFolder:
    """Keeps results of different recipes apart, and never loses an annotation."""

    def __init__(self, path: Path, method: AnyMethod) -> None:
        self.path, self._layers = path, tuple(method.layers)
        self.tables = (*TABLES, *method.tables)

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Keep other writers out. Yield whether the last one died, whose scraps are cleared."""
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file. Name a folder for the results.")
        lock, busy = (
            filelock.FileLock(self.path / "records" / ".lock"),
            self.path / "records" / _BUSY,
        )
        with writing(self.path):
            try:
                lock.acquire(timeout=0)
            except filelock.Timeout:
                raise UsageError(
                    f"Another run is writing to {self.path}. Wait for it, or choose another folder."
                ) from None
        try:
            if died := busy.exists():
                for scrap in list(self.path.rglob(f"{PARTIAL}*")):
                    remove(scrap)
            write_text(busy, "")
            yield died
            busy.unlink()
        finally:
            lock.release()

    def claim(self, recipe: Recipe, *, overwrite: bool) -> None:
        """Take the folder for a recipe; with `overwrite`, clear out the results that it holds."""
        version = recipes.versions()["napari-cellwright"]
        manifest = {
            "format": FORMAT,
            "recipe": recipes.identity(shared(recipe)),
            "version": version,
        }
        if overwrite:
            self._clear()
        elif self._is_taken(manifest, recipe.method):
            raise OccupiedError(
                f"{self.path} already holds other results. Choose another folder, "
                "or replace them with --overwrite."
            )
        recipes.write_recipe(self.path / RECIPE, shared(recipe))
        write_text(self.path / "records" / _MANIFEST, json.dumps(manifest))

    def manifest(self) -> Any:
        """Return the folder's format, and the recipe and the version that filled it."""
        path = self.path / "records" / _MANIFEST
        with reading(path, "the list of an output folder"):
            manifest = json.loads(path.read_bytes())
            if manifest["format"] > FORMAT:
                raise InputError(
                    f"{self.path} was written by a newer Cellwright. Upgrade to use it."
                )
        return manifest

    def check_free(self, new: Record) -> None:
        """Refuse an image whose files would replace those of another. A changed file may."""
        old = self.head(new.stem)
        if old and old.fingerprint:
            same = old.fingerprint == new.fingerprint or (new.source and old.source == new.source)
            if old.image != new.image or not same:
                raise OccupiedError(
                    f"{self.path} holds the results of another image called {old.image}. "
                    "Rename this one, choose another folder, or start afresh with --overwrite."
                )

    def add(
        self, record: Record, frames: Sequence[Mapping[str, Array | Path]], size: PixelSize | None
    ) -> None:
        """Store a result. The record goes first and comes last, so it vouches for the label images.

        A layer that is a path is a Zarr folder, which is moved here.
        """
        self._remove(record.stem)
        for name in self._layers:
            layers = [frame[name] for frame in frames]
            arrays = [layer for layer in layers if not isinstance(layer, Path)]
            if arrays:
                write_labels(self._tiff(name, record.stem), arrays, size)
                continue
            with writing(self.path / name):
                for time, layer in enumerate(layers):
                    target = self._zarr(name, record.stem, time)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(str(layer), target)
        write_text(self._record_path(record.stem), record.to_lines())

    def add_failure(self, record: Record) -> None:
        """Note a failure, unless it would displace the result of another file or of good pixels."""
        old = self.head(record.stem)
        if not old or old.reason or (record.source and old.source == record.source):
            self._remove(record.stem)
            write_text(self._record_path(record.stem), record.to_lines())

    def drop_failure(self, stem: str) -> None:
        """Forget that an input failed."""
        if (old := self.head(stem)) and old.reason:
            self._remove(stem)

    def layer(self, name: str, stem: str) -> Any:
        """Read a label image; a large one lazily, and of its first time point."""
        if (large := self._zarr(name, stem)).exists():
            return zarrs.read_series(large)[0].levels()[0]
        return read_layer(self._tiff(name, stem))

    def layer_path(self, name: str, stem: str) -> Path:
        """Return where a label image is kept."""
        return large if (large := self._zarr(name, stem)).exists() else self._tiff(name, stem)

    def has_layers(self, stem: str) -> bool:
        """Say whether a result's label images are all there."""
        return all(self.layer_path(name, stem).exists() for name in self._layers)

    def heads(self) -> list[Record]:
        """List all that the folder holds, from this run and earlier ones."""
        heads = filter(None, map(self.head, self._stems()))
        return sorted(heads, key=lambda record: (record.image, record.scene or 0))

    def head(self, stem: str) -> Record | None:
        """Read the head of a record, if there is one."""
        return self._read(stem, 1).head() if self._record_path(stem).exists() else None

    def record(self, stem: str) -> Record:
        """Read a whole record."""
        return self._read(stem, 2)

    def samples(self) -> Samples:
        """Return the sample sheet that was last given."""
        if not (path := self.path / "records" / _SAMPLES).exists():
            return {}
        with reading(path, "a list of samples"):
            return dict(json.loads(path.read_bytes()))

    def keep_samples(self, samples: Samples) -> None:
        """Store a sample sheet."""
        write_text(self.path / "records" / _SAMPLES, json.dumps(samples))

    def exclude(self, stem: str, reason: str | None) -> None:
        """Leave an image out of all sums, for a reason; with None, take it in again."""
        if reason is None:
            (self.notes(stem) / _EXCLUDED).unlink(missing_ok=True)
        else:
            write_text(self.notes(stem) / _EXCLUDED, reason)

    def notes(self, stem: str) -> Path:
        """Return the folder of an image's annotations."""
        return self.path / "annotations" / stem

    def annotation_files(self, stem: str) -> list[Path]:
        """Return the files of an image's annotations that exist."""
        paths = (self.notes(stem) / name for name in (_ANNOTATED, *annotation_files.FILES.values()))
        return [path for path in paths if path.exists()]

    def annotations(self, stem: str, fingerprint: str, taught: Annotations) -> Annotations:
        """Return an image's saved annotations, over those that the recipe has for it."""
        folder = self.notes(stem)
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
        folder, digest, old = self.notes(stem), annotation_files.digest, self.annotation_files(stem)
        if old and digest(annotation_files.read_annotations(folder)) != digest(annotations):
            attic = next(
                p for n in itertools.count(1) if not (p := folder / f"earlier-{n}").exists()
            )
            with writing(attic):
                attic.mkdir()
                for path in old:
                    path.rename(attic / path.name)
        if annotations:
            annotation_files.write_annotations(folder, annotations)
            note = {"fingerprint": fingerprint, "from_recipe": digest(taught)}
            write_text(folder / _ANNOTATED, json.dumps(note))

    def _record_path(self, stem: str) -> Path:
        return self.path / "records" / f"{stem}.record.json"

    def _tiff(self, name: str, stem: str) -> Path:
        return self.path / name / f"{stem}.ome.tif"

    def _zarr(self, name: str, stem: str, time: int = 0) -> Path:
        return self.path / name / f"{stem}{f'_t{time}' * bool(time)}.ome.zarr"

    def _stems(self) -> list[str]:
        paths = (self.path / "records").rglob("*.record.json")
        names = (
            p.relative_to(self.path / "records") for p in paths if not p.name.startswith(PARTIAL)
        )
        return [name.as_posix().removesuffix(".record.json") for name in names]

    def _read(self, stem: str, lines: int) -> Record:
        path, excluded = self._record_path(stem), self.notes(stem) / _EXCLUDED
        with reading(path, "a record of results"), path.open("rb") as file:
            record = Record.from_lines(itertools.islice(file, lines))
            left_out = excluded.exists() and not record.reason
            return record.excluded(excluded.read_text("utf-8").strip()) if left_out else record

    def _is_taken(self, manifest: Mapping[str, object], method: AnyMethod) -> bool:
        if not is_output_folder(self.path):
            names = (REPORT, *(f"{name}.csv" for name in self.tables), *self._layers)
            return (
                any((self.path / name).exists() for name in (*names, "sweep.csv"))
                or (self.path / RECIPE).exists()
            )
        old = self.manifest()
        if old["recipe"] != manifest["recipe"]:
            with suppress(InputError):  # A later release has more settings, so other digests.
                stored = recipes.read_recipe(self.path / RECIPE, lambda _name: method)
                if recipes.identity_as_written(self.path / RECIPE) == old["recipe"]:
                    old["recipe"] = recipes.identity(stored)
        other = any(old[key] != manifest[key] for key in ("recipe", "version"))
        return other and any(not record.reason for record in self.heads())

    def _remove(self, stem: str) -> None:
        remove(self._record_path(stem))
        for name in self._layers:
            remove(self._tiff(name, stem))
            for path in itertools.takewhile(
                Path.exists, (self._zarr(name, stem, t) for t in itertools.count())
            ):
                remove(path)

    def _clear(self) -> None:
        """Remove the results that the records list, and nothing else."""
        for stem in self._stems():
            self._remove(stem)
        for name in (REPORT, COMPARISON, f"records/{_SAMPLES}", *(f"{n}.csv" for n in self.tables)):
            remove(self.path / name)
