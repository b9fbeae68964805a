"""The `sweep` verb: a table, each value's labels, and a report with a contact sheet."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cellwright.core.context import Context
from cellwright.core.method import Example
from cellwright.errors import InputError, OccupiedError, UsageError
from cellwright.io import recipes
from cellwright.io.files import write_text
from cellwright.io.folder import RECIPE, REPORT, is_output_folder, shared
from cellwright.io.labels import write_labels
from cellwright.io.tables import write_table
from cellwright.study import quality
from cellwright.study.api import Start, output_path, recipe_for
from cellwright.study.inputs import Input, gather
from cellwright.study.overlay import as_jpeg, draw
from cellwright.study.pages import as_svg, render
from cellwright.study.sweep import Sweep, draw_sweep, run_sweep, tabulate

TABLE = "sweep.csv"


def sweep(
    method: Start,
    image: Any,
    /,
    over: str,
    *,
    strokes: Any = None,
    points: Any = None,
    regions: Any = None,
    labels: Any = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Analyse one image at each value of a setting, and return a row for each.

    `over` is ``"NAME=FROM:TO:COUNT"``. The other parameters are those of `run`.
    """
    marks = {"strokes": strokes, "points": points, "regions": regions, "labels": labels}
    inputs = gather(image, marks, folder := output_path(output))
    return sweep_input(method, inputs, over, settings, folder, overwrite, Context())


def sweep_input(
    start: Start,
    inputs: Sequence[Input],
    over: str,
    changes: Mapping[str, Any],
    folder: Path | None,
    overwrite: bool,
    context: Context,
) -> pd.DataFrame:
    """Do the work of `sweep`."""
    if len(inputs) != 1:
        raise UsageError(f"A sweep takes one image, and got {len(inputs)}.")
    recipe, (source,) = recipe_for(start, inputs, changes, context), inputs
    plan, earlier = Sweep.parse(over, recipe.settings), _earlier_files(folder, overwrite)
    image = recipe.settings.calibrate(source.image(recipe.settings.reading()))
    example = Example(image, source.annotations.over(recipe.annotations_of(image)))
    rows, pictures, ranges = [], [], quality.check(image.pixels).ranges
    for step in run_sweep(recipe, example, plan, context):
        rows.append(step.row)
        if folder and step.result:
            while earlier:  # Not before there is something to replace them with.
                earlier.pop().unlink(missing_ok=True)
            step.row["labels"] = f"labels/{source.stem}_step{step.index:03}.ome.tif"
            write_labels(
                folder / step.row["labels"],
                [recipe.method.labels_of(step.result)],
                image.pixel_size,
            )
            picture = as_jpeg(draw(recipe.method, image, step.result, ranges, side=400))
            pictures.append((step.index, picture, recipe.method.describe(step.result.all_tables)))
    if all("reason" in row for row in rows):
        raise InputError(rows[0]["reason"])
    table = tabulate(rows)
    if folder:
        write_table(folder / TABLE, table)
        recipes.write_recipe(folder / RECIPE, shared(recipe))
        plot = as_svg(lambda axes: draw_sweep(axes, table, plan))
        page = render(
            "sweep", recipe, image=image.name, sweep=plan, table=table, plot=plot, pictures=pictures
        )
        write_text(folder / REPORT, page)
    return table


def _earlier_files(folder: Path | None, overwrite: bool) -> list[Path]:
    """Return the labels of an earlier sweep, if they may be replaced."""
    if folder is None:
        return []
    if folder.is_file() or is_output_folder(folder):
        raise UsageError(
            f"{folder} is a file, or holds the results of a run. Choose another folder."
        )
    if not overwrite and any(
        (folder / name).exists() for name in (TABLE, REPORT, RECIPE, "labels")
    ):
        raise OccupiedError(
            f"{folder} already holds other results. Choose another folder, "
            "or replace them with --overwrite."
        )
    return list(folder.glob("labels/*_step[0-9][0-9][0-9].ome.tif"))
