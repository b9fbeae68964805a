"""Choosing the image layers that are further channels of the one to analyse."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QMenu, QPushButton


class OtherChannels(QPushButton):
    """A list of layers to tick. Sends `ticked` with a layer, and whether it is now a channel."""

    ticked = Signal(object, bool)

    def __init__(self) -> None:
        super().__init__()
        self.setMenu(QMenu(self))
        self.setToolTip(
            "Layers that are further channels of this image: nuclei, or what to measure."
        )
        self._offered: list[tuple[str, Any, bool]] = []

    def offer(self, layers: Sequence[Any], chosen: Sequence[Any]) -> None:
        """List some layers, and tick those that are chosen."""
        offered = [(layer.name, layer, layer in chosen) for layer in layers]
        if offered != self._offered:
            self._offered = offered
            self.menu().clear()
            for name, layer, is_chosen in offered:
                action = self.menu().addAction(name.replace("&", "&&"))
                action.setCheckable(True)
                action.setChecked(is_chosen)
                action.toggled.connect(partial(self.ticked.emit, layer))
        self.setText(f"{len(chosen)} chosen" if chosen else "none")
