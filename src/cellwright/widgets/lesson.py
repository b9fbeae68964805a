"""A snapshot of what the viewer holds, and the work that the widget does with it.

Nothing here touches the viewer, so it runs off the main thread.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image, Window
from cellwright.core.method import AnyMethod, Example
from cellwright.core.recipe import Recipe
from cellwright.core.result import Result
from cellwright.core.settings import Settings
from cellwright.errors import InputError, UntaughtError
from cellwright.io.annotations import digest
from cellwright.io.files import safe_name
from cellwright.io.folder import OutputFolder
from cellwright.study import pipeline
from cellwright.study.batch import run_batch
from cellwright.study.inputs import Input
from cellwright.widgets.subject import Source


@dataclass(frozen=True, eq=False)
class Page:
    """An image in the viewer, with what is marked on it."""

    source: Source
    annotations: Annotations

    def same_as(self, other: "Page") -> bool:
        """Say whether nothing has changed. Arrays that are unchanged are the same objects."""
        mine, theirs = self.annotations, other.annotations
        arrays = mine.strokes is theirs.strokes and mine.labels is theirs.labels
        marks = (mine.clicks, mine.regions) == (theirs.clicks, theirs.regions)
        return self.source is other.source and arrays and marks

    def example(self, settings: Settings, context: Context) -> Example:
        """Return it calibrated. The image is the same object for as long as it can be."""
        image = context.step(Source.open_image, self.source)
        return Example(context.step(_calibrate, image, settings.acquisition()), self.annotations)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result with all that led to it.

    Attributes
    ----------
    window : Window or None
        The part of the image that it covers, if it is a preview.
    lacking : str
        What must still be painted before the strokes can teach; until then they only bind.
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

    def in_force(self, source: Source) -> dict[str, str]:
        """Say what holds for the settings that the user left empty, and where it came from."""
        image, origin = self.example.image, "layer" if source.pixel_size else "file"
        size = f"{image.pixel_size}, from the {origin}" if image.pixel_size else "unknown: using px"
        texts = {name: f"{value:g}" for name, value in self.recipe.cutoffs().items()}
        if diameter := self.result.facts.get(f"diameter_{image.unit}"):
            texts["diameter"] = f"{diameter:.3g}{image.unit}, estimated"
        return {"pixel_size": size, **texts}


@dataclass(frozen=True, eq=False)
class Lesson:
    """The settings, the recipe that was loaded if any, and every image that is marked."""

    method: AnyMethod
    settings: Settings
    loaded: Recipe | None
    pages: tuple[Page, ...]

    def same_as(self, other: "Lesson") -> bool:
        """Say whether nothing has changed."""
        pages = len(self.pages) == len(other.pages) and all(
            map(Page.same_as, self.pages, other.pages)
        )
        return pages and self.settings == other.settings and self.loaded is other.loaded

    def painted(self) -> set[int]:
        """Return the kinds of stroke that are painted on any image."""
        strokes = [s for page in self.pages if (s := page.annotations.strokes) is not None]
        return {value for value in self.method.strokes if any(value in each for each in strokes)}

    def teach(self, context: Context) -> Recipe:
        """Fit to all examples; but keep a loaded model for as long as nothing is added to it."""
        examples = [page.example(self.settings, context) for page in self.pages]
        if self.loaded is None:
            return pipeline.teach(self.method, examples, self.settings, context)
        old = self.loaded.examples or ()
        merged = list({each.image.fingerprint: each for each in (*old, *examples)}.values())
        if self._taught_by(merged) != self._taught_by(old):
            return pipeline.teach(self.method, merged, self.settings, context, self.loaded.model)
        recipe = pipeline.adjust(self.loaded, self.settings, context)
        return recipe if recipe.examples is None else replace(recipe, examples=tuple(merged))

    def analyse(self, page: Page, window: Window | None, context: Context) -> Outcome:
        """Teach, and analyse one image or the part of it in `window`."""
        try:
            recipe, lacking = self.teach(context), ""
        except UntaughtError as error:
            recipe, lacking = replace(self, pages=()).teach(context), str(error)
        example = page.example(self.settings, context)
        if window is None:
            result = pipeline.analyse(recipe, example, context)
        else:
            result, window = pipeline.preview(recipe, example, window, context)
        return Outcome(recipe, example, result, window, lacking)

    def export(self, page: Page, path: Path, overwrite: bool, context: Context) -> Path:
        """Add one image's results to an output folder, as `cellwright run` would."""
        recipe, image = self.teach(context), context.step(Source.open_image, page.source)
        shown = Input(safe_name(image.name), image, page.annotations, complete=True)
        folder = OutputFolder(path, recipe, overwrite=overwrite)
        results = run_batch(recipe, [shown], folder, context)
        if results.failures:
            raise InputError(results.failures[shown.name])
        return path

    def _taught_by(self, examples: Sequence[Example]) -> list[str]:
        teaching = (self.method.teaching_part(each.annotations) for each in examples)
        return [digest(annotations) for annotations in teaching if annotations]


def _calibrate(image: Image, acquisition: Settings) -> Image:
    return acquisition.calibrate(image)
