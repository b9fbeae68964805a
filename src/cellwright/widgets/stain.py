"""The widget of `stain`."""

from typing import Any

from cellwright.methods import method_named
from cellwright.widgets.training import TrainingWidget


class StainWidget(TrainingWidget):
    """Stain per cell in bright-field images."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, method_named("stain"))
