import numpy as np
import pytest
from npe2 import PluginManifest


class User:
    """Works the widget of a real viewer through its buttons and layers."""

    def __init__(self, viewer, qtbot):
        self.viewer, self._qtbot = viewer, qtbot
        self.open_widget()

    def open_widget(self):
        self.dock, self.widget = self.viewer.window.add_plugin_dock_widget("napari-cellwright")

    def wait(self):
        """Let the work finish, and return the table on show."""
        self._qtbot.waitUntil(lambda: not self.widget.busy, timeout=180_000)
        return self.widget.outcome and self.widget.outcome.result.objects

    def press(self, title):
        self.widget.toolbox.buttons[title].click()
        return self.viewer.layers.selection.active

    def paint(self, strokes):
        """Go over some strokes with a fine brush, one kind after the other."""
        for value, title in enumerate(("Stain", "Background", "Counterstain"), 1):
            if (strokes == value).any():
                layer = self.press(title)
                assert layer.mode == "paint"
                layer.brush_size = 3
                with layer.block_history():
                    for point in np.argwhere(strokes == value)[::7]:
                        layer.paint(point, layer.selected_label)
        return self.wait()

    def type(self, name, text):
        control = self.widget.form.controls[name]
        control.setText(text)
        control.editingFinished.emit()
        return self.wait()

    @property
    def status(self):
        return self.widget.status.text()


@pytest.fixture
def user(make_napari_viewer, qtbot, npe2pm):
    for name in ("napari", "napari-cellwright"):
        npe2pm.register(PluginManifest.from_distribution(name))
    user = User(make_napari_viewer(show=True), qtbot)
    yield user
    user.wait()
