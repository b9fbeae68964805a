import gc
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from filelock import FileLock
from hypothesis import settings
from npe2 import PluginManifest
from scipy import ndimage as ndi
from typer.testing import CliRunner
from user import User

import cellwright
from cellwright import samples
from cellwright.algorithms.interfaces import seams
from cellwright.cli import app

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="module", autouse=True)
def _quick_collections():
    """napari collects garbage whenever a layer goes. Spare it all that the libraries hold."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    if "CELLWRIGHT_DATA" not in os.environ:
        pytest.skip("CELLWRIGHT_DATA does not name a folder of real images")
    return Path(os.environ["CELLWRIGHT_DATA"])


@pytest.fixture(scope="session")
def ki67():
    return samples.ki67(1, (320, 400))


@pytest.fixture(scope="session")
def other_ki67():
    return samples.ki67(2, (320, 400))


@pytest.fixture(scope="session")
def recipe(ki67):
    return cellwright.fit("stain", ki67.rgb, strokes=ki67.strokes, diameter="28px")


@pytest.fixture
def files(tmp_path, monkeypatch, ki67, other_ki67):
    """Work in a folder that holds a.tif with strokes.tif, and b.tif."""
    monkeypatch.chdir(tmp_path)
    for name, array in (("a", ki67.rgb), ("strokes", ki67.strokes), ("b", other_ki67.rgb)):
        tifffile.imwrite(f"{name}.tif", array)
    return tmp_path


@pytest.fixture
def cli():
    def call(line, *more, status=0):
        result = CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return call


class Bricks:
    """A wall of 2 x 4 x 4 cubic cells, 24 pixels wide, in empty space."""

    def __init__(self):
        cubes = np.arange(1, 33).reshape(2, 4, 4)
        self.truth = np.pad(np.kron(cubes, np.ones((24,) * 3, int)), 16)
        self.settings = {"axes": "ZYX", "diameter": "30px"}

    def centre(self, cell):
        return tuple(np.argwhere(self.truth == cell).mean(axis=0).round().astype(int).tolist())

    def image(self, fused=(), cut=()):
        """Leave out the wall between each pair in `fused`, and halve each cell in `cut`."""
        drawn = self.truth.copy()
        for a, b in fused:
            drawn[drawn == b] = a
        for cell in cut:
            drawn[..., self.centre(cell)[2] :][drawn[..., self.centre(cell)[2] :] == cell] += 100
        light = ndi.gaussian_filter(200.0 * seams(drawn) + 15 * (drawn > 0), 1) + 2
        return np.random.default_rng(0).poisson(light).astype(np.uint16)

    def strokes(self, *lines):
        """Paint, for each (value, start, end), three pixels wide in the plane of the start."""
        strokes = np.zeros(self.truth.shape, np.uint16)
        for value, start, end in lines:
            for z, y, x in np.linspace(start, end, 60).round().astype(int):
                strokes[z, y - 1 : y + 2, x - 1 : x + 2] = value
        return strokes


@pytest.fixture(scope="session")
def bricks():
    return Bricks()


@pytest.fixture(scope="session")
def trained(tmp_path_factory, worker_id):
    """A recipe of `coloc`, briefly trained on single positives in the left half of a field."""
    own = tmp_path_factory.getbasetemp()
    path = (own if worker_id == "master" else own.parent) / "trained.cellwright"
    with FileLock(path.with_suffix(".lock")):  # One of pytest's workers trains for all.
        if not path.exists():
            specimen = samples.neurons(0, (512, 1024), {"cFos": 2, "PV": 1, "SST": 1})
            left = np.broadcast_to(np.arange(1024) < 512, (512, 1024))
            marks = {"points": specimen.cells.query("x < 511.5"), "regions": left}
            cellwright.fit("coloc", specimen.image(), **marks, epochs=10, output=path)
    return cellwright.load_recipe(path)


@pytest.fixture
def title():
    return "Stain per cell"


@pytest.fixture
def plugins(npe2pm):
    for name in ("napari", "napari-cellwright"):
        npe2pm.register(PluginManifest.from_distribution(name))


@pytest.fixture
def user(make_napari_viewer, qtbot, plugins, title):
    user = User(make_napari_viewer(show=True), qtbot, title)
    yield user
    user.wait()
