"""Build the method of CONTRIBUTING.md in a copy of the package, and use all that it gets."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
import yaml

import cellwright

PAGE = (Path(__file__).parent.parent / "CONTRIBUTING.md").read_text("utf-8")
USE = """
from pathlib import Path
import napari, tifffile
from qtpy.QtTest import QTest
from cellwright.cli import app

viewer = napari.Viewer()
viewer.open("images/0.tif", plugin="napari")
_, widget = viewer.window.add_plugin_dock_widget("napari-cellwright", "Bright specks")
widget.toolbox.buttons["Speck"].click()
viewer.layers.selection.active.data_setitem(tifffile.imread("strokes.tif").nonzero(), 1)
widget.export(Path("widget"))
while widget.busy:
    QTest.qWait(20)
print(widget.results.summary.text())
viewer.close()
for line in (
    "fit specks images/0.tif --strokes strokes.tif -o a.cellwright",
    "run a.cellwright images --samples sheet.csv --workers 2 -o batch",
    "run a.cellwright images --block 64 -o blocks",
    "sweep a.cellwright images/0.tif --over share=0.3:0.9:3 -o sweep",
):
    assert not app(line.split(), standalone_mode=False), line
"""


def build(package):
    shutil.copytree(Path(cellwright.__file__).parent, package)
    for name, code in re.findall(r"`src/cellwright/(\S+)`:\n\n```python\n(.*?)```", PAGE, re.S):
        (package / name).write_text(code, "utf-8")
    names = package / "methods/__init__.py"
    names.write_text(names.read_text().replace("NAMES = (", 'NAMES = ("specks", '))
    manifest = yaml.safe_load((package / "napari.yaml").read_text("utf-8"))
    for kind, entries in yaml.safe_load(re.search("```yaml(.*?)```", PAGE, re.S)[1]).items():
        manifest["contributions"][kind] += entries
    (package / "napari.yaml").write_text(yaml.safe_dump(manifest))


def test_it_gets_a_widget_a_command_a_sweep_and_a_batch(tmp_path):
    build(tmp_path / "cellwright")
    (tmp_path / "images").mkdir()
    counts = [4, 5, 4, 9, 8, 9]
    for index, count in enumerate(counts):
        pixels = np.full((40, 200), 10 + index, np.uint8)
        for n in range(count):
            pixels[10:14, 20 * n + 5 : 20 * n + 9] += 100 if n else 70
        tifffile.imwrite(tmp_path / f"images/{index}.tif", pixels)
    tifffile.imwrite(tmp_path / "strokes.tif", np.pad([[1]], ((11, 28), (26, 173))).astype("u1"))
    sheet = pd.DataFrame({"image": range(6), "group": [*"aaabbb"]})
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    done = subprocess.run(
        [sys.executable, "-c", USE],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "4 found" in done.stdout

    def table(name):
        return pd.read_csv(tmp_path / f"{name}.csv")

    assert table("widget/objects")["area_px2"].tolist() == [16] * 4
    assert table("batch/images")["count"].tolist() == counts
    assert table("blocks/images")["count"].tolist() == counts
    assert table("batch/comparison").set_index("measure")["p_value"]["count"] < 0.01
    assert table("sweep/sweep")["count"].tolist() == [4, 4, 3]
