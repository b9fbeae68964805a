"""The settings of `fish`."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer

from cellwright.core.image import Image
from cellwright.core.settings import (
    ByChannel,
    ChannelSetting,
    ChannelsSetting,
    LengthSetting,
    Role,
    Settings,
    Span,
    ZRatioSetting,
)
from cellwright.core.units import Shift

NONE = "none"
THRESHOLDS = (3.5, 10_000.0)
Decision = Literal["detect", "yes", "no"]


@dataclass(frozen=True)
class Count:
    """The least and the most spots that a nucleus may have."""

    least: int
    most: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``2`` or ``1-2``."""
        match = re.fullmatch(r"(\d+)(?:\s*-\s*(\d+))?", text)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise ValueError(f'"{text}" is neither a count such as 2 nor a range such as 1-2')
        return cls(int(match[1]), int(match[2] or match[1]))

    def __str__(self) -> str:
        return f"{self.least}" + f"-{self.most}" * (self.most > self.least)


def _threshold(text: str) -> float:
    least, most = THRESHOLDS
    if (
        not re.fullmatch(r"\d+([.,]\d*)?", text)
        or not least <= float(text.replace(",", ".")) <= most
    ):
        raise ValueError(f'"{text}" is not a number from {least:g} to {most:g}')
    return float(text.replace(",", "."))


class FishSettings(Settings):
    """Which channels are what, which nuclei and spots count, and how positions are measured."""

    nuclei_channel: Annotated[
        ChannelSetting | None,
        Field(
            title="Counterstain",
            description="The channel of the nuclei, by name or 0-based index. With none, spots "
            "are found alone, or in the nuclei of a label image.",
        ),
        Role("input", unset="by name or look", slots=("nuclei",), choices={NONE: NONE}),
    ] = None
    spot_channels: Annotated[
        ChannelsSetting | None,
        Field(title="Spots", description="The channels with spots, such as FITC,Cy3; or none."),
        Role("input", unset="all others", slots=("spots",)),
    ] = None
    diameter: Annotated[
        LengthSetting | None,
        Field(title="Nucleus diameter", description="Of a typical nucleus, such as 10um or 60px."),
        Role("main", taught=True, unset="estimated"),
    ] = None
    spot_threshold: Annotated[
        float | None,
        Field(
            ge=THRESHOLDS[0],
            le=THRESHOLDS[1],
            title="Spot threshold",
            description="The least strength of a spot, in deviations of its image's noise. "
            "Unless given: 6, or the gap between spots and weaker specks where there is one.",
        ),
        Role("main", span=Span("3.5", "100", logarithmic=True)),
    ] = None
    expected_spots: Annotated[
        Annotated[ByChannel[Count], ByChannel.setting(Count.parse), PlainSerializer(str)] | None,
        Field(
            title="Spots per nucleus",
            description="Keep only nuclei with so many spots: 2, 1-2, or for single channels "
            "FITC: 2; Cy3: 1-4.",
        ),
        Role("main", unset="any number"),
    ] = None
    algorithm: Annotated[
        Literal["default", "published"],
        Field(
            title="Algorithm",
            description="The default outlines nuclei better and works in 3D; published is that "
            "of Nandy et al. (2009), on the projection.",
        ),
        Role(taught=True, choices={"default": "most accurate", "published": "as published"}),
    ] = "default"
    least_quality: Annotated[
        float,
        Field(
            ge=0,
            le=1,
            title="Least quality",
            description="A nucleus is selected from this quality on. 0 keeps all that are whole.",
        ),
        Role(span=Span("0", "1")),
    ] = 0.5
    channel_thresholds: Annotated[
        Annotated[ByChannel[float], ByChannel.setting(_threshold), PlainSerializer(str)] | None,
        Field(
            title="Own thresholds",
            description="Overrides spot_threshold for single channels, as in FITC: 8; Cy3: 12.",
        ),
        Role(unset="none"),
    ] = None
    spot_width: Annotated[
        LengthSetting | None,
        Field(
            title="Spot width (σ)",
            description="The standard deviation of a spot in XY, such as 0.13um or 1.5px.",
        ),
        Role(taught=True, unset="estimated"),
    ] = None
    offsets: Annotated[
        Annotated[ByChannel[Shift], ByChannel.setting(Shift.parse), PlainSerializer(str)] | None,
        Field(
            title="Chromatic offsets",
            description="Where a channel shows a bead, less where the counterstain does, in "
            "[z,]y,x: Cy5: 0.3,0.05,-0.02um. It is taken off before any distance is measured.",
        ),
        Role(unset="none"),
    ] = None
    shells: Annotated[
        int,
        Field(ge=2, le=100, title="Shells", description="Of equal area or volume; 1 is outermost."),
    ] = 5
    projection: Annotated[
        Decision,
        Field(
            title="Projection",
            description="Whether positions are those in a projection, where uniform spots crowd "
            "the thick middle. Unless said: for a stack if the algorithm is published, and for a "
            "plane if its name has MAX_, AVG_, SUM_, MIP or proj.",
        ),
        Role(choices={"detect": "detect", "yes": "yes", "no": "no"}),
    ] = "detect"
    section: Annotated[
        Decision,
        Field(
            title="Cut by a knife",
            description="Whether a stack reaches beyond a thin section, whose faces are then not "
            "taken for envelopes. The first and last plane never are.",
        ),
        Role(choices={"detect": "detect", "yes": "yes", "no": "no"}),
    ] = "detect"
    envelope: Annotated[
        Literal["half_height", "outline"],
        Field(
            title="Envelope",
            description="Measure from where the counterstain falls to half, near the outline; "
            "or from the outline itself, as for nuclei that were drawn on a lamin stain.",
        ),
        Role(choices={"half_height": "at half height", "outline": "the outline"}),
    ] = "half_height"
    combiner: Annotated[
        Literal["best", "mean", "product", "median", "maximum", "minimum", "vote"],
        Field(
            title="Combiner",
            description="How the published algorithm joins its five classifiers. The best is "
            "chosen on held-out clicks.",
        ),
        Role(
            choices={
                name: name
                for name in ("best", "mean", "product", "median", "maximum", "minimum", "vote")
            }
        ),
    ] = "best"
    z_ratio: ZRatioSetting = 1.0

    @property
    def published(self) -> bool:
        """Whether the paper's algorithm is chosen."""
        return self.algorithm == "published"

    def calibrate(self, image: Image) -> Image:
        """Also take a grey picture that was saved in colour for one channel."""
        return super().calibrate(image).without_repeats()
