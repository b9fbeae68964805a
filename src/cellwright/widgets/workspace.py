"""The images of a viewer with their marks, and the recipe that was loaded: what is taught."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer

from cellwright.core.image import Image
from cellwright.core.method import AnyMethod
from cellwright.core.recipe import Recipe
from cellwright.widgets.lesson import Lesson, Page
from cellwright.widgets.marks import MarkLayers
from cellwright.widgets.roles import Roles
from cellwright.widgets.subject import Subject


class Workspace:
    """Remembers each marked image, also after it is closed, until it is told to forget."""

    def __init__(self, viewer: Any, method: AnyMethod) -> None:
        self._viewer, self._method = viewer, method
        self.roles = Roles(viewer, method.name)
        self.marks = MarkLayers(viewer, method, self.roles)
        self.loaded: Recipe | None = None
        self._subjects: dict[str, Subject] = {}
        self._pages: dict[str, Page] = {}
        self._images: dict[str, Image] = {}
        self._viewed: dict[str, Any] = {}
        self._set_aside: set[str] = set()
        self._restored: set[str] = set()

    def image_layers(self) -> list[Any]:
        """Return the viewer's images, from the bottom up."""
        return [layer for layer in self._viewer.layers if isinstance(layer, ImageLayer)]

    def subject(self, layer: Any, axes: str | None) -> Subject:
        """Return the image that a layer now shows; the same object while it is the same image."""
        new = Subject(self._viewer, layer, axes, max(self._method.dimensions))
        if new.key not in self._subjects or not new.same_as(self._subjects[new.key]):
            self._subjects[new.key] = new
        self.marks.adopt_strokes(new)
        return self._subjects[new.key]

    def reread(self, layer: Any) -> None:
        """Drop what is known of a layer's pixels."""
        for key, subject in self._subjects.items():
            if subject.layer == layer:
                subject.reread()
                self._images.pop(key, None)

    def read(
        self, subject: Subject | None, values: Mapping[str, Any]
    ) -> tuple[Lesson, Page | None]:
        """Take a snapshot for the worker: the lesson, and the chosen image's page."""
        images = {name: values[name] for name in self._method.settings_type.image_settings()}
        settings = self._method.settings_type().changed({**values, **dict.fromkeys(images)})
        settings = settings.changed({n: self._image(v, settings.axes) for n, v in images.items()})
        layers = self.image_layers()
        owners = {
            role[0].split()[0] for each in self._viewer.layers if (role := self.roles.of(each))
        }
        for each in layers:  # Images that were marked before this widget was opened.
            if str(each.unique_id) in owners and all(
                s.layer != each for s in self._subjects.values()
            ):
                self.subject(each, settings.axes)
        page = None
        for key, each in list(self._subjects.items()):
            if each.layer not in layers:
                del self._subjects[key]
                self._images.pop(key, None)
                self._viewed.pop(key, None)
                continue
            marked = self.marks.read(each)
            if marked and key not in self._set_aside:
                self._pages[key] = Page(each.source, marked)
            else:
                self._pages.pop(key, None)
            if each is subject:
                page = Page(each.source, marked)
        return Lesson(self._method, settings, self.loaded, (*self._pages.values(),)), page

    def focus(self, subject: Subject) -> None:
        """Turn to an image: show it with its own layers, and let its marks teach."""
        self._set_aside.discard(subject.key)
        self._restore_marks(subject)
        self._viewed[subject.key] = subject.layer
        self.roles.show_only(subject.key, self._viewed)

    def other_examples(self, subject: Subject | None) -> int:
        """Count the images that teach besides one: open ones, closed ones and the recipe's."""
        own = {subject.key} if subject else set()
        pages = [self._pages[key] for key in self._pages.keys() - own]
        count = sum(bool(self._method.teaching_part(page.annotations)) for page in pages)
        if self.loaded and not self.loaded.is_first_guess:
            count += len(self.loaded.examples or [None]) - len(self._restored & self._pages.keys())
        return count

    def set_aside_others(self, subject: Subject | None) -> None:
        """Let no other open image teach until it is chosen again. Its layers stay."""
        self._set_aside = self._subjects.keys() - {subject.key if subject else ""}

    def forget(self) -> None:
        """Drop the loaded recipe's model, and the images that were closed."""
        self.loaded, self._restored = None, set()
        self._pages = {key: page for key, page in self._pages.items() if key in self._subjects}

    def load(self, recipe: Recipe) -> None:
        """Continue from a recipe. Its marks return to their images, where those are open."""
        self.forget()
        self.loaded = recipe
        if not self.image_layers():
            for example in recipe.examples or ():
                _add_image(self._viewer, example.image)
        for layer in self.image_layers():
            self._restore_marks(self.subject(layer, recipe.settings.axes))

    def _restore_marks(self, subject: Subject) -> None:
        """If an unmarked image is one of the loaded recipe's examples, bring back its marks."""
        if self.loaded and (saved := self.loaded.annotations_of(subject.source.bare_image())):
            self._restored.add(subject.key)
            if not self.marks.read(subject):
                self.marks.restore(subject, saved)

    def _image(self, chosen: Any, axes: str | None) -> Image | None:
        if not isinstance(chosen, ImageLayer):
            kept: Image | None = chosen
            return kept
        subject = self.subject(chosen, axes)
        if subject.key not in self._images:
            self._images[subject.key] = subject.source.bare_image()
        return self._images[subject.key]


def _add_image(viewer: Any, image: Image) -> None:
    rgb = image.channel_count == 3
    data = np.moveaxis(image.pixels, 0, -1) if rgb else image.pixels.squeeze()
    calibration = {"scale": image.spacing, "units": "um"} if image.pixel_size else {}
    viewer.add_image(data, name=image.name, rgb=rgb, **calibration)
