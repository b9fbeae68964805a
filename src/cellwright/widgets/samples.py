"""The entries of File > Open Sample."""

from typing import Any

import numpy as np

from cellwright import samples
from cellwright.core.image import Image
from cellwright.methods import method_named
from cellwright.widgets.image_layers import as_layer
from cellwright.widgets.marks import stroke_colours
from cellwright.widgets.subject import SAMPLE_SETTINGS

LayerData = tuple[Any, dict[str, Any], str]


def ki67() -> list[LayerData]:
    """Return a tumour with a nuclear stain."""
    return layers_of(samples.ki67(), "stain")


def oil_red_o() -> list[LayerData]:
    """Return cultured cells with lipid droplets."""
    return layers_of(samples.oil_red_o(), "stain")


def embryo() -> list[LayerData]:
    """Return a stack of an embryo with labelled membranes."""
    return layers_of(samples.embryo(), "membrane")


def epithelium() -> list[LayerData]:
    """Return an epithelium with labelled junctions."""
    return layers_of(samples.epithelium(), "membrane")


def fret() -> list[LayerData]:
    """Return the decays of cells with three lifetimes."""
    return layers_of(samples.fret(), "flim")


def genes() -> list[LayerData]:
    """Return cultured cells with two DNA probes."""
    return layers_of(samples.genes(), "fish")


def section() -> list[LayerData]:
    """Return a stack through a thin section with two DNA probes."""
    return layers_of(samples.section(), "fish")


def neurons() -> list[LayerData]:
    """Return a section of brain with three markers."""
    return layers_of(samples.neurons(), "coloc")


def layers_of(sample: samples.Sample, method: str) -> list[LayerData]:
    """Return a sample's image, its hidden ground truth, and its strokes."""
    image, colours = sample.image(), stroke_colours(method_named(method))
    data, properties = as_layer(image, in_colour=not method_named(method).fluorescent)
    properties["metadata"][SAMPLE_SETTINGS] = dict(sample.settings)
    place = {"scale": image.spacing, "units": "um"}
    truths = [
        (truth, {"name": f"{image.name} true {name}", "visible": False} | place, "labels")
        for name, truth in sample.truths().items()
    ]
    strokes = {"name": f"{image.name} strokes", "colormap": colours, "opacity": 0.9}
    painted = [] if sample.strokes is None else [(sample.strokes, strokes | place, "labels")]
    pictures = [(data, properties, "image")]
    if method_named(method).joins_layers:
        pictures = [_channel(image, index) for index in range(image.channel_count)]
        pictures[0][1]["metadata"][SAMPLE_SETTINGS] = dict(sample.settings)
    return [*pictures, *truths, *painted]


def _channel(image: Image, index: int) -> LayerData:
    data, properties = as_layer(Image(image.pixels[index][None], "", image.pixel_size))
    look = {
        "name": image.channel_names[index],
        "colormap": ("gray", "magenta", "cyan", "yellow")[
            index + (image.channel_names[0] != "DAPI")
        ],
        "blending": "additive" if index else "translucent_no_depth",
        "contrast_limits": np.quantile(data, (0.5, 0.9999) if index else (0, 1)).tolist(),
    }
    return data, properties | look, "image"
