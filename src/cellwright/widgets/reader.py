"""Opening in napari what it cannot: microscopes' own files, slides, and FLIM files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cellwright.core.image import Reading
from cellwright.io import flim, vendors
from cellwright.io.images import frames_of, read_series
from cellwright.widgets.image_layers import as_layer

LayerData = tuple[Any, dict[str, Any], str]
_SLIDES = (".svs", ".ndpi")


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """Take the files if all are of these kinds; a JSON file may be something else."""
    known = (
        each.suffix.lower() in (*vendors.SUFFIXES, *_SLIDES) or flim.is_flim_file(each)
        for each in _paths(path)
    )
    return _read if all(known) else None


def _paths(path: str | list[str]) -> list[Path]:
    return [Path(each) for each in (path if isinstance(path, list) else [path])]


def _read(path: str | list[str]) -> list[LayerData]:
    return [(*layer, "image") for each in _paths(path) for layer in _layers(each)]


def _layers(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yield a layer for each scene, the last first, so that the first ends up on top."""
    if flim.is_flim_file(path):
        yield as_layer(flim.read_flim(path, Reading(), path.stem))
        return
    scenes = read_series(path)
    for index, series in reversed(list(enumerate(scenes))):
        name = f"{path.stem}_scene{index}" if scenes[1:] else path.stem
        first, *later = frames_of(series, None, name)
        data, properties = as_layer(
            first, in_colour="S" in (series.axes or ""), file=path, later=later
        )
        yield data, properties | {"visible": not index}
