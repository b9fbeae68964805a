"""The settings of `membrane`."""

from typing import Annotated, Literal

from pydantic import Field

from cellwright.core.settings import (
    ChannelSetting,
    LengthSetting,
    Role,
    Settings,
    Span,
    ZRatioSetting,
)

Appearance = Literal["bright", "dark", "map"]
ClassifierName = Literal["linear", "quadratic", "polynomial", "rbf", "gentleboost"]


class MembraneSettings(Settings):
    """What the image shows, how it is cut into pieces, and how those are joined into cells."""

    channel: Annotated[
        ChannelSetting | None,
        Field(
            title="Membrane channel",
            description="The channel that shows the walls, by name or 0-based index.",
        ),
        Role("input", taught=True, unset="the most wall-like", slots=("walls",)),
    ] = None
    nuclei_channel: Annotated[
        ChannelSetting | None,
        Field(
            title="Nuclear channel",
            description="Its nuclei seed the cells: no cell gets two, and a faint wall between two "
            "counts for more.",
        ),
        Role("input", taught=True, unset="none", slots=("nuclei",)),
    ] = None
    diameter: Annotated[
        LengthSetting | None,
        Field(
            title="Cell diameter",
            description="That of a ball, or a disc, the size of a typical cell: 9um or 50px.",
        ),
        Role("main", taught=True, unset="estimated"),
    ] = None
    merging: Annotated[
        float,
        Field(
            ge=-10,
            le=10,
            title="Merging",
            description="Raise it if many cells are cut up, lower it if many are fused. It is the "
            "score that a wall must reach: by default, the log odds that it is real.",
        ),
        Role("main", span=Span("-4", "4")),
    ] = 0.0
    learning: Annotated[
        Literal["later", "everywhere"],
        Field(
            title="Marks teach",
            description="By default, what you mark changes only the cells that it touches, and "
            "teaches the images that come after. With everywhere, it also regroups the unlocked "
            "cells of the marked images, as the published algorithm always does.",
        ),
        Role("main", choices={"later": "the next images", "everywhere": "this image too"}),
    ] = "later"
    seeds: Annotated[
        Literal["dense", "marked"],
        Field(
            title="Cells grow from",
            description="Seeds everywhere, whose fragments are then merged; or your strokes and "
            "points alone, one for each cell.",
        ),
        Role(taught=True, choices={"dense": "automatic seeds", "marked": "my strokes and points"}),
    ] = "dense"
    walls: Annotated[
        Appearance,
        Field(
            title="Walls are",
            description="Bright or dark in the image; or the image is a map of their probability "
            "from another tool, such as PlantSeg or ilastik, and is taken at its word.",
        ),
        Role(taught=True, choices={"bright": "bright", "dark": "dark", "map": "a boundary map"}),
    ] = "bright"
    algorithm: Annotated[
        Literal["default", "published"],
        Field(
            title="Algorithm",
            description="The default needs no strokes; published is that of Delibaltov et al. "
            "(2011), and does.",
        ),
        Role(taught=True, choices={"default": "most accurate", "published": "as published"}),
    ] = "default"
    classifier: Annotated[
        ClassifierName,
        Field(title="Classifier", description="What judges pairs in the published algorithm."),
        Role(
            taught=True,
            choices={
                "linear": "SVM, linear",
                "quadratic": "SVM, quadratic",
                "polynomial": "SVM, cubic",
                "rbf": "SVM, RBF",
                "gentleboost": "GentleBoost",
            },
        ),
    ] = "linear"
    detail: Annotated[
        int,
        Field(
            ge=16,
            le=48,
            title="Detail",
            description="How many voxels wide a typical cell is on the grid where walls are "
            "sought. Raise it for thin cells; in 3D, time and memory grow with its cube.",
        ),
        Role(taught=True),
    ] = 28
    z_ratio: ZRatioSetting = 1.0

    @property
    def published(self) -> bool:
        """Whether the paper's algorithm is chosen."""
        return self.algorithm == "published"
