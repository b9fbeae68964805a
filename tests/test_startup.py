"""What starting costs, in modules and not in seconds; and where compiled kernels are kept."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cellwright

HEAVY = {"torch", "napari", "qtpy", "dask", "distributed", "bioio_base", "sklearn", "xarray"}
SAMPLES = Path(__file__).parent.parent / "sample_data"


def python(code, **options):
    line = [sys.executable, "-c", code]
    return subprocess.run(line, capture_output=True, text=True, check=True, **options).stdout


def loaded_by(code):
    return {*python(f"import sys\n{code}\nprint(*sys.modules)").split()}


def test_naparis_discovery_loads_nothing():
    modules = loaded_by("import npe2; npe2.PluginManifest.from_distribution('napari-cellwright')")
    assert not modules & {*HEAVY, "numba", "pandas", "cellwright.widgets"}


@pytest.mark.parametrize(
    ("method", "image"),
    [("stain", "ki67.tif"), ("membrane", "embryo.tif"), ("fish", "genes/donor_1.ome.tif")],
)
def test_a_small_image_needs_no_heavy_library(tmp_path, method, image):
    call = f"cellwright.run({method!r}, {str(SAMPLES / image)!r}, output={str(tmp_path)!r})"
    assert not loaded_by(f"import cellwright; {call}") & HEAVY


@pytest.mark.skipif(sys.platform != "linux", reason="The user's cache is found in Linux's way")
@pytest.mark.parametrize("has_a_home", [True, False])
def test_kernels_of_a_package_that_cannot_be_written(tmp_path, has_a_home):
    package = tmp_path / "cellwright"
    shutil.copytree(Path(cellwright.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "algorithms/__pycache__").touch()  # Unlike permissions, this stops root too.
    (tmp_path / "home").mkdir() if has_a_home else (tmp_path / "home").touch()
    places = {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "home")}
    code = (
        "import numpy; from cellwright.algorithms import photons\n"
        "photons.pooled_decays(numpy.ones((2, 2, 2))); print(len(photons._pool.stats.cache_hits))"
    )
    hits = [python(code, env=os.environ | places | {"NUMBA_CACHE_DIR": ""}) for _ in range(2)]
    assert [int(each) for each in hits] == [0, has_a_home]
