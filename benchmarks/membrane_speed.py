"""The speed of `membrane` beside its peers. It opens a real window, so it needs a screen."""

import statistics
import sys
import time
import tracemalloc
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import napari
import numpy as np
import skfmm
from cells import real_cases, simulated
from elf_tuning import tune
from material import print_table, race, seconds
from peers import peer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from skimage.segmentation import watershed

from cellwright.algorithms.filters import gaussian
from cellwright.algorithms.flooding import flood
from cellwright.algorithms.marching import march
from cellwright.core.image import Image
from cellwright.methods.membrane.published import darkest_in_cubes
from cellwright.samples.packing import Packing
from cellwright.widgets.membrane import MembraneWidget

TARGETS = {"march, 1 thread": (7, 3, 1), "march, 2 threads": (12, 5, 1)}


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def marching(case, ask):
    smooth = gaussian(case.image.pixels[0], 1)
    cost = ((smooth - smooth.min()) / np.quantile(smooth - smooth.min(), 0.99)) ** 2 + 0.001
    cost, rows = cost.astype(np.float32), []
    for name, side in (("dense", 16), ("one for each cell", 43)):
        seeds = darkest_in_cubes(cost, side)
        front, speed = 1.0 * (seeds == 0), 1 / cost.astype(float)
        peers = {
            "scikit-fmm": seconds(partial(skfmm.travel_time, front, speed, order=1), 1),
            "scikit-image": seconds(partial(watershed, cost, seeds), 3),
            "bioimage-cpp": statistics.median(ask(cost, seeds)[1] for _ in range(5)),
        }
        for title, work in (
            ("march, 1 thread", partial(march, cost, seeds)),
            ("march, 2 threads", partial(march, cost, seeds, threads=2)),
            ("flood, 1 thread", partial(flood, cost, seeds)),
        ):
            ours, held = seconds(work), peak_bytes(work) + cost.nbytes + seeds.nbytes
            targets = TARGETS.get(title, (2, 2, 2))
            ratios = {
                f"x {peer}": race(f"{title}, {name}", ours, peer, theirs, target)["ratio"]
                for (peer, theirs), target in zip(peers.items(), targets, strict=True)
            }
            rows.append(
                {"seeds": name, "work": title, "s": ours, **ratios, "B/voxel": held / cost.size}
            )
    print_table("Marching at 128 x 256 x 256; memory includes the inputs", rows)


def whole_runs(cases, ask):
    rows = []
    for case in cases:
        ours = case.score(case.analyse()[1].layers["labels"])
        for binning in (1, 2):
            settings, theirs = tune(ask, case, binning)
            times = (ask(case.image.pixels[0], **settings)[1] for _ in range(5))
            peer_time, our_time = statistics.median(times), seconds(case.analyse)
            race(f"membrane, {case.name}", our_time, f"elf, binned by {binning}", peer_time)
            rows.append(
                {"image": case.name, "s": our_time, "F": ours[0], "F1": ours[1]}
                | {
                    "elf binned by": binning,
                    "its s": peer_time,
                    "its F": theirs[0],
                    "its F1": theirs[1],
                }
                | {"x": peer_time / our_time}
            )
    print_table("The whole run, measurements included, beside elf tuned on the truth", rows)


def in_the_widget(case):
    """Time a full run and some corrections, each until the canvas has drawn its labels."""
    viewer = napari.Viewer()
    widget = MembraneWidget(viewer)
    viewer.window.add_dock_widget(widget)
    widget.form.set_settings(case.settings())
    viewer.add_image(case.image.pixels[0], name="stack")

    def settle():
        QTest.qWait(30)
        while widget.busy:
            QTest.qWait(20)
        QTest.qWait(300)

    def until_drawn(action):
        arrivals, cells = [], viewer.layers["stack cells"]
        note = cells.events.set_data.connect(lambda _event: arrivals.append(1))
        start = time.perf_counter()
        action()
        while not arrivals:
            assert widget.busy, widget.status.text()
            QApplication.processEvents()
            time.sleep(0.0002)
        in_layer = time.perf_counter() - start
        QApplication.processEvents()
        drawn = time.perf_counter() - start
        cells.events.set_data.disconnect(note)
        settle()
        return in_layer, drawn

    settle()
    times = {
        "Run": [until_drawn(widget.run) for _ in range(3)],
        "split": [],
        "merge": [],
        "answer": [],
    }
    cells, z = widget.outcome.result.objects, viewer.dims.current_step[0]
    nearest = cells.loc[(cells["z"] - z).abs().nsmallest(14).index, ["y", "x"]].to_numpy(int)
    widget.toolbox.buttons["Paint cell"].click()
    settle()
    strokes, reach = viewer.layers.selection.active, int(case.diameter / 6)
    for n, (y, x) in enumerate(nearest):
        ends = np.array([x - reach, x + reach] if n % 2 else [x, x + 5 * reach])
        values = np.uint8([2 * n + 2, 2 * n + 2 + n % 2])
        voxels = (np.full(2, z), np.full(2, y), ends.clip(0, case.truth.shape[2] - 1))
        with ExitStack() as drag:  # The clock starts when the mouse is let go.
            drag.enter_context(strokes.block_history())
            strokes.data_setitem(voxels, values)
            QTest.qWait(100)
            times["split" if n % 2 else "merge"].append(until_drawn(drag.close))
    widget.next_wall()
    settle()
    times["answer"] = [until_drawn(widget.quiz.buttons[key].click) for key in "YNYNYNY"]
    viewer.close()
    medians = {name: np.median(each, axis=0) for name, each in times.items()}
    return [
        {
            "image": case.name,
            "work": name,
            "s to the layer": s[0],
            "s to the screen": s[1],
            "runs are x": medians["Run"][1] / s[1],
        }
        for name, s in medians.items()
    ]


def main():
    block = simulated("simulated", (128, 256, 256), Packing(50, z_step=1, span=np.inf, blur=1.5), 0)
    real = real_cases()
    cases = [block, *(real[name] for name in ("worm", "root", "fly 0") if name in real)]
    parts = sys.argv[1:] or ["marching", "runs", "widget"]
    with peer("elf") as ask:
        if "marching" in parts:
            marching(block, ask)
        if "runs" in parts:
            whole_runs(cases, ask)
    if "widget" in parts:
        usual = real.get("worm", block)
        _, height, width = usual.truth.shape
        stack = np.pad(usual.image.pixels[0], [(0, 0), (0, height), (0, 4 * width)], "reflect")
        large = replace(usual, name="ten times", image=Image(stack[None]), truth=stack)
        rows = [row for case in [*cases[:2], large] for row in in_the_widget(case)]
        print_table("In a real window", rows)


if __name__ == "__main__":
    main()
