"""Opening a file of any kind that holds images."""

import re
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from cellwright.core.image import Reading
from cellwright.errors import InputError
from cellwright.io import flim
from cellwright.io.images import Scene, read_scenes


def channel_files(path: Path, how: Reading) -> list[Path]:
    """Return the files of all the channels of an image, where `how` joins them; else the one."""
    match = how.joins_channels and re.fullmatch(r"(.*_ch)(\d+)(\.tiff?)", path.name, re.IGNORECASE)
    if not match:
        return [path]
    names = (path.with_name(f"{match[1]}{n:0{len(match[2])}}{match[3]}") for n in count())
    files = list(takewhile(Path.exists, names))
    return files if path in files else [path]


def open_file(path: Path, how: Reading, name: str) -> list[Scene]:
    """Open every scene of a file."""
    if flim.is_flim_file(path):
        return [Scene(None, [flim.read_flim(path, how, name)])]
    first, *others = (
        read_scenes(each, axes=how.axes, name=name) for each in channel_files(path, how)
    )
    if not others:
        return first
    planes = [frame for scenes in (first, *others) for scene in scenes for frame in scene.frames]
    if len(planes) != 1 + len(others) or len({plane.shape for plane in planes}) > 1:
        raise InputError(
            f"{name} and the files of its other channels are not one plane each, of one size."
        )
    joined = np.concatenate([plane.pixels for plane in planes])
    return [Scene(None, [replace(planes[0], data=joined, channel_names=())])]
