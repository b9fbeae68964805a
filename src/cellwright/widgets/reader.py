"""Opening in napari what it cannot: slides, and FLIM files as their intensity."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cellwright.core.image import Reading
from cellwright.io.flim import is_flim_file, read_flim
from cellwright.io.images import read_scenes
from cellwright.widgets.subject import as_layer

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """Take the files if all are FLIM files; a JSON or a LIF file may be something else."""
    return _read if all(map(is_flim_file, _paths(path))) else None


def _paths(path: str | list[str]) -> list[Path]:
    return [Path(each) for each in (path if isinstance(path, list) else [path])]


def _read(path: str | list[str]) -> list[LayerData]:
    layers = ((each, *as_layer(read_flim(each, Reading()))) for each in _paths(path))
    return [(data, properties | {"name": each.stem}, "image") for each, data, properties in layers]


def get_slide_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    """Offer to open a scanner's file."""
    return _read_slide if isinstance(path, str) else None


def _read_slide(path: str) -> list[Any]:
    image = read_scenes(Path(path), name=Path(path).stem)[0].frames[0]
    return [(*as_layer(image, in_colour=True, file=Path(path)), "image")]
