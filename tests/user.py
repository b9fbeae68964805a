import numpy as np
from napari.utils._test_utils import read_only_mouse_event
from napari.utils.interactions import (
    mouse_move_callbacks,
    mouse_press_callbacks,
    mouse_release_callbacks,
)


class User:
    """Works the widget of a real viewer through its buttons and layers."""

    def __init__(self, viewer, qtbot, title):
        self.viewer, self._qtbot, self._title = viewer, qtbot, title
        self.open_widget()

    def open_widget(self):
        window = self.viewer.window
        self.dock, self.widget = window.add_plugin_dock_widget("napari-cellwright", self._title)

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

    def drag(self, *places):
        """Press the mouse at the first voxel, pass the others, and let go."""
        layer, dims = self.viewer.layers.selection.active, self.viewer.dims
        world = [tuple(layer.data_to_world(place)) for place in places]
        dims.point = (*dims.point[: -layer.ndim], *world[0])
        steps = [
            ("mouse_press", mouse_press_callbacks, 0),
            *(("mouse_move", mouse_move_callbacks, n) for n in range(1, len(places))),
            ("mouse_release", mouse_release_callbacks, -1),
        ]
        for kind, send, n in steps:
            state = {"pos": np.array(places[n][-2:]), "position": world[n], "is_dragging": True}
            send(layer, read_only_mouse_event(type=kind, dims_displayed=dims.displayed, **state))
        return self.wait()

    def type(self, name, text):
        control = self.widget.form.controls[name]
        control.setText(text)
        control.editingFinished.emit()
        return self.wait()

    @property
    def status(self):
        return self.widget.status.text()
