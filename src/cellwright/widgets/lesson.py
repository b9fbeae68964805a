"""A snapshot of what the viewer holds, and the work that the widget does with it.

Nothing here touches the viewer, so it runs off the main thread.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from cellwright.core.annotations import LABEL_IMAGES, Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image, Window
from cellwright.core.method import AnyMethod, Example, Model
from cellwright.core.recipe import Recipe
from cellwright.core.result import Result
from cellwright.core.settings import Settings
from cellwright.errors import InputError, UntaughtError
from cellwright.io.annotations import digest
from cellwright.io.files import safe_name
from cellwright.study import pipeline
from cellwright.study.batch import Options, run_batch
from cellwright.study.inputs import Input
from cellwright.widgets.source import Source


@dataclass(frozen=True, eq=False)
class Page:
    """An image in the viewer, with what is marked on it."""

    source: Source
    annotations: Annotations

    def same_as(self, other: "Page | Example") -> bool:
        """Say whether nothing has changed. Arrays that are unchanged are the same objects."""
        mine, theirs = self.annotations, other.annotations
        arrays = all(getattr(mine, kind) is getattr(theirs, kind) for kind in LABEL_IMAGES)
        marks = (mine.clicks, mine.regions) == (theirs.clicks, theirs.regions)
        return isinstance(other, Page) and self.source is other.source and arrays and marks

    def example(self, settings: Settings, context: Context) -> Example:
        """Return it calibrated. The image is the same object for as long as it can be."""
        image = context.step(Source.open_image, self.source, settings.reading())
        return Example(context.step(_calibrate, image, settings.acquisition()), self.annotations)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result with all that led to it.

    Attributes
    ----------
    window : Window or None
        The part of the image that it covers, if it is a preview.
    lacking : str
        Why the marks do not teach yet, if they do not; until then they only bind.
    """

    recipe: Recipe
    example: Example
    result: Result
    window: Window | None
    lacking: str

    @property
    def origin(self) -> tuple[int, ...] | None:
        """The image's pixel at which a preview starts."""
        return tuple(start for start, _ in self.window) if self.window else None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the part that it covers."""
        return tuple(b - a for a, b in self.window) if self.window else self.example.image.shape

    @cached_property
    def objects(self) -> pd.DataFrame:
        """The table, in the whole image's coordinates."""
        objects, starts = self.result.objects, reversed(self.origin or ())
        return objects.assign(
            **{a: objects[a] + start for a, start in zip("xyz", starts, strict=False)}
        )

    def in_force(self, source: Source) -> dict[str, str]:
        """Say what holds for the settings that the user left empty, and where it came from."""
        image, origin = self.example.image, "layer" if source.pixel_size else "file"
        size = f"{image.pixel_size}, from the {origin}" if image.pixel_size else "unknown: using px"
        texts = {name: f"{value:g}" for name, value in self.recipe.cutoffs().items()}
        if diameter := self.result.facts.get(f"diameter_{image.unit}"):
            texts["diameter"] = f"{diameter:.3g}{image.unit}, estimated"
        if rate := self.result.facts.get("frequency_mhz"):
            guessed = image.signal and image.signal.guessed
            texts["frequency"] = f"{rate:.4g}MHz, {'assumed' if guessed else 'from the file'}"
        return {"pixel_size": size, **texts}


@dataclass(frozen=True, eq=False)
class Lesson:
    """The settings, the recipe that was loaded if any, and every image that is marked.

    `earlier` is the model of the last result, from which the next fit starts.
    """

    method: AnyMethod
    settings: Settings
    loaded: Recipe | None
    pages: tuple[Page | Example, ...]
    earlier: Model | None = None

    def same_as(self, other: "Lesson") -> bool:
        """Say whether nothing has changed."""
        pages = len(self.pages) == len(other.pages) and all(
            mine.same_as(theirs) if isinstance(mine, Page) else mine is theirs
            for mine, theirs in zip(self.pages, other.pages, strict=True)
        )
        return pages and self.settings == other.settings and self.loaded is other.loaded

    def painted(self) -> set[int]:
        """Return the kinds of stroke that are painted on any image."""
        strokes = [s for page in self.pages if (s := page.annotations.strokes) is not None]
        return {value for value in self.method.strokes if any(value in each for each in strokes)}

    def other_examples(self, chosen: Page | None) -> int:
        """Count the images that teach besides one. A recipe without its examples counts as one."""
        if self.loaded and self.loaded.examples is None:
            return 1
        if self.method.finds_classes:
            return len(self.loaded.examples or ()) if self.loaded else 0
        others = (page for page in self.pages if not (chosen and chosen.same_as(page)))
        return sum(bool(self.method.teaching_part(page.annotations)) for page in others)

    def teach(self, context: Context) -> Recipe:
        """Fit to all examples; but keep a loaded model for as long as they teach what it knows."""
        method, loaded, settings = self.method, self.loaded, self.settings
        if method.finds_classes:  # Until a recipe is loaded, each image has its own.
            if loaded is None:
                return pipeline.teach(method, [], settings, context)
            return pipeline.adjust(loaded, settings, context)
        examples = [p.example(settings, context) if isinstance(p, Page) else p for p in self.pages]
        if loaded is None:
            return pipeline.teach(method, examples, settings, context, self.earlier)
        if loaded.examples is None:
            return pipeline.adjust(loaded, settings, context)
        if self._taught_by(examples) != self._taught_by(loaded.examples):
            return pipeline.teach(method, examples, settings, context, self.earlier or loaded.model)
        return pipeline.adjust(replace(loaded, examples=tuple(examples)), settings, context)

    def train(self, context: Context) -> Model:
        """Fit to all examples, on from the latest model."""
        examples = [
            p.example(self.settings, context) if isinstance(p, Page) else p for p in self.pages
        ]
        earlier = self.earlier or (self.loaded.model if self.loaded else None)
        return pipeline.teach(self.method, examples, self.settings, context, earlier).model

    def recipe_to_save(self, page: Page | None, context: Context) -> Recipe:
        """Return all that was taught. Cut-offs that are an image's own become the recipe's."""
        taught = self.loaded and not self.loaded.is_first_guess
        marked = self.pages and not self.method.finds_classes
        if self.method.learns_unmarked and page and not taught and not marked:
            example = page.example(self.settings, context)
            return pipeline.teach(self.method, [example], self.settings, context)
        return self.teach(context)

    def analyse(self, page: Page, window: Window | None, context: Context) -> Outcome:
        """Teach, and analyse one image or the part of it in `window`."""
        teaching = tuple(p for p in self.pages if self.method.teaching_part(p.annotations))
        # Corrections of one image must not set cut-offs for the next.
        lesson = (
            replace(self, pages=teaching)
            if self.method.learns_unmarked and not self.loaded
            else self
        )
        try:
            recipe, lacking = lesson.teach(context), ""
        except UntaughtError as error:
            try:
                recipe, lacking = replace(self, pages=()).teach(context), str(error)
            except UntaughtError:
                raise error from None
        if recipe.examples is None and self.method.teaching_part(page.annotations):
            lacking = (
                "This recipe came without its examples, so marks correct this image and teach "
                "nothing. To start afresh from them, press Only this one."
            )
        example = page.example(self.settings, context)
        if window is None:
            result = pipeline.analyse(recipe, example, context)
        else:
            result, window = pipeline.preview(recipe, example, window, context)
        return Outcome(recipe, example, result, window, lacking)

    def export(self, page: Page, path: Path, overwrite: bool, context: Context) -> Path:
        """Add one image's results to an output folder, as `cellwright run` would."""
        recipe = self.teach(context)
        image = context.step(Source.open_image, page.source, self.settings.reading())
        shown = Input(
            safe_name(image.name),
            image,
            page.annotations,
            complete=True,
            origin=page.source.whole_file,
        )
        results = run_batch(recipe, [shown], Options(path, overwrite), context)
        if results.failures:
            raise InputError(results.failures[shown.name])
        return path

    def _taught_by(self, examples: Sequence[Example]) -> list[str]:
        teaching = (self.method.teaching_part(each.annotations) for each in examples)
        return sorted(digest(annotations) for annotations in teaching if annotations)


def _calibrate(image: Image, acquisition: Settings) -> Image:
    return acquisition.calibrate(image)
