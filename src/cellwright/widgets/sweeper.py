"""Sweeps in the viewer: each is one labels layer with a slider, kept on disk."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap

from cellwright.core.context import Context, ignore
from cellwright.errors import CellwrightError, InputError
from cellwright.study.sweep import Sweep, run_sweep, tabulate
from cellwright.widgets.lesson import Lesson, Page
from cellwright.widgets.roles import RESULT, Roles
from cellwright.widgets.runner import Job
from cellwright.widgets.subject import Subject
from cellwright.widgets.sweep_panel import SweepChart, SweepPanel


@dataclass(eq=False)
class _Shown:
    sweep: Sweep
    lesson: Lesson
    page: Page
    subject: Subject
    layer: Any
    chart: SweepChart
    rows: list[dict[str, Any]] = field(default_factory=list)
    dropped: threading.Event = field(default_factory=threading.Event)


class Sweeper:
    """Keeps the layers of sweeps, the slider and the plots in step.

    Parameters
    ----------
    adopt : callable
        Handed the settings of the value that the user chose.
    """

    def __init__(
        self,
        viewer: Any,
        roles: Roles,
        panel: SweepPanel,
        adopt: Callable[[Mapping[str, str]], None],
    ) -> None:
        self._viewer, self._roles, self._panel, self._adopt = viewer, roles, panel, adopt
        self._shown: list[_Shown] = []
        panel.side_by_side.toggled.connect(lambda _on: self._arrange())
        for chart in panel.charts:
            chart.picked.connect(partial(self._slide, chart))
            chart.use_button.clicked.connect(lambda _checked=False, chart=chart: self._use(chart))

    def begin(
        self,
        subject: Subject,
        lesson: Lesson,
        page: Page,
        sweep: Sweep,
        complain: Callable[[CellwrightError], None],
    ) -> Job:
        """Add an empty layer, and return the job that fills it. Dropping the sweep cancels that."""
        import dask.array  # noqa: PLC0415  Slow to load, like zarr.
        import zarr  # noqa: PLC0415

        kept = [each for each in self._shown if each.sweep.name != sweep.name][-1:]
        self._drop([each for each in self._shown if each not in kept])
        scratch, shape = (
            TemporaryDirectory(prefix="cellwright-"),
            (len(sweep.values), *subject.shape),
        )
        chunks = (1, *(min(size, 4) for size in shape[1:-2]), *shape[-2:])
        store = zarr.create_array(scratch.name, shape=shape, chunks=chunks, dtype=np.uint32)
        # The image's own sliders come between, so that the new one is the first of all.
        between = subject.layer.ndim - len(subject.shape)
        data = dask.array.from_zarr(store)[:, *[None] * between]
        extent = subject.layer.extent.data[1][:between].astype(int) + 1
        data = dask.array.broadcast_to(data, (shape[0], *extent, *subject.shape))
        layer = Labels(
            data,
            name=f"{subject.name} {sweep.name} sweep",
            cache=False,
            opacity=0.6,
            **_placement(subject, sweep.name),
        )
        if lesson.method.finds_classes:
            layer.colormap = CyclicLabelColormap(
                colors=["transparent", *lesson.method.class_colours.values()]
            )
            layer.opacity = 1
        layer.editable, layer.metadata["cellwright scratch"] = False, _Kept(scratch)
        self._roles.add(layer, subject.key, f"{RESULT}sweep {sweep.name}")
        chart = next(c for c in self._panel.charts if all(c is not each.chart for each in kept))
        shown = _Shown(sweep, lesson, page, subject, layer, chart)
        self._shown = [*kept, shown]
        self._viewer.dims.set_current_step(self._axis(shown), 0)
        self._arrange()

        def work(context: Context) -> None:
            example, rows = page.example(lesson.settings, context), []
            for step in run_sweep(lesson.teach(context), example, sweep, context):
                if step.result:
                    store[step.index] = lesson.method.labels_of(step.result)
                rows.append(step.row)
                context.on_layer(sweep.name, [dict(row) for row in rows])  # type: ignore[arg-type]
            if failed := [row for row in rows if "reason" in row]:
                first = f"{sweep.name} = {failed[0][sweep.name]:g}{sweep.unit}"
                raise InputError(
                    f"{len(failed)} values failed, from {first}: {failed[0]['reason']}"
                )

        arrived = partial(self._arrived, shown)
        return Job(work, ignore, complain, arrived, live=False, cancelled=shown.dropped)

    def follow_slider(self) -> None:
        """Move the plots' cursors to the step on show."""
        for each in self._shown:
            if each.rows and each.layer in self._viewer.layers:
                each.chart.point_at(self._viewer.dims.current_step[self._axis(each)])

    def tidy(self, lesson: Lesson, page: Page | None) -> None:
        """Drop the sweeps whose layer was deleted, and those of other images, settings or marks."""

        def holds(shown: _Shown) -> bool:
            same = page is not None and page.same_as(shown.page) and lesson.same_as(shown.lesson)
            return same and shown.layer in self._viewer.layers

        self._drop([each for each in self._shown if not holds(each)])

    def _drop(self, outdated: list[_Shown]) -> None:
        for each in outdated:
            self._shown.remove(each)
            each.dropped.set()
            each.chart.hide()
            if each.layer in self._viewer.layers:
                self._viewer.layers.remove(each.layer)
        if outdated:
            self._arrange()

    def _arrived(self, shown: _Shown, _name: str, rows: list[dict[str, Any]]) -> None:
        if shown in self._shown:
            shown.rows = rows
            shown.chart.draw(shown.sweep, tabulate(rows))
            self.follow_slider()
            if self._viewer.dims.current_step[self._axis(shown)] == len(rows) - 1:
                shown.layer.refresh()

    def _arrange(self) -> None:
        """Show the latest sweep in place of the result, and the one before beside it if asked."""
        beside = self._panel.side_by_side.isChecked() and len(self._shown) > 1
        self._panel.side_by_side.setVisible(len(self._shown) > 1)
        for each in self._shown:
            latest, place = each is self._shown[-1], _placement(each.subject, "")["translate"]
            place[-1] += (
                0 if latest or not beside else 1.05 * np.ptp(each.subject.layer.extent.world[:, -1])
            )
            each.layer.translate, each.layer.visible = place, latest or beside
        for layer in self._viewer.layers:
            if (self._roles.of(layer) or ("", ""))[1] == f"{RESULT}labels":
                layer.opacity, layer.metadata["cellwright opacity"] = (
                    (0, layer.opacity or layer.metadata.get("cellwright opacity"))
                    if self._shown
                    else (layer.metadata.get("cellwright opacity") or layer.opacity, None)
                )
        if beside:
            self._viewer.fit_to_view()

    def _axis(self, shown: _Shown) -> int:
        return int(self._viewer.dims.ndim - shown.layer.ndim)

    def _slide(self, chart: SweepChart, index: int) -> None:
        for each in self._shown:
            if each.chart is chart:
                self._viewer.dims.set_current_step(self._axis(each), index)

    def _use(self, chart: SweepChart) -> None:
        for each in [each for each in self._shown if each.chart is chart]:
            index = min(
                self._viewer.dims.current_step[self._axis(each)], len(each.sweep.values) - 1
            )
            self._drop(list(self._shown))
            self._adopt(each.sweep.changes(index, each.lesson.settings))


@dataclass(frozen=True)
class _Kept:
    """Ties a temporary folder to a layer, and to any duplicate of it."""

    folder: Any

    def __deepcopy__(self, _memo: object) -> "_Kept":
        return self


def _placement(subject: Subject, name: str) -> dict[str, Any]:
    """Return the image's own placement, with one more axis in front."""
    layer = subject.layer
    return {
        "scale": np.append(1, layer.scale),
        "translate": np.append(0.0, layer.translate),
        "rotate": _with_axis(layer.rotate),
        "affine": _with_axis(layer.affine.affine_matrix),
        "units": ["pixel", *map(str, layer.units)],
        "axis_labels": [name, *layer.axis_labels],
    }


def _with_axis(matrix: Any) -> Any:
    larger = np.eye(len(matrix) + 1)
    larger[1:, 1:] = matrix
    return larger
