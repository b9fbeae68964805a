"""Every feature of every method, in each way of use, at three sizes. It needs a screen.

The images are simulated from seeds that nothing was tuned to. Training has its own benchmark.
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import napari
import numpy as np
import ptufile
import tifffile
from material import command, print_table, seconds
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

import cellwright
from cellwright import samples
from cellwright.core.context import Context
from cellwright.core.image import Reading
from cellwright.io.sources import open_file
from cellwright.methods import NAMES
from cellwright.samples.flim import BINS, PERIOD
from cellwright.study.finished import open_folder
from cellwright.study.publishing import publish
from cellwright.widgets import widget_of

SAMPLES = Path(__file__).parent.parent / "sample_data"
# The usual specimen, the sample's recipe, a sweep, and the button of a quick correction.
CASES = {
    "stain": (partial(samples.ki67, 90, (960, 1280)), "ki67", "mu=30:300:5", "Remove"),
    "membrane": (
        partial(samples.embryo, 90, (64, 256, 256)),
        "embryo",
        "merging=-2:2:5",
        "Outside",
    ),
    "flim": (partial(samples.fret, 90, (512, 512)), "fret", "smoothness=0.3:2:5", "Exclude region"),
    "fish": (partial(samples.genes, 90, (1024, 1024)), "genes", "spot_threshold=5:9:5", "Bad"),
    "coloc": (
        partial(samples.neurons, 90, (1024, 1024)),
        "neurons",
        "least_score=0.3:0.7:5",
        "Not a cell",
    ),
}
SIZES = {
    "small": lambda array: array[..., : array.shape[-2] // 3, : array.shape[-1] // 3],
    "usual": lambda array: array,
    "ten times": lambda array: np.tile(array, (2, 5)),
}


def save(image, pixels, folder):
    if image.signal:
        # Cells of identical tiles would share one fit, so a few pixels go dark.
        pixels = pixels * (np.random.default_rng(0).random(pixels.shape[1:]) > 0.002)
        counts, period = np.ascontiguousarray(np.moveaxis(pixels, 0, -1)), PERIOD * 1e-9
        ptufile.imwrite(path := folder / "a.ptu", counts, period, period / BINS)
        return path
    space = "ZYX"[-len(image.shape) :]
    about = {f"PhysicalSize{axis}": step for axis, step in zip(space, image.spacing, strict=True)}
    about |= {"axes": f"C{space}", "Channel": {"Name": image.channel_names or [""] * len(pixels)}}
    tifffile.imwrite(path := folder / "a.ome.tif", pixels, photometric="minisblack", metadata=about)
    return path


def in_python(method, recipe, path, marks, over, repeats):
    timed, output = partial(seconds, repeats=repeats), path.parent / "python"
    results = cellwright.run(recipe, path, output=output)
    times = {
        "objects": len(results.tables.get("cells", results.objects)),
        "open": timed(lambda: open_file(path, Reading(), "a")[0].frames[0].pixels),
        "run": timed(partial(cellwright.run, recipe, path)),
        "sweep": timed(partial(cellwright.sweep, recipe, path, over)),
        "report": timed(partial(publish, *open_folder(output), Context())),
        "export": timed(partial(cellwright.export, output, overwrite=True)),
    }
    if method != "coloc":
        labels = results.labels(0, "cells" if method == "flim" else "labels")
        times["fit"] = timed(partial(cellwright.fit, method, path, **marks))
        times["measure"] = timed(partial(cellwright.run, recipe, path, labels=labels))
    return times


def on_the_command_line(method, recipe, path, marks, over):
    folder, options = path.parent, [word for k, v in marks.items() for word in (f"--{k}", v)]
    run = command("run", recipe, path, "-o", folder / "command")
    times = {
        "run": run["s"],
        "peak MB": run["MB"],
        "sweep": command("sweep", recipe, path, "--over", over, "-o", folder / "sweep")["s"],
        "export": command("export", folder / "command")["s"],
    }
    if method != "coloc":
        times["fit"] = command("fit", method, path, *options, "-o", folder / "a.cellwright")["s"]
    return times


def in_the_widget(viewer, method, recipe, path, over, button):
    viewer.window.add_dock_widget(widget := widget_of(method, viewer))

    def until_idle(action):
        start = time.perf_counter()
        action()
        while widget.busy:
            QTest.qWait(1)
        QApplication.processEvents()
        return time.perf_counter() - start

    def correct(place):
        layer = viewer.layers.selection.active
        if method == "flim":
            layer.add_rectangles([place - 8, place + 8])
        elif method == "membrane":
            layer.paint(place, 1)
        else:
            layer.add(place)

    until_idle(partial(widget.load_recipe, recipe))
    viewer.layers.clear()
    times = {
        "open": until_idle(partial(viewer.open, path, plugin=None)),
        "run": until_idle(widget.run),
    }
    places = widget.outcome.objects.filter(regex="^[zyx]$").to_numpy()[:3].round()
    until_idle(widget.toolbox.buttons[button].click)
    times["live update"] = np.median([until_idle(partial(correct, place)) for place in places])
    times["sweep"] = until_idle(partial(widget.sweep, over))
    times["report"] = until_idle(partial(widget.export, path.parent / "widget"))
    widget.run()
    QTest.qWait(int(400 * times["run"]))
    widget.cancel()
    times["cancel"] = until_idle(
        partial(widget.load_recipe, path)
    )  # It fails, once it has its turn.
    viewer.window.remove_dock_widget(widget)
    viewer.layers.clear()
    return times


def measure(viewer, method):
    make, name, over, button = CASES[method]
    specimen, recipe = make(), SAMPLES / f"{name}.cellwright"
    image = specimen.image()
    for size, resized in SIZES.items():
        with TemporaryDirectory() as scratch:
            path, marks = save(image, resized(image.pixels), Path(scratch)), {}
            if specimen.strokes is not None:
                marks = {"strokes": Path(scratch, "strokes.tif")}
                tifffile.imwrite(marks["strokes"], resized(lines_of(specimen)))
            ways = {
                "Python": in_python(method, recipe, path, marks, over, 3 * (size != "ten times")),
                "command": on_the_command_line(method, recipe, path, marks, over),
                "widget": in_the_widget(viewer, method, recipe, path, over, button),
            }
        yield from ({"size": size, "way": way, **times} for way, times in ways.items())


def lines_of(specimen):
    """Draw lines in the true classes, all over the image, so that each size gets some."""
    if isinstance(specimen, samples.Cells):
        classes = specimen.cells == 0
    else:
        classes = np.select([specimen.stained, specimen.nuclei > 0], [1, 3], 2)
    rows = np.arange(classes.shape[-2]) % 160 == 40
    return (classes * rows[:, None]).astype("u1")


if __name__ == "__main__":
    window = napari.Viewer()
    for each in sys.argv[1:] or NAMES:
        print_table(f"{each}, in seconds", list(measure(window, each)))
