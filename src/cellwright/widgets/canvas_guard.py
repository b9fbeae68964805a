"""Keeps napari from crashing when marked images are closed."""

from typing import Any

from qtpy.QtOpenGLWidgets import QOpenGLWidget

_GUARDED = "cellwright_guarded"


def guard_canvas(viewer: Any, docked: Any) -> None:
    """Make the canvas's OpenGL context current before any layer is removed.

    napari 0.10 frees a removed layer's textures in whichever context happens to be current. After
    other widgets were painted, that is Qt's own, and the next image drawn ends in a segfault.
    """
    window = docked
    while window.parent() is not None:
        window = window.parent()
    for canvas in window.findChildren(QOpenGLWidget):
        if not canvas.property(_GUARDED):
            canvas.setProperty(_GUARDED, True)
            viewer.layers.events.removing.connect(
                lambda _event, canvas=canvas: canvas.makeCurrent(), position="first"
            )
