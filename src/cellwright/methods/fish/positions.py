"""Where spots lie in their nuclei."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cellwright.algorithms.envelope import Depths, depths_in
from cellwright.algorithms.labels import Moments
from cellwright.arrays import Array, FloatArray, IntArray
from cellwright.core.context import Context


@dataclass(frozen=True, eq=False)
class _Envelope:
    corner: IntArray
    depths: Depths
    thickness: FloatArray | None


@dataclass(frozen=True, eq=False)
class Envelopes:
    """The envelopes of an image's nuclei. Each is traced when a spot first needs it.

    Attributes
    ----------
    light : array, optional
        The counterstain, whose half height they follow.
    planes : (int, int)
        Where the specimen starts and stops along z.
    projected : bool
        Whether depths are those in the projection along z.
    """

    nuclei: IntArray
    moments: Moments
    light: Array | None
    steps: tuple[float, ...]
    planes: tuple[int, int]
    projected: bool
    _traced: dict[int, _Envelope | None] = field(default_factory=dict)

    def locate(self, places: FloatArray, owners: IntArray, context: Context) -> FloatArray:
        """Return (N, 3): each place's depth in pixels of x, its `edt` and its `edt_p`."""
        result, order = np.full((len(places), 3), np.nan), np.argsort(owners, kind="stable")
        labels, starts = np.unique(owners[order], return_index=True)
        for label, rows in zip(labels.tolist(), np.split(order, starts[1:]), strict=False):
            if label and label not in self._traced:
                context.checkpoint()
                self._traced[label] = self._trace(label)
            if envelope := self._traced.get(label):
                corner, depths = envelope.corner, envelope.depths
                deep = depths.at(places[rows, -len(corner) :] - corner).clip(0)
                ranks = depths.ranks(deep, envelope.thickness)
                result[rows] = np.column_stack([deep, deep / depths.deepest, ranks])
        return result

    def _trace(self, label: int) -> _Envelope | None:
        starts, stops = self.moments.boxes[label - 1].T
        margins = np.ceil((0.14 * (stops - starts)[-2:].mean() + 3) / np.array(self.steps))
        starts = np.maximum(starts - margins, 0).astype(int)
        stops = np.minimum(stops + margins, self.nuclei.shape).astype(int)
        planes: tuple[IntArray, ...] = ()
        if self.nuclei.ndim == 3:
            starts[0], stops[0] = max(starts[0], self.planes[0]), min(stops[0], self.planes[1])
            if starts[0] >= stops[0]:
                return None
            planes = (self._undistorted(np.arange(starts[0], stops[0])),)
        box: Any = (*planes, *map(slice, starts[-2:], stops[-2:]))
        labels, light = self.nuclei[box], None if self.light is None else self.light[box]
        inside, foreign, thickness = labels == label, (labels > 0) & (labels != label), None
        if self.projected and planes:
            thickness = inside.sum(axis=0, dtype=np.float32)
            inside, foreign = inside.any(axis=0), foreign.any(axis=0) & ~inside.any(axis=0)
            light = None if light is None else light.max(axis=0)
        if not inside.any():
            return None
        depths = depths_in(inside, self.steps[-inside.ndim :], light=light, foreign=foreign)
        if depths and self.projected and not planes:  # Taken for an ellipsoid of that outline.
            thickness = np.sqrt(1 - (1 - depths.field.clip(0) / depths.deepest) ** 2)
        return _Envelope(starts[-inside.ndim :], depths, thickness) if depths else None

    def _undistorted(self, planes: IntArray) -> IntArray:
        """Replace the planes at a knife's face, where blur rounds nuclei off, by inner ones."""
        (start, stop), depth = self.planes, len(self.nuclei)
        inset = round(0.08 * (stop - start))
        return planes.clip(start + inset * (start > 0), stop - 1 - inset * (stop < depth))
