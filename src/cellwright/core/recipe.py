"""A method with its settings and all that it was taught."""

from dataclasses import dataclass

from cellwright.core.annotations import Annotations
from cellwright.core.image import Image
from cellwright.core.method import AnyMethod, Example, Model
from cellwright.core.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """All that decides the numbers for an image.

    Attributes
    ----------
    examples : tuple of Example, or None
        What the model was fitted to. None where they were left out, as in an output folder.
    """

    method: AnyMethod
    settings: Settings
    model: Model
    examples: tuple[Example, ...] | None = ()

    @property
    def is_first_guess(self) -> bool:
        """Whether nothing was taught."""
        if self.method.finds_classes:
            return self.examples == ()
        if not self.method.has_learnt(self.model):
            return True
        parts = (self.method.teaching_part(each.annotations) for each in self.examples or ())
        return self.examples is not None and not any(parts)

    def annotations_of(self, image: Image) -> Annotations:
        """Return what was marked on an image while teaching, if it was one of the examples."""
        for example in reversed(self.examples or ()):
            if example.image.same_pixels(image):
                return example.annotations
        return Annotations()

    def cutoffs(self) -> dict[str, float]:
        """Return the cut-offs in force, by the name of the setting that moves each."""
        return self.method.cutoffs(self.model, self.settings)

    def __repr__(self) -> str:
        chosen = self.settings.model_dump(exclude_defaults=True)
        return f"<Recipe for {self.method.name}: {chosen}, {len(self.examples or ())} examples>"
