"""What is no algorithm: starting, opening files, exporting, and long tables. It needs a screen."""

import subprocess
import sys
from functools import partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import PIL.Image
import roifile
import tifffile
from material import COMMAND, DATA, print_table, race, seconds
from qtpy.QtWidgets import QApplication
from skimage import measure

import cellwright
from cellwright import samples
from cellwright.core.result import Result
from cellwright.io.images import read_scenes
from cellwright.widgets.lesson import Outcome
from cellwright.widgets.result_panel import ResultPanel

SAMPLES = Path(__file__).parent.parent / "sample_data"
LEVEL = 1  # The target where we only call the peer.
SMALL = {
    "ki67": "ki67.tif",
    "embryo": "embryo.tif",
    "fret": "fret/treated.ptu",
    "genes": "genes/donor_1.ome.tif",
    "neurons": "neurons.ome.tif",
}
NAPARI = "import napari, npe2; npe2.PluginManager.instance().{}; napari.Viewer().close()"


def starting(scratch):
    def call(*words, repeats=3):
        return seconds(partial(subprocess.run, words, check=True, capture_output=True), repeats)

    times = {"--help": call(COMMAND, "--help", repeats=7)}
    for recipe, image in SMALL.items():
        folders = (scratch / f"{recipe}{n}" for n in range(9))
        line = (COMMAND, "run", SAMPLES / f"{recipe}.cellwright", SAMPLES / image, "-o")
        times[recipe] = seconds(lambda a=line, b=folders: subprocess.check_output([*a, next(b)]), 3)
    for name, change in (
        ("with", "disable('another')"),
        ("without", "disable('napari-cellwright')"),
    ):
        times[f"napari {name} us"] = call(sys.executable, "-c", NAPARI.format(change), repeats=7)
    print_table("From the start of a command to its end, in seconds", [times])


def opening(scratch):
    rgb = samples.ki67(91, (1920, 2560)).rgb
    tifffile.imwrite(scratch / "a.tif", rgb, compression="zlib")
    PIL.Image.fromarray(rgb).save(scratch / "a.png")
    peers = {
        scratch / "a.tif": ("tifffile", tifffile.imread),
        scratch / "a.png": ("Pillow", lambda path: np.asarray(PIL.Image.open(path))),
    }
    if DATA:
        from bioio_czi import Reader  # noqa: PLC0415  Slow to load.

        peers[DATA / "formats/czi/RGB-multichannel.czi"] = (
            "bioio",
            lambda path: attrgetter("channel_names", "physical_pixel_sizes", "data")(Reader(path)),
        )
    for path, (name, read) in peers.items():
        ours = seconds(lambda path=path: read_scenes(path)[0].frames[0].pixels)
        yield race(f"open {path.suffix}", ours, name, seconds(partial(read, path)), LEVEL)


def exporting(scratch):
    image = samples.ki67(92, (1920, 2560)).image()
    labels = cellwright.run("stain", image, output=scratch / "out").labels()

    def theirs():
        rois = []
        for each in measure.regionprops(labels):
            outline = measure.find_contours(np.pad(each.image, 1), 0.5)[0] + each.bbox[:2]
            rois.append(roifile.ImagejRoi.frompoints(outline[:, ::-1], name=str(each.label)))
        roifile.roiwrite(scratch / "rois.zip", rois, mode="w")

    ours = seconds(partial(cellwright.export, scratch / "out", "rois", overwrite=True), 3)
    yield race(f"export {labels.max()} ROIs", ours, "scikit-image, roifile", seconds(theirs, 3))


def long_tables():
    application, rows = QApplication.instance() or QApplication([]), []
    for recipe, image in SMALL.items():
        results = cellwright.run(SAMPLES / f"{recipe}.cellwright", SAMPLES / image)
        tables = {
            name: table.sample(100_000, replace=True, ignore_index=True).drop(columns="image")
            for name, table in {"objects": results.objects, **results.tables}.items()
        }
        result = Result(tables.pop("objects"), {}, regions=pd.DataFrame(), tables=tables)
        (panel := ResultPanel(results.recipe.method)).show()

        def timed(action):
            return seconds(lambda: (action(), application.processEvents()), 1)

        if recipe != "fret":  # Its objects are eight classes at most.
            show = timed(partial(panel.present, Outcome(results.recipe, None, result, None, "")))
            sort = timed(partial(panel.table.model().sort, 2))
            narrow = timed(partial(panel.table.narrow, "x > 100"))
            rows.append(
                {"": results.recipe.method.name, "show": show, "sort": sort, "filter": narrow}
            )
    print_table("100,000 objects in the table and the plot, in seconds", rows)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        starting(Path(name))
        print_table("Files", [*opening(Path(name)), *exporting(Path(name))])
    long_tables()
