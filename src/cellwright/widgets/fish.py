"""The widget of `fish`: the shared shell, with spots, their thresholds, and the next nucleus."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QPushButton

from cellwright.core.annotations import Click
from cellwright.core.result import centres
from cellwright.core.settings import ByChannel
from cellwright.methods import method_named
from cellwright.methods.fish.marks import read_spot_edit, spot_edit
from cellwright.methods.fish.method import Details
from cellwright.methods.fish.summary import SPOT_COLOURS
from cellwright.widgets.lesson import Outcome
from cellwright.widgets.point_layers import PointLayers
from cellwright.widgets.shell import MethodWidget
from cellwright.widgets.subject import Subject
from cellwright.widgets.thresholds import Thresholds
from cellwright.widgets.toolbox import message_label

_NUCLEI_IN_VIEW = 5


class FishWidget(MethodWidget):
    """Radial positions of spots, in the nuclei that clicks teach it to keep."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, method_named("fish"))
        self._spots = PointLayers(self._workspace.roles, self._edit_spots)
        self._shown: set[tuple[object, ...]] = set()
        self.next_button, self.accuracy = QPushButton("Next doubtful nucleus"), message_label()
        self.next_button.setToolTip("Go to the nucleus whose grade would teach the most.")
        self.next_button.clicked.connect(lambda _checked=False: self.next_nucleus())
        self.thresholds = Thresholds()
        self.thresholds.moved.connect(self._move_threshold)
        self.results.tabs.insertTab(3, self.thresholds, "Threshold")
        self.toolbox.add_row(self.next_button)
        self.toolbox.add_row(self.accuracy)
        self.accuracy.hide()

    def next_nucleus(self) -> None:
        """Go to the most doubtful nucleus that has not been shown yet."""
        if not self.outcome or not (subject := self._subject):
            return
        objects, interest = self.outcome.objects, self.outcome.result.details.interest
        places = centres(objects).round()
        keys = [(subject.key, *place) for place in places.tolist()]
        open_ = (r for r in np.argsort(-interest) if interest[r] and keys[r] not in self._shown)
        if (row := next(open_, None)) is None:
            self._shown.clear()
            self.toolbox.advice.setText("No nucleus is left to show here. Open another image.")
            return
        self._shown.add(keys[row])
        image = self.outcome.example.image
        diameter = self.outcome.result.facts[f"diameter_{image.unit}"] / image.spacing[-1]
        self._spots.point_at(self._viewer, subject, places[row], diameter, _NUCLEI_IN_VIEW)
        quality = objects["quality"].iloc[row]
        self.toolbox.advice.setText(f"Quality {quality:.2f}. Press its grade, and click it.")

    def only_correct(self) -> None:
        """Fix the thresholds too."""
        super().only_correct()
        self.thresholds.setEnabled(False)

    def _show(self, subject: Subject, outcome: Outcome) -> None:
        super()._show(subject, outcome)
        if self.outcome is not outcome:
            return
        details: Details = outcome.result.details
        spots = outcome.result.tables["spots"]
        self._spots.show(
            subject,
            {
                str(each.channel): (
                    f"{each.name} spots",
                    spots[spots["channel"] == each.name],
                    SPOT_COLOURS[index % len(SPOT_COLOURS)],
                    7 * each.width,
                )
                for index, each in enumerate(details.probed)
            },
        )
        texts = ", ".join(f"{each.threshold:g}" for each in details.probed)
        self.form.controls["spot_threshold"].setPlaceholderText(f"{texts}, automatic" * bool(texts))

    def _present(self, outcome: Outcome | None) -> None:
        super()._present(outcome)
        details: Details | None = outcome.result.details if outcome else None
        self.thresholds.draw(details.probed if details else ())
        self.accuracy.setText(details.progress if details else "")
        self.accuracy.setVisible(bool(details and details.progress not in self._remark(outcome)))

    @staticmethod
    def _remark(outcome: Outcome | None) -> str:
        return outcome.result.remark if outcome else ""

    def _edit_spots(self, key: str, removed: Any, added: Any) -> None:
        if subject := self._subject:
            marks = self._workspace.marks
            edits: list[Click] = [c for c in marks.clicks(subject) if read_spot_edit(c.kind)]
            for places, add in ((removed, False), (added, True)):
                edits += [spot_edit(tuple(place), int(key), add=add) for place in places.tolist()]
            marks.set_answers(subject, edits)
            self._schedule()

    def _move_threshold(self, name: str, value: float) -> None:
        if not self.outcome:
            return
        probed, settings = self.outcome.result.details.probed, self.outcome.recipe.settings
        own = dict(settings).get("channel_thresholds")
        if len(probed) == 1 and not own:
            self.form.set_value("spot_threshold", value)
            return
        channel = next(str(each.channel) for each in probed if each.name == name)
        others = (pair for pair in (own.pairs if own else ()) if pair[0] not in {channel, name})
        self.form.set_value("channel_thresholds", ByChannel((*others, (channel, value))))
