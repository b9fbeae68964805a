"""The Python verbs. The command line calls these, and so gives the same numbers."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellwright.core.annotations import Annotations
from cellwright.core.context import Context, ignore
from cellwright.core.method import AnyMethod, Example
from cellwright.core.recipe import Recipe
from cellwright.core.settings import Settings
from cellwright.errors import InputError, OccupiedError, UntaughtError, UsageError
from cellwright.io import recipes
from cellwright.io.files import existing
from cellwright.io.sheets import Samples, load_sheet
from cellwright.methods import NAMES, method_named
from cellwright.study import pipeline
from cellwright.study.batch import News, Options, run_batch
from cellwright.study.inputs import (
    Input,
    check_distinct,
    described_by,
    gather,
    one_for_each_image,
    with_changes,
)
from cellwright.study.overview import look_over
from cellwright.study.results import Results

Start = str | Path | Recipe
_ENOUGH_IMAGES = 6


def fit(
    method: Start,
    images: Any,
    /,
    *,
    strokes: Any = None,
    points: Any = None,
    regions: Any = None,
    labels: Any = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Recipe:
    """Teach a method, or teach a recipe further, on annotated images.

    Parameters
    ----------
    method : str, Path or Recipe
        A method's name, such as ``"stain"``, or a recipe whose examples are kept.
    images : path, array, or a list of them
    strokes, points, regions, labels : path, array or table, or a list of them
        One for each image, in order; None for an image that has none.
    output : path, optional
        Where to save the recipe.
    overwrite : bool
        Replace another recipe at `output`.
    **settings
        As in the reference of settings, such as ``diameter="8um"``.
    """
    marks = {"strokes": strokes, "points": points, "regions": regions, "labels": labels}
    return fit_inputs(
        method, gather(images, marks), settings, output_path(output), overwrite, Context()
    )


def run(
    method: Start,
    images: Any,
    /,
    *,
    strokes: Any = None,
    points: Any = None,
    regions: Any = None,
    labels: Any = None,
    truth: Any = None,
    samples: Any = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    block: int | None = None,
    **settings: Any,
) -> Results:
    """Analyse images with a recipe, or with a method taught by the annotations given here.

    The parameters are those of `fit`, but `images` may name folders, and `output` is a folder.
    `truth` is a label image for each image, to compare the result with. `samples` is a sample
    sheet, as a file or a table; `workers`, `scheduler` and `block` are as on the command line.
    An image that fails raises a warning and is listed in ``failures``; if all do, the first
    reason is raised as an `InputError`.
    """
    marks = {"strokes": strokes, "points": points, "regions": regions, "labels": labels}
    inputs = gather(images, {**marks, "truth": truth}, output_path(output))
    options = Options(output_path(output), overwrite, {}, workers, scheduler, block)
    results = run_inputs(method, inputs, samples, settings, options, Context())
    if (results.images["status"] == "failed").all():
        raise InputError(next(iter(results.failures.values())))
    for image, reason in results.failures.items():
        warnings.warn(f"{image} failed: {reason}", stacklevel=2)
    return results


def load_recipe(path: str | Path, /) -> Recipe:
    """Read a recipe file."""
    return recipes.read_recipe(existing(path), method_named)


def save_recipe(recipe: Recipe, path: str | Path, /, *, overwrite: bool = False) -> None:
    """Write a recipe file. A different one is replaced only with `overwrite`."""
    target = Path(path).expanduser()
    if target.exists() and not overwrite and not _holds(target, recipe):
        raise OccupiedError(
            f"{target} exists. Choose another name, or replace it with --overwrite."
        )
    recipes.write_recipe(target, recipe)


def fit_inputs(
    start: Start,
    inputs: Sequence[Input],
    changes: Mapping[str, Any],
    output: Path | None,
    overwrite: bool,
    context: Context,
) -> Recipe:
    """Do the work of `fit`."""
    method, earlier, settings = _resolve(start, changes)
    if earlier and earlier.examples is None:
        raise UsageError(
            "The recipe of an output folder holds no examples, so it cannot be taught further. "
            "Use the recipe that was saved while teaching."
        )
    examples = _examples(method, one_for_each_image(inputs, settings.reading()), settings)
    if not method.learns_unmarked and not any(
        method.teaching_part(each.annotations) for each in inputs
    ):
        raise UntaughtError(
            "Nothing is marked on these images, so there is nothing to learn. Give "
            f"--{'strokes' if 'strokes' in method.label_images else 'points'}, "
            f'or see the first guess with "cellwright run {method.name}".'
        )
    if earlier:
        examples = _joined(earlier, examples)
    recipe = pipeline.teach(method, examples, settings, context, earlier.model if earlier else None)
    if output:
        save_recipe(recipe, output, overwrite=overwrite)
    return recipe


def run_inputs(
    start: Start,
    inputs: Sequence[Input],
    sheet: Any,
    changes: Mapping[str, Any],
    options: Options,
    context: Context,
    on_news: Callable[[News], None] = ignore,
) -> Results:
    """Do the work of `run`."""
    check_distinct(inputs)
    method, recipe, settings = _resolve(start, changes)
    inputs = one_for_each_image(inputs, settings.reading())
    if sheet is not None:
        inputs, samples = described_by(load_sheet(sheet), inputs)
        options = replace(options, samples=samples)
    if recipe:
        recipe = pipeline.adjust(recipe, settings, context)
    else:
        recipe = _taught_by(method, inputs, options.samples, settings, context)
    return run_batch(recipe, inputs, options, context, on_news)


def recipe_for(
    start: Start, inputs: Sequence[Input], changes: Mapping[str, Any], context: Context
) -> Recipe:
    """Return a recipe with changed settings, or teach a method by the inputs' marks."""
    method, recipe, settings = _resolve(start, changes)
    if recipe:
        return pipeline.adjust(recipe, settings, context)
    return _taught_by(method, inputs, {}, settings, context)


def output_path(path: str | Path | None) -> Path | None:
    """Return where a verb writes, if anywhere."""
    return None if path is None else Path(path).expanduser()


def _taught_by(
    method: AnyMethod,
    inputs: Sequence[Input],
    samples: Samples,
    settings: Settings,
    context: Context,
) -> Recipe:
    """Learn from the inputs' marks. For a study without any, set its cut-offs once for all."""
    marked = [each for each in map(Input.loaded, inputs) if method.teaching_part(each.annotations)]
    examples = _examples(method, marked, settings)
    if samples and method.learns_unmarked and not examples:
        examples = _of_every_group(method, inputs, samples, settings, context)
    return pipeline.teach(method, examples, settings, context)


def _of_every_group(
    method: AnyMethod,
    inputs: Sequence[Input],
    samples: Samples,
    settings: Settings,
    context: Context,
) -> list[Example]:
    """Return a few images that can be analysed, taken from the groups in turn."""
    seen: Counter[str] = Counter()
    turns = {}
    for each in inputs:
        seen[group := samples[each.name]["group"]] += 1
        turns[each.name] = seen[group]
    examples: list[Example] = []
    for each in sorted(inputs, key=lambda each: turns[each.name]):
        with suppress(InputError):  # The run reports it.
            image = settings.calibrate(each.scenes(settings.reading())[0].frames[0])
            if image.is_large:
                example = Example(look_over(image, context).sample, Annotations())
            else:
                example = Example(image, each.loaded().annotations)
            pipeline.teach(method, [*examples[:1], example], settings, context)
            examples.append(example)
        if len(examples) >= max(len(seen), _ENOUGH_IMAGES):
            break
    return examples


def _resolve(start: Start, changes: Mapping[str, Any]) -> tuple[AnyMethod, Recipe | None, Settings]:
    if isinstance(start, str) and start in NAMES:
        method = method_named(start)
        return method, None, with_changes(method.settings_type(), changes)
    if not isinstance(start, Recipe) and not Path(start).expanduser().is_file():
        raise UsageError(f'"{start}" is neither a method ({", ".join(NAMES)}) nor a recipe file.')
    recipe = start if isinstance(start, Recipe) else load_recipe(start)
    return recipe.method, recipe, with_changes(recipe.settings, changes)


def _examples(method: AnyMethod, inputs: Sequence[Input], settings: Settings) -> list[Example]:
    images = (settings.calibrate(each.image(settings.reading())) for each in inputs)
    marks = (method.as_example(each.annotations) for each in inputs)
    return list(map(Example, images, marks))


def _joined(earlier: Recipe, examples: Sequence[Example]) -> list[Example]:
    """Add examples to a recipe's. An image that it has keeps the kinds of marks not given anew."""
    merged = {example.image.fingerprint: example for example in earlier.examples or ()}
    for new in examples:
        annotations = new.annotations.over(earlier.annotations_of(new.image))
        merged[new.image.fingerprint] = Example(new.image, annotations)
    return list(merged.values())


def _holds(path: Path, recipe: Recipe) -> bool:
    try:
        return recipes.identity(load_recipe(path)) == recipes.identity(recipe)
    except InputError:
        return False
