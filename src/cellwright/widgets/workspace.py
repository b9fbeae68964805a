"""What teaches: the marked images of a viewer, those that were closed, and a loaded recipe."""

from contextlib import suppress
from typing import Any

from napari.layers import Image as ImageLayer

from cellwright.core.annotations import Annotations
from cellwright.core.method import AnyMethod, Example, Model
from cellwright.core.recipe import Recipe
from cellwright.core.settings import Settings
from cellwright.errors import InputError
from cellwright.widgets.image_layers import as_layer
from cellwright.widgets.lesson import Lesson, Page
from cellwright.widgets.marks import MarkLayers
from cellwright.widgets.roles import Roles, is_result
from cellwright.widgets.subject import Subject


class Workspace:
    """Keeps each image's marks in one place: in its layers while it is open, else on a shelf.

    An image is recognised by its pixels, so it gets its marks back when it is opened again.
    """

    def __init__(self, viewer: Any, method: AnyMethod) -> None:
        self._viewer, self._method = viewer, method
        self.roles = Roles(viewer, method.name)
        self.marks = MarkLayers(viewer, method, self.roles)
        self._loaded: Recipe | None = None
        self._subjects: dict[str, Subject] = {}
        self._open: dict[str, Page] = {}
        self._shelf: dict[str, Page | Example] = {}
        self._viewed: dict[str, Any] = {}
        self._set_aside: set[str] = set()
        self._models: dict[bool, Model] = {}  # The latest, for samples and for the user's images.

    def image_layers(self) -> list[Any]:
        """Return the viewer's images, from the bottom up."""
        return [
            layer
            for layer in self._viewer.layers
            if isinstance(layer, ImageLayer) and not is_result(layer)
        ]

    def subject(self, layer: Any, axes: str | None) -> Subject:
        """Return the image that a layer now shows; the same object while it is the same image."""
        new = Subject(self._viewer, layer, axes, self._method)
        if new.key not in self._subjects or not new.same_as(self._subjects[new.key]):
            self._subjects[new.key] = new
        self._subjects[new.key].alike = new.alike
        self.marks.adopt_strokes(new)
        return self._subjects[new.key]

    def reread(self, layer: Any) -> None:
        """Drop what is known of a layer's pixels."""
        for subject in self._subjects.values():
            if layer in subject.layers:
                subject.reread()

    def focus(self, subject: Subject) -> None:
        """Turn to an image: show it with its own layers, and let its marks teach."""
        self._shelve_closed()
        self._unshelve(subject)
        self._set_aside.discard(subject.key)
        self._viewed[subject.key] = subject.layer
        self.roles.show_only(subject.key, self._viewed)

    def read(self, chosen: Subject | None, settings: Settings) -> tuple[Lesson, Page | None]:
        """Take a snapshot for the worker: the lesson, and the chosen image's page."""
        self._shelve_closed()
        self._discover(settings.reading().axes)
        self._open = {
            key: Page(subject.source, marked)
            for key, subject in self._subjects.items()
            if (marked := self.marks.read(subject))
        }
        page = self._open.get(chosen.key, Page(chosen.source, Annotations())) if chosen else None
        # A sample is no part of the user's study: it neither teaches it nor learns from it.
        shelved = dict(self._shelf)
        keys = [
            k for k in self._open if k not in self._set_aside and not self._subjects[k].is_sample
        ]
        if chosen and chosen.is_sample:
            shelved = {key: each for key, each in shelved.items() if isinstance(each, Example)}
            keys = [key for key in self._open if key == chosen.key]
        teaching = shelved | {key: self._open[key] for key in keys}
        earlier = self._models.get(bool(chosen and chosen.is_sample))
        return Lesson(self._method, settings, self._loaded, (*teaching.values(),), earlier), page

    def note(self, subject: Subject, model: Model) -> None:
        """Remember the model of the result on show."""
        self._models[subject.is_sample] = model

    def note_training(self, subject: Subject, model: Model) -> None:
        """Go on from a model that was just trained. The examples of a loaded recipe stay."""
        self._loaded = None
        self.note(subject, model)

    def forget(self, chosen: Subject | None) -> None:
        """Let only one image teach. Other open ones keep their layers, and teach when chosen."""
        self._loaded, self._shelf, self._models = None, {}, {}
        self._set_aside = self._subjects.keys() - {chosen.key if chosen else ""}

    def load(self, recipe: Recipe) -> None:
        """Go on from a recipe. Its marks return to their images, where those are open."""
        self._shelve_closed()
        self._loaded = recipe
        self._shelf = {f"example {n}": each for n, each in enumerate(recipe.examples or ())}
        self._models = {}
        if not self.image_layers() and not self._method.finds_classes:
            for example in recipe.examples or ():
                data, properties = as_layer(example.image, in_colour=not self._method.fluorescent)
                self._viewer.add_image(data, **properties)
        for layer in self.image_layers():
            with suppress(InputError):  # It is told when that image is chosen.
                self._unshelve(self.subject(layer, recipe.settings.reading().axes))

    def _discover(self, axes: str | None) -> None:
        """Find the images that were marked before this widget was opened."""
        roles = filter(None, map(self.roles.of, self._viewer.layers))
        known = {key.split()[0] for key in self._subjects}
        unknown = {image.split()[0] for image, _ in roles} - known
        for layer in self.image_layers():
            if str(layer.unique_id) in unknown:
                self.subject(layer, axes)

    def _shelve_closed(self) -> None:
        layers = self.image_layers()
        for key in [key for key, each in self._subjects.items() if each.layer not in layers]:
            subject, page = self._subjects.pop(key), self._open.pop(key, None)
            self._viewed.pop(key, None)
            self.marks.forget(key)
            if page and not subject.is_sample and key not in self._set_aside:
                self._shelf[key] = page

    def _unshelve(self, subject: Subject) -> None:
        for key, shelved in list(self._shelf.items()):
            image = shelved.image if isinstance(shelved, Example) else shelved.source.image
            if image.same_pixels(subject.source.image):
                del self._shelf[key]
                self.roles.move(key, subject.key)
                self.marks.restore(subject, shelved.annotations)
