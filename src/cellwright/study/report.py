"""The report: one HTML file that opens offline."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from cellwright.core.method import EXCLUDED_COLOUR, AnyMethod
from cellwright.core.recipe import Recipe
from cellwright.core.result import counted
from cellwright.io.files import write_text
from cellwright.io.recipes import versions
from cellwright.io.records import Record, joined

_MOST_OVERLAYS = 200


def write_report(path: Path, recipe: Recipe, records: Sequence[Record]) -> None:
    """Write the summary, the distribution, the overlays, the failures and the settings."""
    method, done = recipe.method, [record for record in records if not record.reason]
    tables = {name: joined(done, name) for name in ("objects", *method.tables)}
    filled = (layer for layer in method.layers.values() if layer.colour and not layer.outlined)
    page = render(
        "report",
        recipe,
        headline=method.describe(tables) if done else None,
        plot=as_svg(partial(_plot, recipe, counted(tables[method.plotted]))) if done else None,
        tables={
            "Groups": _groups(method, done),
            "Images": joined(done, "images").drop(columns=["status", "reason"], errors="ignore"),
            "Regions": joined(done, "regions"),
        },
        done=done,
        pictures=done[:_MOST_OVERLAYS],
        failed=[record for record in records if record.reason],
        legend={
            **(method.colours(tables["objects"]) if done else {}),
            "excluded": EXCLUDED_COLOUR,
            **{layer.title: layer.colour for layer in filled},
        },
        untaught=recipe.is_first_guess,
    )
    write_text(path, page)


def render(template: str, recipe: Recipe, /, **content: object) -> str:
    """Fill a page, which ends with the recipe's settings and its source."""
    settings = recipe.settings
    values = {**settings.model_dump(mode="json"), **recipe.cutoffs()}
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    environment.filters["cell"] = _cell
    listed = [
        (info.title, name, settings.role(name).unset if values[name] is None else values[name])
        for name, info in type(settings).model_fields.items()
    ]
    return environment.get_template(f"{template}.html.j2").render(
        method=recipe.method, settings=listed, versions=versions(), **content
    )


def as_svg(draw: Callable[[Any], None]) -> str:
    """Return a plot as SVG. Its text is drawn as shapes, so none can be taken for markup."""
    from matplotlib.figure import Figure  # noqa: PLC0415  Slow to load, and only needed here.

    figure = Figure((7, 2.6))
    axes = figure.add_axes((0.1, 0.19, 0.88, 0.77))
    draw(axes)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False)
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return re.sub(r"<!--.*?-->", "", svg.getvalue()[svg.getvalue().index("<svg") :], flags=re.S)


def _groups(method: AnyMethod, records: Sequence[Record]) -> pd.DataFrame:
    """Pool the images of each subfolder, if there are several."""
    groups = defaultdict(list)
    for record in records:
        groups[record.image.rpartition("/")[0]].append(record)
    names = ("objects", *method.tables)
    rows = [
        {"group": group, "images": len(own), **method.pool({n: joined(own, n) for n in names})}
        for group, own in groups.items()
    ]
    return pd.DataFrame(rows if len(rows) > 1 else [])


def _cell(value: Any) -> object:
    if pd.isna(value):
        return ""
    if isinstance(value, float) and 0 < abs(value) < 0.01:
        return f"{value:.2g}"
    return f"{value:,.{1 if abs(value) >= 10 else 2}f}" if isinstance(value, float) else value


def _plot(recipe: Recipe, objects: pd.DataFrame, axes: Any) -> None:
    recipe.method.plot(axes, objects, recipe.cutoffs())
    for cutoff in recipe.cutoffs().values():
        axes.axvline(cutoff, color="0.3", linewidth=0.8, linestyle="--")
