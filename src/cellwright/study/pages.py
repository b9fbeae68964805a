"""HTML pages that open offline and run no script, and the plots in them."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import jinja2
import pandas as pd

from cellwright.core.recipe import Recipe
from cellwright.io.recipes import versions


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


def as_svg(*painters: Callable[[Any], None]) -> str:
    """Return plots side by side, as the address of an SVG image whose text can be edited."""
    import matplotlib as mpl  # noqa: PLC0415  Slow to load, and only needed here.
    from matplotlib.figure import Figure  # noqa: PLC0415

    figure, svg, share = Figure((7, 2.7)), io.BytesIO(), 1 / len(painters)
    for place, paint in enumerate(painters):
        axes = figure.add_axes((place * share + 0.11, 0.2, share - 0.13, 0.76))
        paint(axes)
        axes.spines[["top", "right"]].set_visible(False)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The reader's fonts draw the text.
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _cell(value: Any) -> object:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return value
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
