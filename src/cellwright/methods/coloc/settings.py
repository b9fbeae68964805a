"""The settings of `coloc`."""

from typing import Annotated, Literal

from pydantic import Field

from cellwright.core.image import Image
from cellwright.core.settings import (
    ChannelsSetting,
    LengthSetting,
    Role,
    Settings,
    Span,
    ZRatioSetting,
    text_setting,
)
from cellwright.methods.detector.model import Plan

_ANSWERS = {"detect": "detect", "yes": "yes", "no": "no"}


class ColocSettings(Settings):
    """Which channels are read, which detections count, and how the detector is trained."""

    channels: Annotated[
        ChannelsSetting | None,
        Field(
            title="Channels",
            description="Those that the detector sees and the coefficients are of, by name or "
            "0-based index.",
        ),
        Role("input", unset="all", slots=("markers",)),
    ] = None
    markers: Annotated[
        Annotated[str, text_setting(str.strip)] | None,
        Field(
            title="Markers",
            description="What to call the classes before any is clicked, in the order of the "
            "channels: cFos, PV. Each gets a button.",
        ),
        Role("main", unset="the channels' names"),
    ] = None
    diameter: Annotated[
        LengthSetting | None,
        Field(
            title="Cell diameter",
            description="The side of the box around a click, such as 20um or 30px. For images "
            "at another magnification, a change needs no training.",
        ),
        Role("main", unset="estimated"),
    ] = None
    least_score: Annotated[
        float,
        Field(
            ge=0.1,
            le=1,
            title="Least score",
            description="A cell has a marker from this score on. Training puts each marker's best "
            "threshold at 0.5.",
        ),
        Role("main", span=Span("0.1", "0.9")),
    ] = 0.5
    algorithm: Annotated[
        Literal["default", "published"],
        Field(
            title="Algorithm",
            description="The default is small, and calls each marker on its own; published is "
            "that of Dou et al. (2021), and downloads a backbone.",
        ),
        Role(taught=True, choices={"default": "most accurate", "published": "as published"}),
    ] = "default"
    combinations: Annotated[
        Literal["detect", "yes", "no"],
        Field(
            title="Classes combine",
            description="Whether one cell can have several classes. Unless said: those that were "
            "clicked together, and those that each have a channel of their own.",
        ),
        Role(taught=True, choices=_ANSWERS),
    ] = "detect"
    backbone: Annotated[
        Annotated[str, text_setting(str.strip)] | None,
        Field(
            title="Backbone",
            description="A model of timm, such as resnet101.a1_in1k or resnext101_64x4d, or the "
            "folder of one.",
        ),
        Role(taught=True, unset="none; as published, resnet18.a1_in1k"),
    ] = None
    overlap: Annotated[
        Literal["yes", "no"] | None,
        Field(
            title="Overlap branch",
            description="Whether the network learns Manders' coefficient, and ranks by it.",
        ),
        Role(taught=True, unset="only as published", choices={"yes": "yes", "no": "no"}),
    ] = None
    epochs: Annotated[
        int,
        Field(ge=1, le=1000, title="Epochs", description="How long to train."),
        Role(taught=True),
    ] = 24
    width: Annotated[
        int | None,
        Field(
            ge=8,
            le=512,
            title="Network width",
            description="The channels of its layers. The paper has 256.",
        ),
        Role(taught=True, unset="32; with a backbone, 128"),
    ] = None
    detail: Annotated[
        int | None,
        Field(
            ge=6,
            le=128,
            title="Cell size seen (px)",
            description="Cells are resampled to this width. The paper's are 60.",
        ),
        Role(taught=True, unset="10; with a backbone, 32"),
    ] = None
    seed: Annotated[
        int,
        Field(ge=0, le=1_000_000, title="Seed", description="Of the weights and the crops."),
        Role(taught=True),
    ] = 0
    device: Annotated[
        Literal["fastest", "cpu"],
        Field(title="Device", description="The fastest is CUDA or Apple's MPS, where present."),
        Role(choices={"fastest": "fastest", "cpu": "CPU"}),
    ] = "fastest"
    z_ratio: ZRatioSetting = 1.0

    def plan(self) -> Plan:
        """Return how the detector is built and trained."""
        published = self.algorithm == "published"
        backbone = self.backbone or "resnet18.a1_in1k" * published
        return Plan(
            backbone,
            self.width or (128 if backbone else Plan.width),
            self.detail or (32 if backbone else Plan.cell),
            published,
            self.overlap == "yes" if self.overlap else published,
            self.epochs,
            self.seed,
        )

    def calibrate(self, image: Image) -> Image:
        """Also take a grey picture that was saved in colour for one channel."""
        return super().calibrate(image).without_repeats()
