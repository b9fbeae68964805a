"""The entries of File > Open Sample."""

from typing import Any

from cellwright import samples
from cellwright.methods import method_named
from cellwright.widgets.marks import stroke_colours
from cellwright.widgets.subject import SAMPLE_SETTINGS

LayerData = tuple[Any, dict[str, Any], str]


def ki67() -> list[LayerData]:
    """Return a tumour with a nuclear stain."""
    return layers_of(samples.ki67(), "stain")


def oil_red_o() -> list[LayerData]:
    """Return cultured cells with lipid droplets."""
    return layers_of(samples.oil_red_o(), "stain")


def layers_of(specimen: samples.Specimen, method: str) -> list[LayerData]:
    """Return a specimen's image, its hidden ground truth, and its strokes."""
    name, place = specimen.name, {"scale": (specimen.pixel_size,) * 2, "units": "um"}
    image = {"name": name, "rgb": True, "metadata": {SAMPLE_SETTINGS: dict(specimen.settings)}}
    strokes = {"name": f"{name} strokes", "colormap": stroke_colours(method_named(method))}
    return [
        (specimen.rgb, image | place, "image"),
        (specimen.nuclei, {"name": f"{name} true nuclei", "visible": False} | place, "labels"),
        (specimen.stained, {"name": f"{name} true stain", "visible": False} | place, "labels"),
        (specimen.strokes, strokes | {"opacity": 0.9} | place, "labels"),
    ]
