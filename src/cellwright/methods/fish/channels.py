"""Which channel of an image is the counterstain, and which hold spots."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cellwright.core.image import Image
from cellwright.errors import InputError
from cellwright.methods.fish.model import Layout, Probe
from cellwright.methods.fish.settings import NONE, FishSettings

_COUNTERSTAINS = re.compile(r"dapi|hoechst|draq|to-?pro|sytox|h2b|nucle(i|us)|counterstain", re.I)
_CLEARLY = 3.0  # How many times more like a counterstain a channel must be to count as swapped.


@dataclass(frozen=True, eq=False)
class Channels:
    """The roles of an image's channels.

    Attributes
    ----------
    probes : tuple
        For each spot channel, what the recipe knows of it.
    moved : tuple of int
        Where each of the recipe's channels is in this image; empty if nothing has moved.
    """

    image: Image
    nuclei: int | None
    spots: tuple[int, ...]
    probes: tuple[Probe | None, ...]
    moved: tuple[int, ...] = ()

    def index(self, channel: str) -> int:
        """Find a channel that a setting names. An index there is one of the recipe's."""
        if channel.isdecimal() and int(channel) < len(self.moved):
            return self.moved[int(channel)]
        return self.own_index(channel)

    def own_index(self, channel: str) -> int:
        """Find a channel by its name or its index in this image."""
        return _index(self.image, channel)


def assign(
    image: Image, layout: Layout | None, settings: FishSettings, likeness: Callable[[int], float]
) -> Channels:
    """Follow the recipe, by name where channels have names, unless the settings say otherwise."""
    if layout and _agrees(layout, settings):
        return _follow(image, layout, likeness)
    nuclei, spots = _chosen(image, settings, lambda: _guess(image, likeness))
    taught = layout.probes if layout else ()
    named = {layout.names[p.channel]: p for p in taught if layout.names} if layout else {}
    names = image.channel_names or ("",) * image.channel_count
    by_place = taught if len(taught) == len(spots) else (None,) * len(spots)
    probes = (named.get(names[each], probe) for each, probe in zip(spots, by_place, strict=True))
    return Channels(image, nuclei, spots, tuple(probes))


def most_like_nuclei(image: Image, likeness: Callable[[int], float]) -> int:
    """Return the channel that looks most like a counterstain."""
    return max(range(image.channel_count), key=likeness) if image.channel_count > 1 else 0


def _index(image: Image, channel: str) -> int:
    headings = [name.casefold() for name in image.column_names]
    known = channel.casefold() in headings
    return headings.index(channel.casefold()) if known else image.channel_index(channel)


def _guess(image: Image, likeness: Callable[[int], float]) -> int:
    named = [n for n, name in enumerate(image.channel_names) if _COUNTERSTAINS.search(name)]
    return named[0] if len(named) == 1 else most_like_nuclei(image, likeness)


def _chosen(
    image: Image, settings: FishSettings, guess: Callable[[], int | None]
) -> tuple[int | None, tuple[int, ...]]:
    """Return the counterstain and the spot channels that the settings ask for."""
    listed = [name for name in settings.spot_channels or () if name.casefold() != NONE]
    spots = tuple(dict.fromkeys(_index(image, name) for name in listed))
    others = [index for index in range(image.channel_count) if index not in spots]
    if settings.nuclei_channel:
        wanted = settings.nuclei_channel.casefold() != NONE
        nuclei = _index(image, settings.nuclei_channel) if wanted else None
    elif len(others) < 2:
        nuclei = next(iter(others), None)
    elif (nuclei := guess()) in spots:
        nuclei = others[0]
    if settings.spot_channels is None:
        spots = tuple(index for index in others if index != nuclei)
    if nuclei is None and not spots:
        raise InputError("With no counterstain and no spot channel there is nothing to find.")
    return nuclei, spots


def _agrees(layout: Layout, settings: FishSettings) -> bool:
    """Say whether the settings still choose the channels that the recipe was taught on."""
    taught = Image(np.empty((layout.count, 1, 1)), channel_names=layout.names)
    try:
        nuclei, spots = _chosen(taught, settings, lambda: layout.nuclei)
    except InputError:
        return False
    return (nuclei, spots) == (layout.nuclei, tuple(probe.channel for probe in layout.probes))


def _follow(image: Image, layout: Layout, likeness: Callable[[int], float]) -> Channels:
    own = [name.casefold() for name in image.channel_names]
    theirs = [name.casefold() for name in layout.names]
    used = [n for n in (layout.nuclei, *(p.channel for p in layout.probes)) if n is not None]
    remedy = "Set nuclei_channel and spot_channels for such images, and run them on their own."
    by_name = bool({*own} & {*theirs}) and len({*theirs}) == layout.count
    if by_name and (missing := [layout.names[n] for n in used if theirs[n] not in own]):
        raise InputError(
            f'{image.name} has no channel "{missing[0]}", which the recipe needs; it has '
            f"{', '.join(image.channel_names)}. {remedy}"
        )
    if not by_name and image.channel_count != layout.count:
        raise InputError(
            f"{image.name} has {image.channel_count} channel{'s' * (image.channel_count > 1)} "
            f"and the recipe was taught on {layout.count}. {remedy}"
        )
    if not by_name and layout.nuclei is not None and layout.evident and layout.count > 1:
        best = most_like_nuclei(image, likeness)
        if likeness(best) > max(_CLEARLY * likeness(layout.nuclei), 0.1):
            raise InputError(
                f"In {image.name}, channel {best} looks like the counterstain, and the recipe "
                f"has it in channel {layout.nuclei}. {remedy}"
            )
    moved = tuple(own.index(name) if name in own else -1 for name in theirs) if by_name else ()
    placed = Channels(image, None, (), layout.probes, moved)
    nuclei = None if layout.nuclei is None else placed.index(str(layout.nuclei))
    spots = tuple(placed.index(str(probe.channel)) for probe in layout.probes)
    return replace(placed, nuclei=nuclei, spots=spots)
