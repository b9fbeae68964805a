"""The widget of `flim`."""

from typing import Any

from cellwright.methods import method_named
from cellwright.widgets.shell import MethodWidget


class FlimWidget(MethodWidget):
    """Regions that share a fluorescence lifetime."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, method_named("flim"))
