"""How many spots each threshold would leave, with a line to drag for each channel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from cellwright.methods.fish.probing import Probed
from cellwright.methods.fish.settings import THRESHOLDS
from cellwright.methods.fish.summary import SPOT_COLOURS
from cellwright.widgets.plot import Draggable


class Thresholds(Draggable):
    """Sends `moved` with a channel's name and its new threshold."""

    def __init__(self) -> None:
        super().__init__()
        self._probed: Sequence[Probed] = ()
        self.setToolTip(
            "Drag a line to move its threshold. A good one lies where the curve is flat."
        )
        self.axes.set(xscale="log", xlabel="Threshold, in deviations of the noise", ylabel="Spots")
        self.axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=ScalarFormatter(),
            minor_formatter=NullFormatter(),
        )

    def draw(self, probed: Sequence[Probed]) -> None:
        """Show some channels, as soon as the plot is seen."""
        self._probed = probed
        if self.isVisible():
            self.paint(self._plot if probed else None)

    def showEvent(self, _event: Any) -> None:  # noqa: N802
        """Catch up."""
        self.draw(self._probed)

    def _plot(self, axes: Any) -> None:
        most = max(each.strengths.max(initial=2 * each.threshold) for each in self._probed)
        levels, top = np.geomspace(THRESHOLDS[0], 1.1 * most, 200), 5.0
        for index, each in enumerate(self._probed):
            colour = SPOT_COLOURS[index % len(SPOT_COLOURS)]
            counts = len(each.strengths) - np.searchsorted(np.sort(each.strengths), levels)
            axes.plot(levels, counts, color=colour)
            self.add_line(each.name, each.threshold, "", colour)
            top = max(top, min(counts[0], 2.5 * len(each.table)))
        axes.set(xlim=levels[[0, -1]], ylim=(0, 1.1 * top))

    def _allowed(self, _name: str, value: float) -> float:
        return float(np.clip(float(f"{value:.3g}"), *THRESHOLDS))
