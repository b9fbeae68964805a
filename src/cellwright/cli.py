"""The command line. Each command imports what it needs, so that --help is instant."""
# ruff: noqa: PLC0415

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cellwright import __version__
from cellwright.errors import CellwrightError, UsageError, plain_interrupts

app = typer.Typer(
    help="Paint a few strokes on one image; get per-cell numbers for the whole experiment.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _annotation(text: str) -> object:
    return typer.Option(help=f"{text} Repeat it to pair with the images in order.", metavar="FILE")


Start = Annotated[
    str,
    typer.Argument(
        metavar="METHOD|RECIPE", help="stain, membrane, flim, fish, coloc, or a recipe file."
    ),
]
Strokes = Annotated[list[Path] | None, _annotation("A label image of strokes.")]
Points = Annotated[list[Path] | None, _annotation("A table of clicks: [z,] y, x, class.")]
Regions = Annotated[list[Path] | None, _annotation("GeoJSON, ImageJ ROIs or a label image.")]
Labels = Annotated[list[Path] | None, _annotation("A label image of objects from another tool.")]
Truth = Annotated[list[Path] | None, _annotation("A label image to compare the result with.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting, such as diameter=8um."),
]
Sheet = Annotated[
    Path | None, typer.Option(metavar="SHEET", help="CSV or xlsx: image, group, specimen, batch.")
]
Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The output of a run.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what the output holds.")]


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows lacks most scripts.
        sys.stdout.reconfigure(errors="replace")


@app.command()
def demo(method: Annotated[str, typer.Argument(help="The method to show.")] = "stain") -> None:
    """Open napari on a sample with its strokes. With no display, write its report instead."""
    with _messages():
        if obstacle := _why_no_window():
            from cellwright.study.demo import demo as run_demo

            results = run_demo(method)
            typer.echo(f"{obstacle}, so the sample was analysed without a window.")
            typer.echo(
                results.recipe.method.describe({"objects": results.objects, **results.tables})
            )
            typer.echo(f"Report: {Path(str(results.report)).resolve()}")
        else:
            from cellwright.widgets.demo import show_demo

            show_demo(method)


@app.command()
def fit(
    start: Start,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="The marked images.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="NAME.cellwright", help="The recipe to write.")
    ],
    strokes: Strokes = None,
    points: Points = None,
    regions: Regions = None,
    labels: Labels = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Teach a method, or teach a recipe further, and save the recipe."""
    with _messages():
        from cellwright.core.context import Context
        from cellwright.study.api import fit_inputs
        from cellwright.study.inputs import gather

        marks = {"strokes": strokes, "points": points, "regions": regions, "labels": labels}
        settings, inputs = _settings(changes), gather(images, marks)
        recipe = fit_inputs(start, inputs, settings, output, overwrite, Context())
        count = len(recipe.examples or ())
        if learnt := recipe.method.progress_of(recipe.model, recipe.settings):
            typer.echo(learnt)
        typer.echo(f"Taught on {count} image{'s' * (count != 1)}. Recipe: {output}")


@app.command()
def run(
    start: Start,
    images: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Files or folders.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the results go.")
    ],
    strokes: Strokes = None,
    points: Points = None,
    regions: Regions = None,
    labels: Labels = None,
    truth: Truth = None,
    changes: Changes = None,
    samples: Sheet = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Images at once; by default one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler on a trusted network.")
    ] = None,
    block: Annotated[
        int | None, typer.Option(metavar="PIXELS", help="Analyse in blocks, to save memory.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Analyse images, and write tables, label images and a report. It goes on where it stopped."""
    with _messages():
        from cellwright.core.context import Context
        from cellwright.study.api import run_inputs
        from cellwright.study.batch import News, Options
        from cellwright.study.inputs import gather

        def announce(news: News) -> None:
            record = news.record
            line = f"failed: {record.reason}" if record.reason else record.headline
            progress = f" [{'done before' if news.reused else news.progress()}]"
            typer.echo(
                f"{record.stem}: {line}{progress * (news.total > 1)}", err=bool(record.reason)
            )

        marks = {"strokes": strokes, "points": points, "regions": regions, "labels": labels}
        settings, inputs = _settings(changes), gather(images, {**marks, "truth": truth}, output)
        options = Options(output, overwrite, {}, workers, scheduler, block)
        results = run_inputs(start, inputs, samples, settings, options, Context(), announce)
        if results.recipe.is_first_guess:
            typer.echo(results.recipe.method.untaught)
        if results.answer:
            typer.echo(results.answer)
        typer.echo(f"Report: {output / 'report.html'}")
    raise typer.Exit(1 if results.failures else 0)


@app.command()
def compare(folder: Folder, samples: Sheet = None) -> None:
    """Compare the groups of a sample sheet, with the specimen as the unit."""
    with _messages():
        from cellwright.core.context import Context
        from cellwright.study.finished import compare_folder

        typer.echo(compare_folder(folder, samples, Context()).answer())
        typer.echo(f"Report: {folder / 'report.html'}")


@app.command()
def exclude(
    folder: Folder,
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="As in images.csv.")],
    reason: Annotated[str, typer.Option(help="Why, for images.csv and the report.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Take them in again.")] = False,
) -> None:
    """Leave images out of all sums and comparisons."""
    with _messages():
        from cellwright.study import finished

        finished.exclude(folder, images, reason=reason, undo=undo)
        typer.echo(f"Report: {folder / 'report.html'}")


@app.command()
def export(
    folder: Folder,
    kinds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND]...", help="rois, geojson or panels; by default all."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the objects for ImageJ and QuPath, and overlays for figures."""
    with _messages():
        from cellwright.study import finished

        for path in finished.export(folder, *kinds or (), overwrite=overwrite):
            typer.echo(f"Written: {path}")


@app.command()
def sweep(
    start: Start,
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="One image.")],
    over: Annotated[
        str,
        typer.Option(metavar="NAME=FROM:TO:COUNT", help="The setting, such as gamma=0.1:10:25."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the results go.")
    ],
    strokes: Strokes = None,
    points: Points = None,
    regions: Regions = None,
    labels: Labels = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Analyse one image at each value of a setting, to see how stable the result is."""
    with _messages():
        from cellwright.core.context import Context
        from cellwright.study.inputs import gather
        from cellwright.study.sweep_folder import sweep_input

        marks = {"strokes": strokes, "points": points, "regions": regions, "labels": labels}
        settings, inputs = _settings(changes), gather(image, marks, output)
        table = sweep_input(start, inputs, over, settings, output, overwrite, Context())
        shown = [table.columns[0], "count", "nmi", "vi", "plateau", "suggested"]
        typer.echo(table[shown].to_string(index=False, float_format="{:.3g}".format))
        reasons = list(table["reason"].dropna()) if "reason" in table else []
        for reason in reasons:
            typer.echo(f"Failed: {reason}", err=True)
        typer.echo(f"Report: {output / 'report.html'}")
    raise typer.Exit(1 if reasons else 0)


@contextmanager
def _messages() -> Iterator[None]:
    """Show the user's errors as one line, and exit with the status that says whose they are."""
    try:
        with plain_interrupts():
            yield
    except CellwrightError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
    except KeyboardInterrupt:
        typer.echo("Stopped. What is done is kept, and a run goes on from there.", err=True)
        raise typer.Exit(130) from None


def _settings(changes: list[str] | None) -> dict[str, str]:
    pairs = [change.partition("=") for change in changes or ()]
    for name, equals, _ in pairs:
        if not equals:
            raise UsageError(f'--set takes NAME=VALUE, such as diameter=8um, and got "{name}".')
    return {name.strip(): value for name, _, value in pairs}


def _why_no_window() -> str | None:
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        return "There is no display"
    if not any(map(find_spec, ("PyQt6", "PySide6"))):
        return 'Qt is not installed (pip install "napari[pyqt6]")'
    return None
