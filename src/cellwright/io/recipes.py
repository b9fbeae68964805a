"""Recipe files: a zip of JSON and safetensors. Nothing in one is ever run or unpickled."""

import hashlib
import json
import platform
import zipfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter

from cellwright.arrays import Array
from cellwright.core.annotations import Annotations, Click
from cellwright.core.image import Image, Signal
from cellwright.core.method import AnyMethod, Example
from cellwright.core.recipe import Recipe
from cellwright.core.units import PixelSize
from cellwright.errors import InputError, UsageError
from cellwright.io.files import reading, replacing
from cellwright.io.labels import as_labels
from cellwright.io.regions import from_geojson, to_geojson

FORMAT = 1
SUFFIX = ".cellwright"
MOST_BYTES = 4 << 30
_LIBRARIES = (
    "napari-cellwright",
    "numpy",
    "scipy",
    "numba",
    "PyMaxflow",
    "pillow",
    "tifffile",
    "torch",
    "phasorpy",
)


def versions() -> dict[str, str]:
    """Return the versions of all that can affect the numbers."""
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def write_recipe(path: Path, recipe: Recipe) -> None:
    """Write a recipe, whole or not at all."""
    document, arrays = _pack(recipe)
    members = {
        "recipe.json": json.dumps({**document, "versions": versions()}, indent=2).encode(),
        "model.safetensors": _save(recipe.model.to_arrays()),
        "images.safetensors": _save(arrays),
    }
    if sum(map(len, members.values())) > MOST_BYTES:
        raise InputError(f"The recipe would exceed {MOST_BYTES >> 30} GB. Teach on smaller images.")
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def read_recipe(path: Path, method_named: Callable[[str], AnyMethod]) -> Recipe:
    """Read a recipe of this or an earlier format."""
    with reading(path, "a recipe"), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise InputError(
                f"{path.name} unpacks to over {MOST_BYTES >> 30} GB, which no recipe does."
            )
        document = json.loads(archive.read("recipe.json"))
        if document["format"] > FORMAT:
            raise InputError(f"{path.name} was written by a newer Cellwright. Upgrade to open it.")
        model, arrays = (
            safetensors.numpy.load(archive.read(f"{name}.safetensors"))
            for name in ("model", "images")
        )
        try:
            return _unpack(method_named(document["method"]), document, model, arrays)
        except UsageError as error:
            raise InputError(
                f"{path.name} is damaged or from a newer Cellwright. {error}"
            ) from error


def identity(recipe: Recipe) -> str:
    """Return a digest of all that a recipe holds."""
    document, arrays = _pack(recipe)
    return _digest(document, _save(recipe.model.to_arrays()), _save(arrays))


def identity_as_written(path: Path) -> str:
    """Return the `identity` that a file had for the release that wrote it, with its settings."""
    with reading(path, "a recipe"), zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read("recipe.json"))
        del document["versions"]
        return _digest(document, *(archive.read(f"{n}.safetensors") for n in ("model", "images")))


def _digest(document: object, *arrays: bytes) -> str:
    return hashlib.sha256(
        json.dumps(document, sort_keys=True).encode() + b"".join(arrays)
    ).hexdigest()


def _save(arrays: dict[str, Array]) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})


def _pack(recipe: Recipe) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the recipe as JSON, in which each array is its key among the arrays."""
    arrays: dict[str, Array] = {}
    keys: dict[int, str] = {}

    def store(array: Array | None) -> str | None:
        if array is None:
            return None
        arrays[keys.setdefault(id(array), str(len(keys)))] = array
        return keys[id(array)]

    def image(source: Image | None) -> dict[str, Any] | None:
        if source is None:
            return None
        return {
            "name": source.name,
            "pixels": store(source.pixels),
            "pixel_size": source.pixel_size and source.pixel_size.steps,
            "channel_names": source.channel_names,
            "reference": image(source.reference),
            **({"signal": vars(source.signal)} if source.signal else {}),
        }

    def example(source: Example) -> dict[str, Any]:
        marked = source.annotations
        return {
            "image": image(source.image),
            **{kind: store(getattr(marked, kind)) for kind in recipe.method.label_images},
            "clicks": [
                [c.position, c.spelling, c.partner][: 2 + bool(c.partner)] for c in marked.clicks
            ],
            "regions": to_geojson(marked.regions),
        }

    settings = recipe.settings.model_dump(mode="json")
    for name in recipe.settings.image_settings():
        settings[name] = image(getattr(recipe.settings, name))
    examples = None if recipe.examples is None else [example(each) for each in recipe.examples]
    document = {"format": FORMAT, "method": recipe.method.name, "settings": settings}
    return {**document, "examples": examples}, arrays


def _unpack(
    method: AnyMethod, document: Any, model: dict[str, Array], arrays: dict[str, Array]
) -> Recipe:
    def image(entry: Any) -> Any:
        return entry and Image(
            arrays[entry["pixels"]],
            str(entry["name"]),
            entry["pixel_size"] and PixelSize(tuple(entry["pixel_size"])),
            tuple(map(str, entry["channel_names"])),
            image(entry["reference"]),
            TypeAdapter(Signal).validate_python(entry["signal"]) if "signal" in entry else None,
        )

    def example(entry: Any) -> Example:
        painted = {k: entry[k] and as_labels(arrays[entry[k]], k) for k in method.label_images}
        clicks = tuple(
            Click(
                tuple(map(float, at)), str(kind), tuple(map(float, *partner)) if partner else None
            )
            for at, kind, *partner in entry["clicks"]
        )
        marked = Annotations(clicks=clicks, regions=from_geojson(entry["regions"]), **painted)
        return Example(image(entry["image"]), marked)

    values = dict(document["settings"])
    for name in method.settings_type.image_settings():
        values[name] = image(values.get(name))
    examples = None if document["examples"] is None else tuple(map(example, document["examples"]))
    settings = method.settings_type().changed(values)
    return Recipe(method, settings, method.model_type.from_arrays(model), examples)
