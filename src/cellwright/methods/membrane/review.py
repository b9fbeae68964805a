"""What a proofreader needs beside the result: questions, and the pairs in feature space."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellwright.algorithms.agglomeration import Score
from cellwright.arrays import FloatArray
from cellwright.methods.membrane import evidence, published
from cellwright.methods.membrane.marks import CLICKS, DIFFERENT, SAME
from cellwright.methods.membrane.model import MembraneModel
from cellwright.methods.membrane.proof import Proof
from cellwright.methods.membrane.questions import Question, doubtful_walls

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OF_THE_WALL = np.array([n.startswith(("strength", "share that is")) for n in evidence.FEATURES])
_MOST_POINTS = 2000


@dataclass(frozen=True, eq=False)
class Review:
    """A result's cells, with the judge that all teaching so far has made."""

    proof: Proof
    model: MembraneModel
    judge: Score
    merging: float

    def questions(self) -> Iterator[Question]:
        """Yield the walls to ask about, the most doubtful first."""
        return doubtful_walls(self.proof, self.judge, self.merging)

    def plot_pairs(self, axes: "Axes") -> None:
        """Draw the taught pairs and the decision boundary over this image's pairs of pieces."""
        found, taught, titles = self._coordinates()
        found, real = found[:: len(found) // _MOST_POINTS + 1], self.model.pairs.real
        axes.scatter(found[:, 0], found[:, 1], s=3, color="0.55", alpha=0.4, linewidths=0)
        for kind, points in ((DIFFERENT, taught[real]), (SAME, taught[~real])):
            axes.scatter(points[:, 0], points[:, 1], s=14, color=CLICKS[kind].colour)
        low, high = np.quantile(np.vstack([found, taught, np.zeros(2)]), [0, 1], axis=0)
        margin = 0.05 * (high - low) + 0.01
        x, y = np.meshgrid(*np.linspace(low - margin, high + margin, 60).T)
        classifier, mesh = self.model.classifier, np.column_stack([x.ravel(), y.ravel()])
        scores = classifier.decide(mesh).reshape(x.shape) if classifier else x + y
        if scores.min() < self.merging < scores.max():
            axes.contour(x, y, scores, [self.merging], colors="#5c9dff", linestyles="solid")
        axes.set(xlim=x[0, [0, -1]], ylim=y[[0, -1], 0], xlabel=titles[0], ylabel=titles[1])

    def _coordinates(self) -> tuple[FloatArray, FloatArray, tuple[str, str]]:
        cutup, taught = self.proof.claims.cutup, self.model.pairs.features
        if self.model.classifier:
            return published.features(cutup.graph), taught, ("f1: excess brightness", "f2 (bits)")
        # The default's score is a sum, so in two partial sums its boundary is an exact line.
        parts = self.model.weights[-1][:, None] * np.column_stack([_OF_THE_WALL, ~_OF_THE_WALL])
        found = evidence.features(cutup.graph, cutup.scale)
        return found @ parts, taught @ parts, ("The wall itself (log odds)", "All else")
