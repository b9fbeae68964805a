"""Teaching and analysing, as the widget, the command line and Python all do it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cellwright.core.annotations import Annotations, Region
from cellwright.core.context import Context, ignore
from cellwright.core.image import Image, Window, describe
from cellwright.core.method import AnyMethod, Example, Model
from cellwright.core.recipe import Recipe
from cellwright.core.result import Result, counted
from cellwright.core.settings import Settings
from cellwright.errors import InputError, UsageError
from cellwright.study.clicks import fit_clicks
from cellwright.study.overview import look_over


def teach(
    method: AnyMethod,
    examples: Sequence[Example],
    settings: Settings,
    context: Context,
    earlier: Model | None = None,
) -> Recipe:
    """Fit a method to calibrated, annotated images; with none, make its first guess."""
    examples = [fit_clicks(method, example) for example in examples]
    for example in examples:
        check(method, example)
    # A fit may run the method on its examples, whose layers are not those of the image on show.
    model = method.fit(examples, settings, replace(context, on_layer=ignore), earlier)
    return Recipe(method, settings, model, (*examples,))


def adjust(recipe: Recipe, settings: Settings, context: Context) -> Recipe:
    """Return a recipe with other settings, refitted if the fit depends on those that changed."""
    before, after = recipe.settings.taught(), settings.taught()
    changed = [name for name in after if after[name] != before[name]]
    if not changed:
        return replace(recipe, settings=settings)
    if recipe.examples is None:
        raise UsageError(
            f"Changing {changed[0]} needs the images that taught this recipe, and the copy in an "
            "output folder has none. Use the recipe that was saved while teaching."
        )
    return teach(recipe.method, recipe.examples, settings, context, recipe.model)


def analyse(recipe: Recipe, example: Example, context: Context) -> Result:
    """Survey a calibrated image, run the method on it, and summarise."""
    example = fit_clicks(recipe.method, example)
    check(recipe.method, example)
    survey = recipe.method.survey(example.image, recipe.model, recipe.settings, context)
    return _run(recipe, example, survey, context)


def preview(
    recipe: Recipe, example: Example, window: Window, context: Context
) -> tuple[Result, Window]:
    """Analyse a part of an image with its halo; return the result and the part that it covers."""
    method, image = recipe.method, example.image
    check(method, example)
    whole = context.step(look_over, image, context).sample if image.is_large else image
    survey = method.survey(whole, recipe.model, recipe.settings, context)
    halo = method.halo(survey)
    window = tuple(
        (max(start - halo, 0), min(stop + halo, size))
        for (start, stop), size in zip(window, image.shape, strict=True)
    )
    block = Example(
        context.step(Image.crop, image, window),
        context.step(Annotations.crop, example.annotations, window),
    )
    # A layer alone would not say which part it covers.
    return _run(recipe, block, survey, replace(context, on_layer=ignore)), window


def check(method: AnyMethod, example: Example) -> None:
    """Refuse an image that the method does not take, and annotations that do not fit either."""
    image, marked = example.image, example.annotations
    if len(image.shape) not in method.dimensions:
        raise InputError(
            f'{image.name} is a stack of {image.shape[0]} planes; "{method.name}" needs a single '
            "plane. Project it or, if these are colours or time points, set axes."
        )
    if image.signal and not method.finds_classes:
        raise InputError(f'{image.name} is a FLIM file. Use "flim" for it.')
    for kind, array in marked.label_images().items():
        name = {"locked": "locked cells", "truth": "true labels"}.get(kind, kind)
        if kind not in method.label_images:
            raise InputError(f'"{method.name}" takes no {name}. Leave them out.')
        if array.shape != image.shape:
            raise InputError(
                f"The {name} have {describe(array.shape)} pixels and {image.name} has "
                f"{describe(image.shape)}. Give the {name} that were made on this image."
            )
    if method.strokes and marked.strokes is not None and marked.strokes.max() > max(method.strokes):
        known = ", ".join(f"{value} {mark.title.lower()}" for value, mark in method.strokes.items())
        raise InputError(
            f"The strokes of {image.name} hold the value {marked.strokes.max()}. Use only {known}."
        )
    for click in marked.clicks:
        place = ", ".join(f"{coordinate:g}" for coordinate in click.position)
        if (mark := method.mark(click.kind)) is None:
            raise InputError(
                f'The point at ({place}) has the class "{click.kind}". '
                f"Give each point one of the classes {', '.join(filter(None, method.clicks))}."
            )
        if mark.paired != (click.partner is not None):
            raise InputError(
                f'The point at ({place}) has the class "{click.kind}", which takes '
                f"{'no' if click.partner else 'a'} second point, in the columns y2 and x2."
            )
        if len(click.position) != len(image.shape) or not click.lies_in(image.shape):
            raise InputError(
                f"The point at ({place}){' or its partner' * bool(click.partner)} lies outside "
                f"{image.name}, which has {describe(image.shape)} pixels. "
                "Give points in pixels, in columns "
                f"{'z, ' * (len(image.shape) == 3)}y and x."
            )


def _run(recipe: Recipe, block: Example, survey: object, context: Context) -> Result:
    method = recipe.method
    return conclude(
        method, method.run(block, recipe.model, survey, recipe.settings, context), block
    )


def conclude(method: AnyMethod, result: Result, example: Example) -> Result:
    """Let regions exclude objects, and add up those that count."""
    regions = example.annotations.regions
    if method.finds_classes:
        return replace(result, summary=method.summarise(counted(result.objects)))
    objects, members = _assign_regions(result.objects, regions)
    rows = [
        {"region": name, **method.summarise(counted(objects[inside]))}
        for name, inside in members.items()
    ]
    summary = method.summarise(counted(objects))
    result = replace(result, objects=objects, summary=summary, regions=pd.DataFrame(rows))
    return method.conclude(result, example)


def _assign_regions(
    objects: pd.DataFrame, regions: Sequence[Region]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Place objects by their centres. Return the table, and who lies in each counted region."""
    if not (regions := [region for region in regions if not region.clicked]):
        return objects, {}
    y, x = objects["y"].to_numpy(), objects["x"].to_numpy()
    members: dict[str, np.ndarray] = {}
    left_out = np.zeros(len(objects), bool)
    for region in regions:
        if region.excluded:
            left_out |= region.contains(y, x)
        else:  # Outlines with one name are one region.
            members[region.name] = members.get(region.name, False) | region.contains(y, x)
    names = np.full(len(objects), "", object)
    for name, inside in members.items():
        names[inside] += np.where(names[inside] == "", name, f"; {name}")
    outside = (names == "") & bool(members)
    reasons = np.select(
        [left_out, outside],
        ["in an excluded region", "outside the regions"],
        objects["excluded"].to_numpy(str),
    )
    return objects.assign(excluded=reasons, region=pd.array(names, "str")), members
