"""Pictures and plots of lifetimes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cellwright.arrays import FloatArray, IntArray
from cellwright.methods.flim.evidence import Evidence
from cellwright.methods.flim.field import Field, nearby

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = ("#5c9dff", "#2ec4b6", "#7ae582", "#ffe45e", "#ff9f1c", "#ff5d5d", "#ff7bd5", "#c77dff")
CLASS_COLOURS = {
    **{f"class {n}": colour for n, colour in enumerate(_COLOURS, 1)},
    "higher": "#d0d0d0",
}
_ENOUGH = 20.0  # Photons. A pixel with fewer is shown mostly with its neighbours' lifetime.
_MOST_POINTS = 6000


def class_names(labels: IntArray) -> list[str]:
    """Return the key in `CLASS_COLOURS` of each class."""
    return [f"class {label}" if label <= len(_COLOURS) else "higher" for label in labels]


def lifetime_image(field: Field, evidence: Evidence) -> FloatArray:
    """Return each pixel's lifetime, or NaN. A ready-made map is kept as it is."""
    lifetime = field.lifetime
    if field.phasor is not None:
        lifetime = _steadied(lifetime, evidence).clip(0.01)
    return np.asarray(np.where(evidence.light > 0, lifetime, np.nan), np.float32)


def plot_classes(axes: "Axes", objects: pd.DataFrame) -> None:
    """Draw each class at its lifetime, as high as its area."""
    area = max(
        (n for n in ("area_um2", "area_px2") if n in objects), key=lambda n: objects[n].count()
    )
    names = np.array(class_names(objects["label"].to_numpy()))
    for name in dict.fromkeys(names):
        own, colour = objects[names == name], CLASS_COLOURS[name]
        axes.vlines(own["lifetime_ns"], 0, own[area], colour, linewidth=3, label=name)
    if len(objects):
        axes.set(xlim=(0, 1.3 * objects["lifetime_ns"].max()), ylim=(0, 1.1 * objects[area].max()))
    axes.set(xlabel="Lifetime (ns)", ylabel=f"Area ({'µm' if 'um' in area else 'px'}²)")


@dataclass(frozen=True, eq=False)
class Pixels:
    """What the widget's plots of single pixels are drawn from."""

    field: Field
    evidence: Evidence
    labels: IntArray
    lifetimes: FloatArray

    def histogram(self, axes: "Axes") -> None:
        """Stack the pixels' lifetimes by class."""
        lit = self.evidence.light > 0
        values, labels = self.lifetimes[lit], self.labels[lit]
        low, high = np.quantile(values, [0.002, 0.998]) if len(values) else (0, 1)
        edges, base = np.linspace(0.95 * low, 1.05 * high, 70), np.zeros(69)
        for label, name in zip(present := np.unique(labels), class_names(present), strict=True):
            top = base + np.histogram(values[labels == label], edges)[0]
            axes.stairs(top, edges, baseline=base, fill=True, color=CLASS_COLOURS[name])
            base = top
        axes.set(xlim=edges[[0, -1]], ylim=(0, 1.1 * max(base.max(), 1)), ylabel="Pixels")
        axes.set_xlabel(f"Lifetime (ns, {self.field.kind})")

    def phasor_plot(self, axes: "Axes") -> None:
        """Scatter the pixels' phasors by class, under the semicircle of single lifetimes."""
        circle = 0.5 + 0.5 * np.exp(1j * np.linspace(0, np.pi, 80))
        axes.plot(circle.real, circle.imag, color="0.6", linewidth=1)
        axes.set(xlim=(-0.03, 1.03), ylim=(0, 0.62), xlabel="G", ylabel="S")
        if self.field.phasor is None:
            axes.text(0.5, 0.15, "A map has no phasors", ha="center", color="0.6")
            return
        lit = np.flatnonzero(self.evidence.light)
        lit = lit[:: len(lit) // _MOST_POINTS + 1]
        light, parts = self.field.light, (self.field.phasor.real, self.field.phasor.imag)
        g, s = (nearby(light * part, light).take(lit) for part in parts)
        colours = [CLASS_COLOURS[name] for name in class_names(self.labels.take(lit))]
        axes.scatter(g, s, s=3, c=colours, alpha=0.5, linewidths=0)


def _steadied(values: FloatArray, evidence: Evidence) -> FloatArray:
    light, enough = evidence.light, np.float32(_ENOUGH * evidence.dispersion)
    if not light.any():
        return values
    return np.asarray((light * values + enough * nearby(light * values, light)) / (light + enough))
