"""What a proofreader needs beside the result: questions, and the pairs in feature space."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellwright.algorithms.agglomeration import Score
from cellwright.methods.membrane import evidence, published
from cellwright.methods.membrane.marks import CLICKS, DIFFERENT, SAME
from cellwright.methods.membrane.model import MembraneModel
from cellwright.methods.membrane.proof import Proof
from cellwright.methods.membrane.questions import Question, doubtful_walls

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WALL_ITSELF = [name.startswith(("strength", "share that is")) for name in evidence.FEATURES]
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
        cutup, model = self.proof.claims.cutup, self.model
        graph = cutup.graph
        graph = (
            graph.only(np.arange(len(graph.pairs)) % (len(graph.pairs) // _MOST_POINTS + 1) == 0)
            if model.classifier
            else graph
        )
        if model.classifier:
            found, taught = published.features(graph), model.pairs.features
            axes.set(xlabel="f1: the wall's excess brightness", ylabel="f2 (bits)")
        else:
            # The score is a sum, so in these two partial sums the boundary is an exact line.
            parts = model.weights[-1][:, None] * np.transpose(
                [_WALL_ITSELF, np.logical_not(_WALL_ITSELF)]
            )
            every = len(graph.pairs) // _MOST_POINTS + 1
            found = evidence.features(graph, cutup.scale)[::every] @ parts
            taught = model.pairs.features @ parts
            axes.set(xlabel="Wall strength (log odds)", ylabel="Shape, contrast")
        axes.scatter(*found.T, s=3, color="0.55", alpha=0.4, linewidths=0)
        for kind, chosen in ((DIFFERENT, model.pairs.real), (SAME, ~model.pairs.real)):
            axes.scatter(*taught[chosen].T, s=14, color=CLICKS[kind].colour, label=kind)
        points = np.vstack([found, taught, np.zeros(2)])
        low, high = points.min(axis=0), points.max(axis=0)
        low, high = low - 0.05 * (high - low) - 0.01, high + 0.05 * (high - low) + 0.01
        mesh = np.stack(np.meshgrid(*np.linspace(low, high, 60).T), axis=-1)
        flat = mesh.reshape(-1, 2)
        scores = model.classifier.decide(flat) if model.classifier else flat.sum(axis=1)
        if scores.min() < self.merging < scores.max():
            style = {"colors": "#5c9dff", "linewidths": 1.2, "linestyles": "solid"}
            axes.contour(*mesh.T, scores.reshape(mesh.shape[:2]).T, [self.merging], **style)
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
