"""The controls that choose layers: keeping them filled, and reading what they say."""

from functools import partial
from typing import Any

from napari.layers import Image as ImageLayer

from cellwright.core.method import AnyMethod
from cellwright.core.settings import Settings
from cellwright.widgets.marks import KINDS
from cellwright.widgets.panel import Panel
from cellwright.widgets.subject import Subject
from cellwright.widgets.workspace import Workspace

_NOT_A_SPECIMEN = ("blank", "strokes", "labels")


class Pickers:
    """The image, the images among the settings, and the user's own annotation layers."""

    def __init__(self, viewer: Any, method: AnyMethod, panel: Panel, workspace: Workspace) -> None:
        self._viewer, self._panel, self._workspace = viewer, panel, workspace
        self._model = method.settings_type
        self._joins_layers = method.joins_layers or not method.fluorescent
        panel.other_channels.ticked.connect(self._use_as_channel)
        self._subject: Subject | None = None
        for role, choice in panel.own_layers.items():
            choice.edited.connect(partial(self._use_own_layer, role))

    def list_images(self, *, follow: bool) -> None:
        """Offer the viewer's images. With `follow`, one that was just opened is chosen."""
        picker, images = self._panel.image, self._workspace.image_layers()
        known, options = picker.values(), [(layer.name, layer) for layer in images]
        picker.offer(options)
        self._panel.form.offer_images(options)
        specimens = [i for i in images if not any(w in i.name.lower() for w in _NOT_A_SPECIMEN)]
        if self._joins_layers:  # The others are channels of the first.
            specimens = [i for i in specimens if i.blending != "additive" or i.rgb] or specimens[:1]
        if follow and (opened := [layer for layer in reversed(specimens) if layer not in known]):
            picker.set_value(max(opened, key=lambda layer: layer.rgb))

    def subject(self) -> Subject | None:
        """Return the chosen image."""
        layer, axes = self._panel.image.value(), self._panel.form.reading().axes
        self._subject = None if layer is None else self._workspace.subject(layer, axes)
        return self._subject

    def list_for(self, subject: Subject) -> None:
        """Offer an image's channels, and the layers that could annotate it."""
        roles = self._workspace.roles
        self._panel.form.offer_channels(subject.channels(self._panel.form.reading()))
        others, usable = self._panel.other_channels, bool(subject.alike)
        others.offer(subject.alike, [layer for layer in subject.layers if layer != subject.layer])
        self._panel.form.sections["input"].setRowVisible(others, usable)
        for role, choice in self._panel.own_layers.items():
            current = roles.find(subject.key, role)
            free = (each for each in self._viewer.layers if roles.is_free(each) or each == current)
            options = [(each.name, each) for each in free if isinstance(each, KINDS[role])]
            choice.offer([("none", None), *options])
            choice.set_value(current)

    def settings(self) -> Settings:
        """Return the form's settings, with an image for each layer that is chosen among them."""
        form = self._panel.form
        values = form.values()
        for name in self._model.image_settings():
            if isinstance(layer := values[name], ImageLayer):
                values[name] = self._workspace.subject(layer, form.reading().axes).source.image
                if form.keep(name, values[name]) and layer != self._panel.image.value():
                    layer.visible = False  # It would lie over the specimen.
        settings: Settings = self._model().changed(values)
        return settings

    def _use_as_channel(self, layer: Any, wanted: bool) -> None:
        if self._subject:
            self._subject.use_as_channel(self._viewer, layer, wanted=wanted)
            self._panel.form.edited.emit()

    def _use_own_layer(self, role: str) -> None:
        if self._subject:
            layer = self._panel.own_layers[role].value()
            self._workspace.roles.assign(layer, self._subject.key, role)
            self._panel.form.edited.emit()
