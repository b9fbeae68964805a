"""The method's plot, with cut-offs that can be dragged."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from napari.utils.theme import get_theme
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

from cellwright.core.method import AnyMethod

_GRIP = 8  # How near, in screen pixels, the mouse must be to take a line.


class Chart(QWidget):
    """Axes in napari's colours."""

    def __init__(self) -> None:
        super().__init__()
        self.canvas: Any = FigureCanvasQTAgg(Figure((3.6, 1.4), dpi=80))  # type: ignore[no-untyped-call]
        self.axes: Any = self.canvas.figure.add_subplot()
        self._ink = "white"
        self.canvas.mpl_connect("resize_event", self._keep_margins)
        self.canvas.setMinimumHeight(135)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.canvas)
        self.axes.spines[["top", "right"]].set_visible(False)
        self.axes.locator_params(nbins=5)
        # Longer numbers would push the label out of the fixed margin.
        self.axes.ticklabel_format(axis="y", scilimits=(-2, 4))
        self.axes.set_visible(False)

    def set_theme(self, name: str) -> None:
        """Take napari's colours."""
        theme = get_theme(name)
        self._ink = theme.text.as_hex()
        self.canvas.figure.set_facecolor(theme.background.as_hex())
        self.axes.set_facecolor("none")
        self.axes.tick_params(which="both", colors=self._ink)
        self.axes.spines[:].set_color(self._ink)
        dashed = (line for line in self.axes.lines if line.is_dashed())
        for part in (self.axes.xaxis.label, self.axes.yaxis.label, *dashed, *self.axes.texts):
            part.set_color(self._ink)
        if legend := self.axes.get_legend():
            for text, line in zip(legend.get_texts(), legend.legend_handles, strict=True):
                text.set_color(line.get_color())
        self.canvas.draw_idle()

    def paint(self, painter: Callable[[Any], None] | None) -> None:
        """Let a function draw on the emptied axes, or show none."""
        axes = self.axes
        # Removing the artists is many times quicker than clearing the axes.
        for artist in (*axes.patches, *axes.lines, *axes.texts, *axes.collections):
            artist.remove()
        axes.set_visible(painter is not None)
        if painter:
            painter(axes)
        self.canvas.draw_idle()

    def _keep_margins(self, _event: Any) -> None:
        width, height = np.maximum(self.canvas.figure.get_size_inches(), 1)
        self.canvas.figure.subplots_adjust(0.62 / width, 0.48 / height, 0.97, 1 - 0.22 / height)


class Draggable(Chart):
    """Axes with upright lines. Sends `moved` with a line's name and value when it is let go."""

    moved = Signal(str, float)

    def __init__(self) -> None:
        super().__init__()
        self._lines: dict[str, Any] = {}
        self._held: str | None = None
        self.canvas.mpl_connect("button_press_event", self._take)
        self.canvas.mpl_connect("motion_notify_event", self._drag)
        self.canvas.mpl_connect("button_release_event", self._drop)

    def paint(self, painter: Callable[[Any], None] | None) -> None:
        """Let a function draw on the emptied axes, and add their lines."""
        self._lines, self._held = {}, None
        super().paint(painter)

    def add_line(self, name: str, value: float, title: str, colour: str | None = None) -> None:
        """Draw a line that can be dragged."""
        colour = colour or self._ink
        line = self._lines[name] = self.axes.axvline(value, color=colour, linewidth=1, ls="--")
        self.axes.annotate(title, (0.5, 1.02), xycoords=line, ha="center", color=colour)

    def _allowed(self, _name: str, value: float) -> float:
        return value

    def _take(self, event: Any) -> None:
        gaps = {
            name: abs(self.axes.transData.transform((line.get_xdata()[0], 0))[0] - event.x)
            for name, line in self._lines.items()
        }
        self._held = min((n for n in gaps if gaps[n] < _GRIP), key=gaps.__getitem__, default=None)

    def _drag(self, event: Any) -> None:
        if self._held and event.xdata is not None:
            self._lines[self._held].set_xdata([self._allowed(self._held, event.xdata)] * 2)
            self.canvas.draw_idle()

    def _drop(self, event: Any) -> None:
        self._drag(event)
        if name := self._held:
            self._held = None
            self.moved.emit(name, float(self._lines[name].get_xdata()[0]))


class Plot(Draggable):
    """The method's plot. Its lines are the cut-offs, by the names of their settings."""

    def __init__(self, method: AnyMethod) -> None:
        super().__init__()
        self._method = method

    def draw(self, objects: pd.DataFrame | None, cutoffs: Mapping[str, float]) -> None:
        """Plot the objects that count, or nothing."""
        self.setToolTip("Drag a line to move its cut-off." if cutoffs else "")
        self.paint(None if objects is None else partial(self._plot, objects, cutoffs))

    def _plot(self, objects: pd.DataFrame, cutoffs: Mapping[str, float], axes: Any) -> None:
        self._method.plot(axes, objects, cutoffs)
        for name, value in cutoffs.items():
            title = str(self._method.settings_type.model_fields[name].title)
            self.add_line(name, value, title.split(maxsplit=1)[0])

    def _allowed(self, name: str, value: float) -> float:
        """Stop a line at its neighbours, so that the cut-offs keep their order."""
        least, most = self._method.settings_type.limits(name) or (-np.inf, np.inf)
        places = [least, *(line.get_xdata()[0] for line in self._lines.values()), most]
        index = list(self._lines).index(name)
        return float(np.clip(round(value, 3), places[index], places[index + 2]))
