"""From what the user named (files, folders, arrays) to images, each with a name of its own."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np

from cellwright.arrays import Array
from cellwright.core.annotations import Annotations
from cellwright.core.axes import evident_axes, time_points
from cellwright.core.image import Image, Reading
from cellwright.core.settings import Settings
from cellwright.errors import InputError, UsageError
from cellwright.io import flim
from cellwright.io.annotations import load_annotations
from cellwright.io.files import existing
from cellwright.io.folder import OutputFolder, is_output_folder
from cellwright.io.images import SUFFIXES, Scene, count_pixels
from cellwright.io.records import Record
from cellwright.io.sheets import Samples, Sheet
from cellwright.io.sources import channel_files, open_file
from cellwright.io.zarrs import is_zarr


@dataclass(frozen=True, eq=False)
class Input:
    """A file or an array, not yet opened, with the annotations that were given for it.

    Kinds of annotation that it lacks are taken from the output folder or the recipe, unless it
    is `complete`, as what the viewer shows is.

    Attributes
    ----------
    files : mapping
        Further annotations by kind, as a sample sheet names them. They are read when needed.
    scene : int, optional
        The only one of its scenes to analyse.
    origin : Path, optional
        The file that an image in the viewer came from.
    """

    name: str
    source: Path | Array | Image
    annotations: Annotations = field(default_factory=Annotations)
    complete: bool = False
    files: Mapping[str, Path] = field(default_factory=dict)
    scene: int | None = None
    origin: Path | None = None

    @property
    def path(self) -> Path | None:
        """Its file, if it has one."""
        return self.source if isinstance(self.source, Path) else self.origin

    def anchored(self) -> Self:
        """Return the input with paths that hold in any working folder."""
        source = self.source.absolute() if isinstance(self.source, Path) else self.source
        return replace(self, source=source, files={k: p.absolute() for k, p in self.files.items()})

    def loaded(self) -> Self:
        """Return the input with the annotations that its `files` hold."""
        return (
            replace(self, annotations=self.annotations.over(load_annotations(**self.files)))
            if self.files
            else self
        )

    def pixel_count(self) -> int:
        """Estimate its pixels cheaply."""
        return (
            count_pixels(self.source)
            if isinstance(self.source, Path)
            else math.prod(self.source.shape)
        )

    @property
    def stem(self) -> str:
        """The name without its suffix."""
        path = PurePosixPath(self.name)
        if path.suffix.lower() in SUFFIXES + flim.SUFFIXES:
            path = path.with_suffix("")
        return str(path.with_suffix("") if path.suffix.lower() == ".ome" else path)

    def scenes(self, how: Reading) -> list[Scene]:
        """Open the input. Except for FLIM files, its pixels are not read yet."""
        if isinstance(self.source, Path):
            return open_file(self.source, how, self.name)
        if isinstance(self.source, Image):
            return [Scene(None, [self.source])]
        order = how.axes or evident_axes(self.source.shape, self.name)
        frames = time_points(self.source, order, self.name)
        return [Scene(None, [Image(frame, self.name) for frame in frames])]

    def image(self, how: Reading) -> Image:
        """Open an input that must hold one scene at one time point."""
        frames = [frame for scene in self.scenes(how) for frame in scene.frames]
        if len(frames) != 1:
            raise InputError(
                f"{self.name} holds {len(frames)} scenes or time points, and one is needed here. "
                "Save the one that is meant as a file of its own."
            )
        return frames[0]


def gather(images: Any, annotations: Mapping[str, Any], output: Path | None = None) -> list[Input]:
    """List the inputs, and pair each kind of annotation with them in order."""
    sources = _listed(images)
    inputs = [each for index, source in enumerate(sources) for each in _expand(source, index)]
    if not inputs:
        raise UsageError("No image was given.")
    given = {kind: _listed(values) for kind, values in annotations.items() if _listed(values)}
    folders = [
        p
        for s in sources
        if isinstance(s, str | Path) and (p := existing(s)).is_dir() and not is_zarr(p)
    ]
    if output is not None and output.resolve() in map(Path.resolve, folders):
        raise UsageError(f"{output} is an input. Name another folder, or a subfolder, for results.")
    for kind, values in given.items():
        if folders:
            raise UsageError(f"The {kind} pair with images in order. Name the files, not a folder.")
        if len(values) != len(inputs):
            raise UsageError(
                f"There are {len(inputs)} images and {len(values)} {kind} files. "
                "Give one for each image, in the same order."
            )
    return [
        replace(each, annotations=load_annotations(**{kind: v[index] for kind, v in given.items()}))
        for index, each in enumerate(inputs)
    ]


def input_of(folder: OutputFolder, record: Record) -> Input:
    """Return the input that a stored result came from."""
    if not record.source or not (path := folder.path / record.source).exists():
        place = f"is no longer at {record.source}" if record.source else "has no known file"
        raise InputError(f"{record.image} {place}. Run the recipe on it again, into {folder.path}.")
    return Input(record.image, path.resolve(), scene=record.scene)


def described_by(sheet: Sheet, inputs: Sequence[Input]) -> tuple[list[Input], Samples]:
    """Give each input the annotations that a sheet names for it. Those files are no inputs."""
    named = {path.resolve() for row in sheet.rows.values() for path in sheet.files(row).values()}
    inputs = [each for each in inputs if not (each.path and each.path.resolve() in named)]
    stems = {each.name: each.stem for each in inputs}
    rows = sheet.match(stems)
    return [replace(each, files=sheet.files(rows[each.name])) for each in inputs], sheet.samples(
        stems
    )


def check_distinct(inputs: Sequence[Input]) -> None:
    """Refuse inputs whose results would have the same file name."""
    seen: dict[str, Input] = {}
    for each in inputs:
        if (other := seen.setdefault(each.stem.casefold(), each)) is not each:
            first, second = (
                i.source if isinstance(i.source, Path) else i.name for i in (other, each)
            )
            raise UsageError(
                f"{first} and {second} would share the name {each.stem} in the results. "
                "Rename one, or give the folder that holds both."
            )


def with_changes(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Return changed settings, reading those whose value is an image from a file or an array."""
    values = dict(changes)
    images = {name: values.pop(name) for name in settings.image_settings() if name in values}
    settings = settings.changed(values)
    for name, source in images.items():
        if isinstance(source, str) and source.strip().lower() in {"", "none", "auto"}:
            images[name] = None
        elif isinstance(source, str | Path) and str(source).lower().endswith((".csv", ".txt")):
            images[name] = flim.read_flim(existing(source), settings.reading())
        elif source is not None:
            images[name] = next(_expand(source, 0)).image(replace(settings.reading(), frame=None))
    return settings.changed(images)


def one_for_each_image(inputs: Sequence[Input], how: Reading) -> list[Input]:
    """Keep one of the inputs that are an image's channels: that of its first, if it is given."""
    images: dict[object, Input] = {}
    for each in inputs:
        files = channel_files(each.source, how) if isinstance(each.source, Path) else {}
        key = next(iter(files.values()), each)
        if key not in images or (files and key == each.source):
            images[key] = each
    return list(images.values())


def _listed(values: Any) -> list[Any]:
    if values is None:
        return []
    return (
        list(values)
        if isinstance(values, Sequence | Iterator) and not isinstance(values, str)
        else [values]
    )


def _expand(source: Any, index: int) -> Iterator[Input]:
    if isinstance(source, Image):
        yield Input(source.name, source)
    elif not isinstance(source, str | Path):
        yield Input(f"image{index}", source if hasattr(source, "shape") else np.asarray(source))
    elif (path := existing(source)).is_dir() and not is_zarr(path):
        files = list(_image_files(path))
        if not files:
            raise UsageError(
                f"{path} holds no images. Their names end in {', '.join(SUFFIXES + flim.SUFFIXES)}."
            )
        yield from (Input(file.relative_to(path).as_posix(), file) for file in files)
    else:
        yield Input(path.name, path)


def _image_files(root: Path) -> Iterator[Path]:
    """Walk a folder in order, past hidden files and Cellwright's own results."""
    for parent, folders, files in os.walk(root):
        here = Path(parent)
        visible = sorted(name for name in folders if not name.startswith("."))
        stores = [name for name in visible if is_zarr(here / name)]
        folders[:] = [n for n in visible if n not in stores and not is_output_folder(here / n)]
        for name in sorted(files + stores):
            if not name.startswith(".") and (
                name.lower().endswith(SUFFIXES) or flim.stands_for_an_image(here / name)
            ):
                yield here / name
