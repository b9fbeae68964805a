"""The settings of `stain`."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cellwright.core.image import Image, Reading
from cellwright.core.settings import (
    ChannelsSetting,
    ImageSetting,
    LengthSetting,
    Role,
    Settings,
    Span,
)

Location = Literal["nucleus", "around"]
RGB = ("red", "green", "blue")
CUTOFFS = ("cutoff_1", "cutoff_2", "cutoff_3")


def _cutoff(grade: int, meaning: str) -> object:
    description = f"The stain's optical density (net_od) from which a cell is {meaning}."
    return Field(ge=0, le=5, title=f"{grade}+ from", description=description)


class StainSettings(Settings):
    """How stain is told from the rest, how nuclei are found, and how cells are scored."""

    channels: Annotated[
        ChannelsSetting | None,
        Field(
            title="Red, green, blue",
            description="The channels that hold the three colours, by name or 0-based index.",
        ),
        Role("input", acquisition=True, unset="by name, or in order", slots=RGB),
    ] = None
    location: Annotated[
        Location,
        Field(
            title="Stain lies",
            description="In the nucleus, as Ki-67 does, or around it: in droplets, the cytoplasm "
            "or the membrane.",
        ),
        Role("main", taught=True, choices={"nucleus": "in the nucleus", "around": "around it"}),
    ] = "nucleus"
    diameter: Annotated[
        LengthSetting | None,
        Field(title="Nucleus diameter", description="Of a typical nucleus, such as 8um or 30px."),
        Role("main", unset="estimated"),
    ] = None
    mu: Annotated[
        float,
        Field(
            ge=0,
            le=10_000,
            title="Smoothness (μ)",
            description="How strongly neighbouring pixels hold together in the stain mask. "
            "With 0, each goes by its colour alone.",
        ),
        Role("main", span=Span("1", "1000", logarithmic=True)),
    ] = 100.0
    algorithm: Annotated[
        Literal["default", "published"],
        Field(
            title="Algorithm",
            description="The default finds nuclei better and needs fewer strokes; "
            "published is that of Chang et al. (2009).",
        ),
        Role(taught=True, choices={"default": "most accurate", "published": "as published"}),
    ] = "default"
    cutoff_1: Annotated[float | None, _cutoff(1, "positive"), Role(unset="learnt")] = None
    cutoff_2: Annotated[float | None, _cutoff(2, "moderately stained"), Role(unset="learnt")] = None
    cutoff_3: Annotated[float | None, _cutoff(3, "strongly stained"), Role(unset="learnt")] = None
    least_fraction: Annotated[
        float | None,
        Field(
            ge=0,
            le=1,
            title="Least stained share",
            description="A positive cell has more than this stained_fraction. Unless given, "
            "that is 0.02 for a stain around the nucleus; for one in it, 0.5 as published, and "
            "by default the optical density alone decides.",
        ),
    ] = None
    reach: Annotated[
        LengthSetting | None,
        Field(
            title="Cell reach",
            description="How far a cell extends beyond its nucleus. Unless given, half a diameter "
            "for a stain in the nucleus, three for one around it, and without limit as published.",
        ),
    ] = None
    blank: Annotated[
        ImageSetting | None,
        Field(
            title="Blank slide",
            description="An empty field under the same lamp and exposure. It corrects the shading "
            "and gives the white level. The recipe keeps a copy.",
        ),
        Role(acquisition=True, unset="none"),
    ] = None
    decomposition: Annotated[
        Literal["cut", "nmf"],
        Field(
            title="Stain mask by",
            description="The graph cut or, to compare with it, non-negative matrix factorisation.",
        ),
        Role(choices={"cut": "graph cut", "nmf": "NMF"}),
    ] = "cut"
    components: Annotated[
        int,
        Field(
            ge=1,
            le=30,
            title="Colours per class (M)",
            description="The Gaussians in the mixture of the stain, and in that of all else.",
        ),
        Role(taught=True),
    ] = 10
    sigma: Annotated[
        LengthSetting | None,
        Field(
            title="Nuclear scale (σ)",
            description="The blur at which the published algorithm seeks dark elliptic features.",
        ),
        Role(unset="0.28 diameters", needs={"algorithm": "published"}),
    ] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [getattr(self, name) for name in CUTOFFS if getattr(self, name) is not None]
        if given != sorted(given):
            raise ValueError("The cut-offs must rise from cutoff_1 to cutoff_3")
        if self.channels and len(set(self.channels)) != 3:
            raise ValueError("Setting channels: give three different ones, such as 2,1,0")
        return self

    @property
    def published(self) -> bool:
        """Whether the paper's algorithm is chosen."""
        return self.algorithm == "published"

    @property
    def nuclear(self) -> bool:
        """Whether the stain lies in the nucleus."""
        return self.location == "nucleus"

    def reading(self) -> Reading:
        """Take each colour picture for an image of its own."""
        return replace(super().reading(), in_colour=True)

    def calibrate(self, image: Image) -> Image:
        """Also attach the blank slide, and name the channels that were chosen."""
        if self.channels:
            colours = dict(zip(map(image.channel_index, self.channels), RGB, strict=True))
            names = tuple(colours.get(index, "") for index in range(image.channel_count))
            image = replace(image, channel_names=names)
        return replace(super().calibrate(image), reference=self.blank)
