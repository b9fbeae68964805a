"""The speed of `fish` beside its peers. It opens a real window, so it needs a screen."""

import statistics
import time
from dataclasses import replace
from functools import partial

import napari
import nuclei
import numpy as np
import SimpleITK as sitk  # noqa: N813
from material import print_table, race, seconds
from peers import peer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from scipy import ndimage as ndi

import cellwright
from cellwright import samples
from cellwright.algorithms import level_set
from cellwright.algorithms.filters import gaussian
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.image import Image
from cellwright.core.method import Example
from cellwright.methods.fish import stages, survey
from cellwright.methods.fish.settings import FishSettings
from cellwright.samples.fish import FIBROBLASTS
from cellwright.widgets.fish import FishWidget
from cellwright.widgets.samples import layers_of

THREADS = Context().threads


def level_sets(name, specimen):
    """Both start three pixels outside the thresholded objects, and stop by their own rule."""
    light = specimen.pixels[0].astype(np.float32)
    light = (light - light.min()) * (255 / np.ptp(light))
    mask = gaussian(light, 2) > 0.35 * np.median(light[specimen.nuclei > 0])
    objects, truth = ndi.label(mask)[0], specimen.nuclei > 0
    start = ndi.distance_transform_edt(~mask) - ndi.distance_transform_edt(mask) - 3

    def ours():
        return level_set.tighten(objects, level_set.edge_indicator(light), threads=THREADS)

    def theirs():
        slopes = sitk.GradientMagnitudeRecursiveGaussian(sitk.GetImageFromArray(light), 1.5)
        edges, phi = (
            sitk.Cast(sitk.BoundedReciprocal(slopes * slopes), sitk.sitkFloat32),
            sitk.GetImageFromArray(start.astype("f")),
        )
        moved = sitk.GeodesicActiveContourLevelSet(phi, edges, 0.01, -1.5, 5, 5, 200)
        return sitk.GetArrayFromImage(moved) < 0

    overlaps = ((found & truth).sum() / (found | truth).sum() for found in (ours(), theirs()))
    note = "IoU {:.3f} against {:.3f}".format(*overlaps)
    return race(f"level set, {name}", seconds(ours, 3), "SimpleITK", seconds(theirs, 1), 5, note)


def default_nuclei(name, case, ask):
    def ours(**changes):
        context, settings = Context(), FishSettings().changed(changes)
        surveyed = survey.survey_image(case.image, None, settings, context)
        return stages.Stages(Example(case.image, Annotations()), surveyed, settings, context).nuclei

    # IdentifyPrimaryObjects takes no stacks, so it gets each plane.
    planes = case.image.pixels[0].reshape(-1, *case.truth.shape[-2:])
    options = {"diameter": case.diameter, **nuclei.firsts(nuclei.CELLPROFILER)}
    theirs = statistics.median(sum(ask(p, **options)[1] for p in planes) for _ in range(3))
    told = partial(ours, diameter=f"{case.diameter}px")
    yield race(f"nuclei, {name}", seconds(ours), "CellProfiler", theirs)
    yield race(f"nuclei, {name}, told the diameter", seconds(told), "CellProfiler", theirs)


def spots(name, specimen, ask):
    """Tell the peers the spots' width, and give blob_log its best threshold on the truth."""
    pixels, axes = specimen.pixels[1], list("zyx"[-specimen.nuclei.ndim :])
    truth = specimen.spots.query("channel == 'FITC'")[axes].to_numpy()
    image, sigmas = Image(pixels[None], pixel_size=specimen.image().pixel_size), [1.25] * len(axes)
    ours = partial(cellwright.run, "fish", image, nuclei_channel="none")
    ours = {"": ours, ", told the width": partial(ours, spot_width="1.25px")}
    best, level = max(
        (nuclei.spot_f1(nuclei.blob_log(pixels, sigmas, t), truth), t) for t in (0.15, 0.22, 0.3)
    )
    answers = [ask(pixels, sigmas=sigmas) for _ in range(3)]
    peers = (
        ("blob_log", seconds(partial(nuclei.blob_log, pixels, sigmas, level), 3), best),
        ("big-FISH", min(s for _, s in answers), nuclei.spot_f1(answers[0][0], truth)),
    )
    for how, run in ours.items():
        own, score = seconds(run), nuclei.spot_f1(run().tables["spots"][axes].to_numpy(), truth)
        for peer_name, theirs, f1 in peers:
            note = f"F1 {score:.3f} against {f1:.3f}"
            yield race(f"spots, {name}{how}", own, peer_name, theirs, note=note)


def clicks(specimen):
    """Return the median time from a click until the colours, the table and the plot are drawn."""
    viewer = napari.Viewer()
    for data, properties, kind in layers_of(specimen, "fish"):
        getattr(viewer, f"add_{kind}")(data, **properties)
    viewer.window.add_dock_widget(widget := FishWidget(viewer))

    def settle():
        while widget.busy:
            QTest.qWait(1)
        QApplication.processEvents()

    settle()
    objects, times = widget.outcome.objects.sort_values("quality"), []
    for index, place in enumerate(objects[list("zyx"[-specimen.nuclei.ndim :])].to_numpy()[:16]):
        widget.toolbox.buttons["Good" if index % 2 else "Bad"].click()
        settle()
        QTest.qWait(100)
        start = time.perf_counter()
        viewer.layers.selection.active.add(place)
        settle()
        times.append(time.perf_counter() - start)
    viewer.close()
    return statistics.median(times)


def main():
    plane = samples.genes(50, (1024, 1024), replace(FIBROBLASTS, diameter=44))
    stack = samples.genes(51, (24, 384, 384), replace(FIBROBLASTS, height=0.6))
    both, rows = {"1024²": plane, "24 x 384²": stack}, []
    rows += [level_sets(name, specimen) for name, specimen in both.items()]
    with peer("cellprofiler") as ask:
        cases = {
            n: nuclei.Case(Image(s.pixels[:1], "", s.image().pixel_size), s.nuclei)
            for n, s in both.items()
        }
        real = nuclei.real_sets()
        if real:
            cases |= {"U2OS": real["U2OS"][0], "DSB2018": real["DSB2018, held out"][9]}
        rows += [each for name, case in cases.items() for each in default_nuclei(name, case, ask)]
    with peer("bigfish") as ask:
        rows += [each for name, specimen in both.items() for each in spots(name, specimen, ask)]
    print_table("Beside the peers", rows)
    times = {name: clicks(specimen) for name, specimen in both.items()}
    print_table("From a click until all is drawn anew, in seconds", [times])


if __name__ == "__main__":
    main()
