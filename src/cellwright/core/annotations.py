"""What the user has marked on one image."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import shapely
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from cellwright.arrays import Array, BoolArray, FloatArray, IntArray
from cellwright.core.image import Window, slices

LABEL_IMAGES = ("strokes", "labels", "locked", "truth")
"""The kinds of annotation that are arrays of the image's shape."""


@dataclass(frozen=True)
class Click:
    """A point in array coordinates, and what it says about the object there.

    With a `partner`, it says that about the objects at both points, such as that they are one.

    Attributes
    ----------
    kind : str
        Its class, in lower case. `spelling` keeps it as it was given.
    in_slices : bool
        Its z counts the slices of an ImageJ stack, in which each channel has its own.
    """

    position: tuple[float, ...]
    kind: str
    partner: tuple[float, ...] | None = None
    spelling: str = field(default="", compare=False)
    in_slices: bool = False

    def __post_init__(self) -> None:
        if self.spelling.lower() != self.kind.lower():
            object.__setattr__(self, "spelling", self.kind)
        object.__setattr__(self, "kind", self.kind.lower())

    @property
    def pixel(self) -> tuple[int, ...]:
        """The pixel that was clicked."""
        return tuple(int(np.floor(coordinate + 0.5)) for coordinate in self.position)

    def lies_in(self, shape: tuple[int, ...]) -> bool:
        """Say whether an image of this shape has that pixel, and its partner's."""
        pixels = np.array([self.pixel, self.other_end().pixel])
        return bool(((pixels >= 0) & (pixels < shape)).all())

    def other_end(self) -> Self:
        """Return the click as seen from its partner, if it has one."""
        return replace(self, position=self.partner, partner=self.position) if self.partner else self

    def moved(self, offset: Array) -> Self:
        """Return the click in other coordinates."""
        partner = self.partner and tuple((self.partner + offset).tolist())
        return replace(self, position=tuple((self.position + offset).tolist()), partner=partner)


@dataclass(frozen=True)
class Region:
    """A part of the XY plane to count on its own or, if `excluded`, to leave out.

    One that is `clicked` does neither: it tells a detector that every cell in it is clicked.
    The outline's coordinates are (x, y), with whole numbers at the centres of pixels.
    """

    name: str
    outline: BaseGeometry
    excluded: bool = False
    clicked: bool = False

    def contains(self, y: FloatArray, x: FloatArray) -> BoolArray:
        """Say which points lie inside."""
        return np.asarray(shapely.intersects_xy(self.outline, x, y), bool)


@dataclass(frozen=True, eq=False)
class Annotations:
    """Marks that teach in `fit` and correct in `run`.

    All are anchored to coordinates, never to label numbers, so they outlive any change of the
    result. The arrays are never changed in place.

    Attributes
    ----------
    strokes : label image, optional
        What its values mean is up to the method.
    clicks : tuple of Click
        In the order in which they were made: a later edit overrules an earlier one.
    regions : tuple of Region
    labels : label image, optional
        Objects from another tool.
    locked : label image, optional
        Objects that are right, and must stay as they are.
    truth : label image, optional
        Objects to compare the result with.
    """

    strokes: IntArray | None = None
    clicks: tuple[Click, ...] = ()
    regions: tuple[Region, ...] = ()
    labels: IntArray | None = None
    locked: IntArray | None = None
    truth: IntArray | None = None

    def given(self) -> dict[str, Any]:
        """Return the kinds of annotation that are present, by name."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value is not None and len(value)}

    def label_images(self) -> dict[str, Any]:
        """Return the label images that are present, by name."""
        return {name: array for name, array in self.given().items() if name in LABEL_IMAGES}

    def __bool__(self) -> bool:
        return bool(self.given())

    def over(self, other: Self) -> Self:
        """Return these annotations, taking from `other` each kind that they lack."""
        return replace(other, **self.given())

    def joined(self, earlier: Self) -> Self:
        """Return these annotations together with earlier ones, which yield where both apply."""
        both = self.over(earlier)
        strokes = both.strokes
        if strokes is not None and earlier.strokes is not None:
            strokes = np.where(strokes > 0, strokes, earlier.strokes)
        clicks = (*(click for click in earlier.clicks if click not in self.clicks), *self.clicks)
        regions = (*(each for each in earlier.regions if each not in self.regions), *self.regions)
        return replace(both, strokes=strokes, clicks=clicks, regions=regions)

    def with_regions_clicked(self) -> Self:
        """Take the counted regions for clicked ones, unless some already are."""
        if not self.clicks or any(region.clicked for region in self.regions):
            return self
        return replace(
            self, regions=tuple(replace(r, clicked=not r.excluded) for r in self.regions)
        )

    def crop(self, window: Window) -> Self:
        """Return the annotations of a part of the image, in that part's coordinates."""
        origin, stop = np.transpose(window)
        moved = (click.moved(-origin) for click in self.clicks)
        return replace(
            self,
            **{name: array[slices(window)] for name, array in self.label_images().items()},
            clicks=tuple(click for click in moved if click.lies_in(tuple(stop - origin))),
            regions=tuple(
                replace(
                    region, outline=affinity.translate(region.outline, -origin[-1], -origin[-2])
                )
                for region in self.regions
            ),
        )
