"""Opening a file of any kind that holds images, with the files of its other channels."""

import re
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from cellwright.core.image import Image, Reading
from cellwright.errors import InputError
from cellwright.io import flim
from cellwright.io.images import Scene, header_of, read_scenes

_NUMBERED = re.compile(r"(.*_)(ch)(\d+)((?:\.ome)?\.\w+)", re.IGNORECASE)  # As Leica exports them.
_SPLIT = re.compile(r"()(C)(\d)(-.*\.tiff?)")  # By Fiji's Split Channels.


def channel_files(path: Path, how: Reading) -> dict[str, Path]:
    """Return the file of each channel by its name, where an image has several; else nothing."""
    if how.channel_files is not None:
        return _named(path, how.channel_files)
    if not (match := _NUMBERED.fullmatch(path.name) or _SPLIT.fullmatch(path.name)):
        return {}
    start, word, digits, end = match.groups()
    names = (f"{word}{n:0{len(digits)}}" for n in count())
    candidates = ((name, path.with_name(f"{start}{name}{end}")) for name in names)
    first = [each for each in [next(candidates)] if each[1].exists()]  # They count from 0 or 1.
    files = dict([*first, *takewhile(lambda each: each[1].exists(), candidates)])
    joined = path in files.values() and len(files) > 1
    return files if joined and all(_is_one_channel(file, how) for file in files.values()) else {}


def _named(path: Path, names: tuple[str, ...]) -> dict[str, Path]:
    """Find the files whose names differ from this one's only in the word for the channel."""
    words = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    if not names[1:] or not (
        match := re.fullmatch(f"(.*?)({words})(?!.*(?:{words}))(.*)", path.name)
    ):
        return {}
    return {name.strip("_- ") or name: path.with_name(match[1] + name + match[3]) for name in names}


def _is_one_channel(path: Path, how: Reading) -> bool:
    """Say whether a file shows one channel: in grey or, where colour means nothing, tinted."""
    try:
        header = None if flim.is_flim_file(path) else header_of(path)
    except InputError:  # The image fails as a whole, with this file's reason.
        return True
    if header is None:
        return False
    several = {a for a, n in zip(header.axes or "", header.shape, strict=False) if n > 1}
    return not several & set("CS" if how.in_colour else "C")


def open_file(path: Path, how: Reading, name: str) -> list[Scene]:
    """Open every scene of a file."""
    if flim.is_flim_file(path):
        return [Scene(None, [flim.read_flim(path, how, name)])]
    if not (files := channel_files(path, how)):
        return read_scenes(path, axes=how.axes, name=name)
    if missing := [file.name for file in files.values() if not file.exists()]:
        raise InputError(f"{name} lacks a channel: {missing[0]} is missing. Put it beside it.")
    parts = [read_scenes(file, axes=how.axes, name=name) for file in files.values()]
    if len({tuple((len(s.frames), s.frames[0].shape) for s in scenes) for scenes in parts}) > 1:
        raise InputError(
            f"{name} and the files of its other channels differ in size. If they are images of "
            "their own, set channel_files=none."
        )
    return [
        Scene(
            scenes[0].index,
            [_joined(each, tuple(files)) for each in zip(*(s.frames for s in scenes), strict=True)],
        )
        for scenes in zip(*parts, strict=True)
    ]


def _joined(channels: tuple[Image, ...], names: tuple[str, ...]) -> Image:
    if channels[0].channel_count not in {1, 3}:
        raise InputError(f"{channels[0].name} has channels of its own. Set channel_files=none.")
    planes = [np.max(each.data, axis=0) for each in channels]  # type: ignore[call-overload]
    return replace(channels[0], data=np.stack(planes), channel_names=names)
