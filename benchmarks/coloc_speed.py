"""The speed of `coloc`, beside torchvision's FCOS. It opens a real window, so it needs a screen."""

from dataclasses import replace
from functools import partial

import napari
import numpy as np
import pandas as pd
import torch
from material import once, print_table, race, seconds
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from torchvision.models.detection import fcos_resnet50_fpn

import cellwright
from cellwright import samples
from cellwright.core.context import Context
from cellwright.methods.coloc.cells import detect_cells
from cellwright.widgets.coloc import ColocWidget
from cellwright.widgets.image_layers import as_layer


def detection(recipe, image):
    """Go from pixels to cells with their scores, as the peer does."""
    context = Context()
    survey = recipe.method.survey(image, recipe.model, recipe.settings, context)
    field = survey.field(image, recipe.model.detector.design.plan.cell, context)
    return detect_cells(field, recipe.model, context, device="cpu")


def in_the_window(recipe, image):
    """Return the cells, and how long the window stands still for them and for the slider."""
    viewer = napari.Viewer()
    data, properties = as_layer(image)
    viewer.add_image(data, **properties)
    viewer.window.add_dock_widget(widget := ColocWidget(viewer))

    def longest_stall():
        stalls = [0.0]
        while widget.busy:
            stalls.append(once(partial(QTest.qWait, 1))[1])
        return max(*stalls, once(QApplication.processEvents)[1])

    widget.adopt(recipe)
    first = longest_stall()
    widget.score.setValue(60)
    stall, slid = once(longest_stall)
    count = len(widget.outcome.objects)
    viewer.close()
    return {"cells": count, "first stall": first, "slider, in all": slid, "its stall": stall}


def main():
    taught, field = samples.neurons(20, (1024, 1024)), samples.neurons(21, (1024, 1024)).image()
    fit = partial(cellwright.fit, diameter="16px", device="cpu")
    recipe, fitting = once(partial(fit, "coloc", taught.image(), points=taught.cells))
    debris = pd.DataFrame({"y": [9, 99], "x": [9, 99], "class": "background"})
    training_on = once(partial(fit, recipe, field, points=debris))[1]
    # The peer's weights are random, which changes nothing but leaves it no boxes to sort.
    peer = fcos_resnet50_fpn(weights_backbone=None, num_classes=3, min_size=1024).eval()
    with torch.inference_mode():
        theirs = seconds(partial(peer, [torch.from_numpy(field.pixels.astype("f"))]), 3)
    ours = seconds(partial(detection, recipe, field))
    times = {
        "fit": fitting,
        "training on": training_on,
        "detection": ours,
        "torchvision's FCOS": theirs,
        "ratio": race("detection", ours, "torchvision's FCOS", theirs, 20)["ratio"],
        "first guess": seconds(partial(cellwright.run, "coloc", field)),
    }
    print_table("Three channels of 1024², cells of 16 px, in seconds", [times])
    vast = replace(field, data=np.tile(field.pixels, (7, 8)))
    print_table("In a window, in seconds", [in_the_window(recipe, each) for each in (field, vast)])


if __name__ == "__main__":
    main()
