"""The block diagram of `flim`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from cellwright.arrays import IntArray
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example, Layer, Method
from cellwright.core.result import Result, Summary, Tables
from cellwright.errors import InputError
from cellwright.methods.flim import likelihood, published, views
from cellwright.methods.flim.cells import find_cells
from cellwright.methods.flim.evidence import Evidence, covered, weigh_pixels
from cellwright.methods.flim.field import Field
from cellwright.methods.flim.from_decays import read_decays
from cellwright.methods.flim.from_images import read_map, read_phasors
from cellwright.methods.flim.measure import measure
from cellwright.methods.flim.model import FlimModel
from cellwright.methods.flim.settings import FlimSettings

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Flim(Method[FlimSettings, FlimModel, Field]):
    """Regions that share a fluorescence lifetime."""

    name = "flim"
    citation = (
        "Hu D, Sarder P, Ronhovde P, Orthaus S, Achilefu S, Nussinov Z (2014). Automatic "
        "segmentation of fluorescence lifetime microscopy images of cells using multiresolution "
        "community detection: a first study. Journal of Microscopy 253(1), 54-64."
    )
    procedure: ClassVar = {
        "default": "Pixels were assigned to lifetime classes by their photons' likelihood under a "
        "spatial Potts prior, and the photons of each class and cell were pooled for its lifetime.",
        "published": "Pixels were grouped by lifetime with multiresolution community detection.",
    }
    subsets: ClassVar = {"objects": "label", "cells": ""}
    settings_type = FlimSettings
    model_type = FlimModel
    dimensions = (2,)
    fluorescent = True
    previews = False
    finds_classes = learns_unmarked = True
    untaught = "Each image has classes of its own. For the same ones in all, fit a recipe on them."
    label_images = ("labels",)
    layers: ClassVar = {
        "lifetimes": Layer("lifetime (ns)", None, outlined=False, continuous=True),
        "cells": Layer("cells", "#8a8a8a"),
        "labels": Layer("classes", None, by_class=True),
    }
    tables = ("cells",)
    charts: ClassVar = {
        "Histogram": "The pixels' lifetimes, coloured by class.",
        "Phasor": "The pixels' phasors, each averaged with its neighbours', coloured by class.",
    }
    class_colours = views.CLASS_COLOURS

    def fit(
        self,
        examples: Sequence[Example],
        settings: FlimSettings,
        context: Context,
        earlier: FlimModel | None,  # noqa: ARG002
    ) -> FlimModel:
        """Find the classes of all the images together; with none, leave each to find its own."""
        if not examples:
            return FlimModel()
        fields = [_read(each.image, settings, context) for each in examples]
        for example, field in zip(examples, fields, strict=True):
            _check_kind(example.image, field, fields[0].kind)
        images = (_evidence(e, f, settings, context) for e, f in zip(examples, fields, strict=True))
        return replace(_find_classes((*images,), settings, context), kind=fields[0].kind)

    def survey(
        self,
        image: Image,
        model: FlimModel,  # noqa: ARG002
        settings: FlimSettings,
        context: Context,
    ) -> Field:
        """Find each pixel's lifetime, which for decays takes all the image's photons."""
        return _read(image, settings, context)

    def halo(self, survey: Field) -> int:
        """Ask for the whole image."""
        return int(max(survey.lifetime.shape))

    def run(
        self,
        block: Example,
        model: FlimModel,
        survey: Field,
        settings: FlimSettings,
        context: Context,
    ) -> Result:
        """Weigh the pixels, put them into classes, and measure classes, cells and regions."""
        step, image, marked = context.step, block.image, block.annotations
        _check_kind(image, survey, model.kind or survey.kind)
        evidence = _evidence(block, survey, settings, context)
        lifetimes = step(views.lifetime_image, survey, evidence)
        if not len(model.lifetimes):
            model = _find_classes((evidence,), settings, context)
        labels = _label(evidence, model, settings, context)
        cells = step(find_cells, evidence) if marked.labels is None else marked.labels
        fits = {
            "components": settings.components,
            "donor": settings.donor_lifetime,
            "fitted": context.thorough,
        }

        def table(of: IntArray) -> pd.DataFrame:
            return step(measure, of, image, survey, evidence, context, **fits)  # type: ignore[arg-type]

        objects = table(labels)
        objects = objects.assign(class_lifetime_ns=model.lifetimes[objects["label"] - 1])
        regions = [
            {"region": name, **self.summarise(table(labels * covered(parts, labels.shape)))}
            for name in dict.fromkeys(r.name for r in marked.regions if not r.excluded)
            if (parts := [r for r in marked.regions if r.name == name and not r.excluded])
        ]
        notes = (image.signal.note if image.signal else "", *survey.remarks)
        return Result(
            objects,
            {"lifetimes": lifetimes, "cells": cells, "labels": labels},
            {"frequency_mhz": survey.frequency} if survey.frequency else {},
            regions=pd.DataFrame(regions),
            tables={"cells": table(cells)},
            remark=" ".join(filter(None, notes)),
            details=views.Pixels(survey, evidence, labels, lifetimes),
        )

    def incomparable(self, model: FlimModel, settings: FlimSettings) -> Mapping[str, str]:  # noqa: ARG002
        """Refuse classes that each image has found for itself."""
        return {} if len(model.lifetimes) else {"objects": "each image has classes of its own"}

    def replicas(self, result: Result, settings: FlimSettings, context: Context) -> list[IntArray]:
        """Solve the Potts model, or cluster spectrally, several times over."""
        if settings.algorithm == "default":
            return []
        return published.replicas(result.details.evidence, settings, context)

    def summarise(self, objects: pd.DataFrame) -> Summary:
        """Return the number of classes, and the lifetime of all their light."""
        names = ["photons", "intensity", "area_um2", "area_px2"]
        light = objects.reindex(columns=names).bfill(axis=1).iloc[:, 0]
        mean = np.average(objects["lifetime_ns"], weights=light) if len(objects) else np.nan
        return {"count": objects["label"].nunique(), "mean_lifetime_ns": float(mean)}

    def headline(self, summary: Summary) -> str:
        """Say a summary in one line."""
        if not (count := summary["count"]):
            return "No classes"
        return f"{count} class{'es' * (count != 1)}, {summary['mean_lifetime_ns']:.2f} ns overall"

    def describe(self, tables: Tables, /) -> str:
        """Also list the lifetimes of one image's classes, and say which kind they are."""
        objects = tables["objects"]
        line, kinds = (
            super().describe(tables),
            " and ".join(objects["lifetime_kind"].unique()),
        )
        if 1 < len(objects) <= 5 and objects["label"].is_unique:
            lifetimes = ", ".join(f"{each:.2f}" for each in objects["lifetime_ns"])
            line = f"{len(objects)} classes: {lifetimes} ns"
        return f"{line} ({kinds})" if kinds else line

    def classes(self, objects: pd.DataFrame) -> list[str]:
        """Name each class."""
        return views.class_names(objects["label"].to_numpy())

    def plot(
        self,
        axes: "Axes",
        objects: pd.DataFrame,
        cutoffs: Mapping[str, float],  # noqa: ARG002
    ) -> None:
        """Draw each class at its lifetime."""
        views.plot_classes(axes, objects)

    def chart(self, title: str, result: Result, axes: "Axes") -> None:
        """Draw the histogram or the phasor plot."""
        (result.details.histogram if title == "Histogram" else result.details.phasor_plot)(axes)

    def brightness(self, result: Result) -> np.ndarray:
        """Return the light of each pixel."""
        return np.asarray(result.details.field.light)

    def teaching_part(self, annotations: Annotations) -> Annotations:  # noqa: ARG002
        """Return nothing: the images themselves teach."""
        return Annotations()


def _read(image: Image, settings: FlimSettings, context: Context) -> Field:
    kind = image.signal.kind if image.signal else "decay" if settings.bin_width else "map"
    reference, known, frequency = (
        settings.reference,
        settings.reference_lifetime,
        settings.frequency,
    )
    if (reference is None) != (known is None):
        raise InputError("A reference and its lifetime go together. Set both, or neither.")
    step = context.step
    if kind == "decay":
        return step(
            read_decays,
            image,
            context,
            bin_width=settings.bin_width,
            frequency=frequency,
            reference=reference,
            known=known,
        )
    if kind == "phasor":
        return step(read_phasors, image, frequency=frequency, reference=reference, known=known)
    if reference:
        raise InputError(f"{image.name} is a ready-made map, which a reference cannot calibrate.")
    channels = {"lifetimes": settings.lifetime_channel, "photons": settings.photons_channel}
    return step(read_map, image, unit=settings.lifetime_unit, **channels)


def _check_kind(image: Image, field: Field, kind: str) -> None:
    if field.kind != kind:
        raise InputError(
            f'The lifetimes of {image.name} are of the kind "{field.kind}", and the classes are of '
            f'"{kind}", which can differ threefold. Use a recipe for each kind of file.'
        )


def _evidence(example: Example, field: Field, settings: FlimSettings, context: Context) -> Evidence:
    evidence = context.step(
        weigh_pixels, field, example.annotations.regions, settings.least_photons
    )
    if not evidence.light.any():
        raise InputError(
            f"No pixel of {example.image.name} with a lifetime is left. "
            "Check least_photons and the regions."
        )
    return evidence


def _find_classes(
    images: tuple[Evidence, ...], settings: FlimSettings, context: Context
) -> FlimModel:
    if settings.algorithm != "default":
        return published.find_classes(images, settings, context)
    return FlimModel(
        context.step(
            likelihood.find_classes,
            images,
            context,
            wanted=settings.classes,
            smoothness=settings.smoothness,
        )
    )


def _label(
    evidence: Evidence, model: FlimModel, settings: FlimSettings, context: Context
) -> IntArray:
    if settings.algorithm != "default":
        return published.label_pixels(evidence, model.edges, model.classes)
    centres = tuple(model.lifetimes.tolist())
    return context.step(
        likelihood.label_pixels, evidence, centres, context, smoothness=settings.smoothness
    )
