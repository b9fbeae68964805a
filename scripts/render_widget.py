"""Render the manual's pictures: each demonstration in a real window, which needs a screen."""

from pathlib import Path

import napari
from PIL import Image
from qtpy.QtTest import QTest

from cellwright.widgets.demo import open_demo

DOCS = Path(__file__).parent.parent / "docs"


def settle(widget):
    while widget.busy:
        QTest.qWait(100)
    QTest.qWait(500)


def stain(viewer, widget):
    widget.toolbox.buttons["Stain"].click()
    settle(widget)
    viewer.reset_view()
    viewer.scene.camera.zoom *= 1.35


def membrane(_viewer, widget):
    widget.next_wall()
    settle(widget)
    widget.results.tabs.setCurrentWidget(widget.results.charts["Pairs"])


def flim(_viewer, widget):
    widget.results.tabs.setCurrentWidget(widget.results.charts["Phasor"])


def render(method, pose, name):
    viewer = napari.Viewer(title="Cellwright")
    viewer.window.resize(1440, 760)
    widget = open_demo(viewer, method)
    settle(widget)
    pose(viewer, widget)
    settle(widget)
    picture = Image.fromarray(viewer.window.screenshot(flash=False))
    picture.convert("RGB").save(DOCS / name, quality=88)
    viewer.close()


if __name__ == "__main__":
    render("stain", stain, "widget.jpg")
    render("membrane", membrane, "membrane.jpg")
    render("flim", flim, "flim.jpg")
