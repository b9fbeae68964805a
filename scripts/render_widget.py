"""Render the README's picture: the demonstration in a real window, which needs a screen."""

from pathlib import Path

import napari
from PIL import Image
from qtpy.QtTest import QTest

from cellwright.widgets.demo import open_demo

PICTURE = Path(__file__).parent.parent / "docs/widget.jpg"


def main():
    viewer = napari.Viewer(title="Cellwright")
    viewer.window.resize(1440, 760)
    widget = open_demo(viewer, "stain")
    widget.toolbox.buttons["Stain"].click()
    while widget.busy:
        QTest.qWait(100)
    QTest.qWait(500)
    viewer.reset_view()
    viewer.scene.camera.zoom *= 1.35
    QTest.qWait(500)
    Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB").save(PICTURE, quality=88)
    viewer.close()


if __name__ == "__main__":
    main()
