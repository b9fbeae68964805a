import os
from pathlib import Path

import pytest
import tifffile
from hypothesis import settings
from typer.testing import CliRunner

import cellwright
from cellwright import samples
from cellwright.cli import app

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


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
