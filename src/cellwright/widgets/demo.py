"""The demonstration, in a window."""

from typing import Any

import napari

from cellwright.study.demo import demo_sample
from cellwright.widgets import widget_of
from cellwright.widgets.samples import layers_of
from cellwright.widgets.shell import MethodWidget


def open_demo(name: str, viewer: Any = None) -> MethodWidget:
    """Add a method's sample, its strokes and its widget to a viewer, by default a new one."""
    layers = layers_of(demo_sample(name), name)
    viewer = viewer or napari.Viewer(title="Cellwright")
    for data, properties, kind in layers:
        getattr(viewer, f"add_{kind}")(data, **properties)
    widget = widget_of(name, viewer)
    viewer.window.add_dock_widget(widget, name=f"Cellwright: {name}")
    viewer.reset_view()
    return widget


def show_demo(name: str) -> None:
    """Open napari on the demonstration, and return when it is closed."""
    open_demo(name)
    napari.run()
