"""The demonstration, in a window."""

from importlib import import_module
from typing import Any

import napari

from cellwright.methods import method_named
from cellwright.samples import DEMOS
from cellwright.widgets.samples import layers_of
from cellwright.widgets.shell import MethodWidget


def open_demo(viewer: Any, name: str) -> MethodWidget:
    """Add a method's sample, its strokes and its widget to a viewer."""
    for data, properties, kind in layers_of(DEMOS[name](), name):
        getattr(viewer, f"add_{kind}")(data, **properties)
    widget: MethodWidget = import_module(f"{__package__}.{name}").WIDGET(viewer)
    viewer.window.add_dock_widget(widget, name=f"Cellwright: {name}")
    viewer.reset_view()
    return widget


def show_demo(name: str) -> None:
    """Open napari on the demonstration, and return when it is closed."""
    method_named(name)
    open_demo(napari.Viewer(title="Cellwright"), name)
    napari.run()
