"""Render the manual's pictures: the tutorials, in a real window, which needs a screen."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
import numpy as np
import tifffile
from PIL import Image
from qtpy.QtTest import QTest
from scipy import ndimage as ndi

import cellwright
from cellwright.widgets import widget_of
from cellwright.widgets.compare import CompareWidget

ROOT = Path(__file__).parent.parent
PICTURES, SAMPLES = ROOT / "docs/pictures", ROOT / "sample_data"


def settle(widget):
    QTest.qWait(100)
    while widget.busy:
        QTest.qWait(50)
    QTest.qWait(400)


def screenshot(viewer):
    return Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")


def start(viewer, method, file):
    viewer.open(SAMPLES / file, plugin=None)
    viewer.window.add_dock_widget(widget := widget_of(method, viewer), name="Cellwright")
    settle(widget)
    viewer.reset_view()
    return widget


def stain(viewer):
    """Paint the sample's strokes, some at a time, and keep each step for the animation."""
    widget = start(viewer, "stain", "ki67.tif")
    strokes, frames = tifffile.imread(SAMPLES / "ki67_strokes.tif"), [screenshot(viewer)]
    for value, title in enumerate(("Stain", "Background", "Counterstain"), 1):
        widget.toolbox.buttons[title].click()
        dabs, count = ndi.label(strokes == value)
        for some in np.array_split(np.arange(1, count + 1), 2):
            viewer.layers.selection.active.data_setitem(np.nonzero(np.isin(dabs, some)), value)
            settle(widget)
            frames.append(screenshot(viewer))
    small = [
        frame.resize((900, 900 * frame.height // frame.width), Image.LANCZOS) for frame in frames
    ]
    palette = small[-1].quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in small)
    pauses = [1500, *[700] * (len(rest) - 1), 2500]
    first.save(
        PICTURES / "painting.gif", save_all=True, append_images=rest, duration=pauses, loop=0
    )
    return widget


def membrane(viewer):
    widget = start(viewer, "membrane", "embryo.tif")
    widget.next_wall()
    return widget


def flim(viewer):
    widget = start(viewer, "flim", "fret/treated.ptu")
    widget.results.tabs.setCurrentWidget(widget.results.charts["Phasor"])
    return widget


def fish(viewer):
    widget = start(viewer, "fish", "genes/donor_1.ome.tif")
    widget.load_recipe(SAMPLES / "genes.cellwright")
    return widget


def coloc(viewer):
    widget = start(viewer, "coloc", "neurons_2.ome.tif")
    widget.load_recipe(SAMPLES / "neurons.cellwright")
    return widget


def study(viewer):
    with TemporaryDirectory() as folder:
        recipe, images, sheet = (SAMPLES / f"genes{end}" for end in (".cellwright", "", ".csv"))
        cellwright.run(recipe, images, samples=sheet, output=folder)
        viewer.open(images / "donor_5.ome.tif", plugin="napari")
        viewer.window.add_dock_widget(widget := CompareWidget(viewer), name="Compare groups")
        widget.open(Path(folder))
        settle(widget)
    return widget


if __name__ == "__main__":
    for tutorial in (stain, membrane, flim, fish, coloc, study):
        if tutorial.__name__ in sys.argv or not sys.argv[1:]:
            window = napari.Viewer(title="Cellwright")
            window.window.resize(1400, 860)
            settle(tutorial(window))
            screenshot(window).save(PICTURES / f"{tutorial.__name__}.jpg", quality=85)
            window.close()
