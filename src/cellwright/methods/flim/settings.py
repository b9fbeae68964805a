"""The settings of `flim`."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cellwright.core.image import Reading
from cellwright.core.settings import (
    ChannelSetting,
    DurationSetting,
    FrequencySetting,
    ImageSetting,
    Role,
    Settings,
    Span,
)

_POTTS = {"algorithm": "published"}


class FlimSettings(Settings):
    """How lifetimes are read from a file, and how pixels are put into classes."""

    frequency: Annotated[
        FrequencySetting | None,
        Field(title="Laser frequency", description="Such as 80MHz. It overrides the file's."),
        Role("input", unset="the file's own"),
    ] = None
    lifetime_channel: Annotated[
        ChannelSetting | None,
        Field(
            title="Lifetime channel", description="Of a ready-made map, by name or 0-based index."
        ),
        Role("input", unset="the only one", slots=("lifetimes",)),
    ] = None
    photons_channel: Annotated[
        ChannelSetting | None,
        Field(title="Photons channel", description="The map's photon counts, or its intensity."),
        Role("input", unset="none", slots=("photons",)),
    ] = None
    lifetime_unit: Annotated[
        DurationSetting | None,
        Field(
            title="Map's unit",
            description="What a value of 1 means in a ready-made map: ns, ps, or for a Leica "
            "export often 0.01ns. Only fractions from 0.1 to 15 are taken for ns unasked.",
        ),
        Role("input", unset="for a ready-made map"),
    ] = None
    classes: Annotated[
        int | None,
        Field(
            ge=1,
            le=30,
            title="Classes (K)",
            description="How many lifetimes to tell apart. Classes that nothing fits stay empty.",
        ),
        Role("main", taught=True, unset="found", span=Span("1", "8")),
    ] = None
    smoothness: Annotated[
        float,
        Field(
            ge=0,
            le=20,
            title="Smoothness",
            description="The evidence that it takes for neighbouring pixels to differ, in nats. "
            "Lower it for structures of a few pixels.",
        ),
        Role(
            "main",
            taught=True,
            span=Span("0.1", "5", logarithmic=True),
            needs={"algorithm": "default"},
        ),
    ] = 0.7
    least_photons: Annotated[
        float,
        Field(
            ge=0,
            le=1e9,
            title="Least photons",
            description="Leave out what is dimmer than this, on average over 3 x 3 pixels. "
            "A background with next to no photons is always left out.",
        ),
        Role("main", taught=True),
    ] = 0.0
    algorithm: Annotated[
        Literal["default", "published", "spectral"],
        Field(
            title="Algorithm",
            description="The default weighs photons and neighbours. Published is the Potts model "
            "of Hu et al. (2014), and spectral is the clustering that they compare; both go by "
            "each pixel's lifetime alone.",
        ),
        Role(
            taught=True,
            choices={
                "default": "most accurate",
                "published": "as published (Potts)",
                "spectral": "spectral clustering",
            },
        ),
    ] = "default"
    detector: Annotated[
        int | None,
        Field(ge=0, le=1000, title="Detector", description="Which of a file's to read, from 0."),
        Role(unset="the first"),
    ] = None
    frame: Annotated[
        int | None,
        Field(ge=0, le=1_000_000, title="Frame", description="Which of a file's to read, from 0."),
        Role(unset="all, summed"),
    ] = None
    bin_width: Annotated[
        DurationSetting | None,
        Field(
            title="Bin width",
            description="For a plain stack of decays, such as 48.8ps. axes names its bins, "
            "as in HYX or YXH.",
        ),
        Role(unset="not a decay"),
    ] = None
    reference: Annotated[
        ImageSetting | None,
        Field(
            title="Reference",
            description="A recording, with the same settings, of a dye with one known lifetime; or "
            "of the instrument response, which may be a table of ns and counts. "
            "The recipe keeps a copy.",
        ),
        Role(unset="none"),
    ] = None
    reference_lifetime: Annotated[
        DurationSetting | None,
        Field(title="Its lifetime", description="Such as 2.5ns; 0ns for an instrument response."),
        Role(unset="none"),
    ] = None
    components: Annotated[
        int | None,
        Field(ge=1, le=2, title="Components", description="Of the fit to each pooled decay."),
        Role(unset="as the photons demand"),
    ] = None
    donor_lifetime: Annotated[
        DurationSetting | None,
        Field(
            title="Donor alone",
            description="The donor's amplitude-weighted lifetime without an acceptor, for FRET.",
        ),
        Role(unset="no FRET"),
    ] = None
    gamma: Annotated[
        float,
        Field(
            ge=1e-4,
            le=1e4,
            title="Resolution (γ)",
            description="Of the Potts model: the higher, the more classes.",
        ),
        Role(taught=True, span=Span("0.01", "100", logarithmic=True, symbol="γ"), needs=_POTTS),
    ] = 1.0
    alpha: Annotated[
        float,
        Field(
            ge=1e-6,
            le=1,
            title="Least eigenvalue (α)",
            description="Of spectral clustering: the lower, the more classes.",
        ),
        Role(
            taught=True,
            span=Span("1", "0.01", logarithmic=True, symbol="α"),
            needs={"algorithm": "spectral"},
        ),
    ] = 0.25
    contrast: Annotated[
        DurationSetting | None,
        Field(
            title="Background (W)",
            description="The difference of lifetimes from which two pixels repel in the Potts "
            "model; also the width of spectral clustering's affinity.",
        ),
        Role(taught=True, unset="the mean difference"),
    ] = None
    solver: Annotated[
        Literal["intervals", "moves"],
        Field(
            title="Potts solver",
            description="The best split of the histogram, or the paper's greedy moves of single "
            "pixels, on a sample of 2,500.",
        ),
        Role(taught=True, choices={"intervals": "exact", "moves": "node moves"}),
    ] = "intervals"
    trials: Annotated[
        int,
        Field(ge=1, le=100, title="Trials (T)", description="Node moves keep the best of so many."),
        Role(taught=True, needs={**_POTTS, "solver": "moves"}),
    ] = 1
    replicas: Annotated[
        int,
        Field(
            ge=2,
            le=30,
            title="Replicas (R)",
            description="The solutions that a sweep of the Potts model or of spectral clustering "
            "compares at each value.",
        ),
    ] = 8

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.bin_width and "H" not in (self.axes or ""):
            raise ValueError("With bin_width, set axes to say where the bins are: HYX or YXH")
        for name in ("bin_width", "lifetime_unit", "donor_lifetime", "contrast"):
            if (value := getattr(self, name)) and not value.nanoseconds:
                raise ValueError(f"Setting {name}: it must be greater than zero")
        return self

    def reading(self) -> Reading:
        """Also say which detector and frame."""
        return replace(super().reading(), detector=self.detector, frame=self.frame)
