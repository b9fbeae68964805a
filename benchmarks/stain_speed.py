"""`stain` beside its peers at 1280 x 960, in Python and in a real window."""

import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import maxflow
import napari
import numpy as np
from material import ki67_fields, print_table, race, seconds
from qtpy.QtWidgets import QApplication
from skimage import draw
from sklearn.mixture import GaussianMixture

import cellwright
from cellwright import samples
from cellwright.algorithms.graph_cut import GraphCut
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example
from cellwright.errors import Cancelled
from cellwright.methods import method_named
from cellwright.samples.stain import TUMOUR
from cellwright.study import pipeline
from cellwright.widgets.stain import StainWidget

HERE = Path(__file__).parent
HISTOMICSTK = HERE.parent / ".peers/histomicstk/bin/python"
METHOD = method_named("stain")
DIAMETER = 32
MASK_AND_CELLS = ("colours seen", "score colours", "GraphCut", "cut stain", "tessellate")
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))


def specimens():
    simulated = samples.ki67(7, (960, 1280), tissue=replace(TUMOUR, diameter=DIAMETER))
    yield "simulated", simulated.rgb, simulated.strokes
    if fields := ki67_fields()[4:8]:
        mosaic = np.vstack([np.hstack([f.rgb for f in pair]) for pair in (fields[:2], fields[2:])])
        strokes = np.zeros((960, 1280), np.uint8)
        strokes[:640, :640] = fields[0].strokes(DIAMETER, np.random.default_rng(0))
        yield "real Ki-67", mosaic[:960].copy(), strokes


def grab_cut(rgb, strokes):
    states = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD, cv2.GC_BGD], np.uint8)[strokes]
    cv2.grabCut(rgb, states, None, np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK)


def edge_weights(rgb, dy, dx):
    colours = rgb.astype(float)
    contrast = np.linalg.norm(colours - np.roll(colours, (-dy, -dx), (0, 1)), axis=2)
    weights = 100 / ((1 + contrast) * np.hypot(dy, dx))
    if dy:
        weights[-1] = 0
    if dx:
        weights[:, -1 if dx > 0 else 0] = 0
    return weights


def plain_cut(rgb, strokes):
    """Return the costs and the mask, from scikit-learn and PyMaxflow as they come."""
    stained, unstained = (
        GaussianMixture(10, reg_covar=1, random_state=0)
        .fit(rgb[side])
        .score_samples(rgb.reshape(-1, 3))
        for side in (strokes == 1, strokes > 1)
    )
    cost = (unstained - stained).reshape(strokes.shape).clip(-801, 801).astype(np.float32)
    cost[strokes == 1], cost[strokes > 1] = -801, 801
    graph = maxflow.GraphFloat(cost.size, 4 * cost.size)
    nodes = graph.add_grid_nodes(cost.shape)
    for dy, dx in NEIGHBOURS:
        structure = np.zeros((3, 3))
        structure[1 + dy, 1 + dx] = 1
        graph.add_grid_edges(nodes, edge_weights(rgb, dy, dx), structure, symmetric=True)
    graph.add_grid_tedges(nodes, cost.clip(0), (-cost).clip(0))
    graph.maxflow()
    return cost, graph.get_grid_segments(nodes)


def energy(mask, cost, rgb):
    parted = (
        edge_weights(rgb, *d)[mask != np.roll(mask, np.negative(d), (0, 1))] for d in NEIGHBOURS
    )
    return cost[mask].sum(dtype=float) + sum(weights.sum() for weights in parted)


def strokes_to_mask(image, strokes, context, **changes):
    """Teach and run as the widget does, but stop as soon as the mask is handed over."""

    def stop(_name, _layer):
        raise Cancelled

    settings = METHOD.settings_type(diameter=f"{DIAMETER}px", **changes)
    example = Example(image, Annotations(strokes))
    recipe = pipeline.teach(METHOD, [example], settings, context)
    try:
        pipeline.analyse(recipe, example, replace(context, on_layer=stop))
    except Cancelled:
        return
    raise AssertionError("no mask was made")


def run_by_stage(recipe, image):
    """Return the seconds of a whole run, and of it without the stages that classes do not need."""
    marks = [("start", time.perf_counter())]
    context = Context(on_progress=lambda stage, _: marks.append((stage, time.perf_counter())))
    pipeline.analyse(recipe, Example(image, Annotations()), context)
    names, times = zip(*marks, strict=True)
    spans = np.diff([*times, time.perf_counter()])
    return spans.sum(), spans[~np.isin(names, MASK_AND_CELLS)].sum()


def places_to_paint(rgb):
    return np.random.default_rng(0).choice(np.argwhere(rgb.min(axis=2) > np.median(rgb)), 9)


def further_strokes(rgb, strokes):
    """Return the strokes after each of several more dabs on the background."""
    steps = [strokes]
    for place in places_to_paint(rgb):
        steps.append(steps[-1].copy())
        steps[-1][draw.disk(place, 5, shape=strokes.shape)] = 2
    return iter(steps)


def in_the_widget(rgb, strokes):
    """Return the seconds from a stroke to the new mask in its layer, to the table, and stalled."""
    viewer = napari.Viewer()
    viewer.add_image(rgb, name="a")
    layer, widget = viewer.add_labels(strokes.copy(), name="a strokes"), StainWidget(viewer)
    viewer.window.add_dock_widget(widget)

    def settle():
        longest = 0
        while widget.busy:
            start = time.perf_counter()
            QApplication.processEvents()
            longest = max(longest, time.perf_counter() - start)
            time.sleep(0.001)
        return longest

    settle()
    repainted, rows = [], []
    viewer.layers["a stain mask"].events.set_data.connect(
        lambda: repainted.append(time.perf_counter())
    )
    for place in places_to_paint(rgb):
        time.sleep(0.2)
        QApplication.processEvents()
        layer.paint(place, 2)
        start, longest = time.perf_counter(), settle()
        rows.append((repainted[-1] - start, time.perf_counter() - start, longest))
    viewer.close()
    return np.median(rows, axis=0)


def against_peers(name, rgb, strokes, scratch):
    image, kept = Image(np.moveaxis(rgb, 2, 0)), Context()
    recipe = cellwright.fit("stain", rgb, strokes=strokes, diameter=f"{DIAMETER}px")
    grab, plain = (
        seconds(lambda: grab_cut(rgb, strokes), 3),
        seconds(lambda: plain_cut(rgb, strokes), 1),
    )
    default, published = (
        seconds(lambda a=a: strokes_to_mask(image, strokes, Context(), algorithm=a))
        for a in ("default", "published")
    )
    to_mask, to_table, stalled = in_the_widget(rgb, strokes)
    whole, classified = np.median([run_by_stage(recipe, image) for _ in range(9)], axis=0)
    further = further_strokes(rgb, strokes)
    races = [
        ("strokes to mask", default, "grabCut", grab),
        ("strokes to mask", default, "scikit-learn, PyMaxflow", plain),
        ("strokes to mask, published", published, "scikit-learn, PyMaxflow", plain),
        (
            "further stroke",
            seconds(lambda: strokes_to_mask(image, next(further), kept)),
            "grabCut",
            grab,
        ),
        ("further stroke, in the widget", to_mask, "grabCut", grab),
    ]
    if HISTOMICSTK.exists():
        np.save(scratch / "rgb.npy", rgb)
        command = [HISTOMICSTK, HERE / "peer_histomicstk.py", scratch / "rgb.npy", str(DIAMETER)]
        for size, (theirs, count) in json.loads(subprocess.check_output(command)).items():
            peer = f"HistomicsTK, {size}, {count} nuclei"
            races.append(("image to classified nuclei", classified, peer, theirs))
            races.append(("the whole run", whole, peer, theirs))
    rows = [race(f"stain, {name}: {work}", *rest) for work, *rest in races]
    print_table(f"{name}, {len(cellwright.run(recipe, rgb).objects)} nuclei", rows)
    cost, mask = plain_cut(rgb, strokes)
    ours, theirs = energy(GraphCut(rgb, mu=100).solve(cost), cost, rgb), energy(mask, cost, rgb)
    print(f"Energy on the same costs: ours {ours:.3f}, plain PyMaxflow's {theirs:.3f}")
    print(f"Widget: {to_table:.2f} s to the new table; main thread held {stalled:.2f} s at most")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        for name, rgb, strokes in specimens():
            against_peers(name, rgb, strokes, Path(scratch))


if __name__ == "__main__":
    main()
