import napari
import pytest
from cases import case_of
from user import User

from cellwright.methods import NAMES


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        mark = item.get_closest_marker("slow_beyond")
        if mark and item.callspec.params["case"] not in mark.args:
            item.add_marker("slow")


@pytest.fixture(params=NAMES)
def case(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return case_of(request.param)


@pytest.fixture
def title(case):
    return case.title


@pytest.fixture(scope="module")
def viewer(qapp):
    """One window for many tests, since a new one takes longer than most of them."""
    viewer = napari.Viewer()
    viewer.window.resize(900, 600)
    yield viewer
    viewer.close()


@pytest.fixture
def user(viewer, qtbot, plugins, title):
    user = User(viewer, qtbot, title)
    yield user
    user.wait()
    for name in list(viewer.window.dock_widgets):
        viewer.window.remove_dock_widget(viewer.window.dock_widgets[name])
    viewer.layers.clear()
    viewer.dims.ndisplay, viewer.dims.order = 2, (0, 1)
