"""Write the simulated files in sample_data/, on which the manual's examples run.

Name the methods whose files to write. A recipe that exists is kept: the tests open it to prove
that the recipes of earlier releases still work.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import ptufile
import tifffile

import cellwright
from cellwright import samples
from cellwright.samples.fish import FIBROBLASTS
from cellwright.samples.flim import BINS, PERIOD
from cellwright.samples.packing import Packing
from cellwright.samples.stain import TUMOUR

FOLDER = Path(__file__).parent.parent / "sample_data"
SHAPE = (300, 400)


def write(name, specimen, *, strokes=False):
    resolution = (1 / specimen.pixel_size,) * 2
    options = {"imagej": True, "resolution": resolution, "metadata": {"unit": "um"}}
    tifffile.imwrite(
        FOLDER / f"{name}.tif", specimen.rgb, compression="zlib", predictor=True, **options
    )
    if strokes:
        tifffile.imwrite(FOLDER / f"{name}_strokes.tif", specimen.strokes, compression="zlib")


def stain():
    (FOLDER / "study").mkdir(parents=True, exist_ok=True)
    write("ki67", samples.ki67(10, SHAPE), strokes=True)
    write("oil_red_o", samples.oil_red_o(10, SHAPE), strokes=True)
    sheet = []
    for seed, group in enumerate(["control", "control", "treated", "treated"], 11):
        name = f"{group}_{seed % 2 + 1}"
        tissue = replace(TUMOUR, positive=0.45 if group == "control" else 0.15)
        specimen = samples.ki67(seed, SHAPE, tissue=tissue)
        write(f"study/{name}", specimen)
        share = len(set(specimen.nuclei[specimen.stained])) / specimen.nuclei.max()
        sheet.append(
            {"image": f"{name}.tif", "group": group, "true_percent_positive": round(100 * share, 1)}
        )
    pd.DataFrame(sheet).sort_values("image").to_csv(FOLDER / "samples.csv", index=False)
    image, strokes, recipe = (
        FOLDER / f"ki67{end}" for end in (".tif", "_strokes.tif", ".cellwright")
    )
    if not recipe.exists():
        cellwright.fit("stain", image, strokes=strokes, diameter="7um", output=recipe)


def membrane():
    (FOLDER / "embryos").mkdir(exist_ok=True)
    for seed, name in enumerate(["embryo", "embryos/first", "embryos/second"], 10):
        embryo = samples.embryo(seed, (28, 100, 120), Packing(22, faintness=0.55))
        metadata = {"axes": "ZYX", "unit": "um", "spacing": embryo.pixel_size.steps[0]}
        options = {
            "imagej": True,
            "resolution": (4, 4),
            "metadata": metadata,
            "compression": "zlib",
        }
        photons = ((embryo.walls.clip(100) - 100) // 8).clip(0, 255).astype("uint8")
        tifffile.imwrite(FOLDER / f"{name}.tif", photons, **options)
        if name == "embryo":
            for kind, labels in (("strokes", embryo.strokes), ("truth", embryo.cells)):
                tifffile.imwrite(FOLDER / f"embryo_{kind}.tif", labels.astype("uint8"), **options)
    if not (recipe := FOLDER / "embryo.cellwright").exists():
        strokes = FOLDER / "embryo_strokes.tif"
        cellwright.fit("membrane", FOLDER / "embryo.tif", strokes=strokes, output=recipe)


def flim():
    (FOLDER / "fret").mkdir(exist_ok=True)
    for seed, (name, lifetimes) in enumerate({"control": (2.5,), "treated": (1.8, 2.5)}.items()):
        decays = samples.fret(
            seed, (96, 128), lifetimes=lifetimes, photons=40, diameter=24
        ).decays()
        period = PERIOD * 1e-9
        counts = np.ascontiguousarray(np.moveaxis(decays, 0, -1))
        ptufile.imwrite(
            FOLDER / f"fret/{name}.ptu", counts, period, period / BINS, pixel_resolution=0.4
        )
    if not (recipe := FOLDER / "fret.cellwright").exists():
        cellwright.fit("flim", FOLDER / "fret/treated.ptu", output=recipe)


def write_channels(name, image):
    sizes = {f"PhysicalSize{axis}": step for axis, step in zip("YX", image.spacing, strict=True)}
    metadata = {"axes": "CYX", "Channel": {"Name": image.channel_names}, **sizes}
    options = {"photometric": "minisblack", "metadata": metadata, "compression": "zlib"}
    (path := FOLDER / f"{name}.ome.tif").parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, (image.pixels.clip(100) - 100).clip(0, 255).astype("uint8"), **options)
    return path


def fish():
    plan, sheet = replace(FIBROBLASTS, diameter=32, photons=60), []
    for seed in range(8):
        group, name = ("normal", "tumour")[seed // 4], f"donor_{seed + 1}"
        probes = {"FITC": 0.4 if group == "normal" else 2.0}
        write_channels(
            f"genes/{name}", samples.genes(seed, (256, 288), plan, probes=probes).image()
        )
        sheet.append({"image": f"{name}.ome.tif", "group": group, "specimen": name})
    pd.DataFrame(sheet).to_csv(FOLDER / "genes.csv", index=False)
    image, points = FOLDER / "genes/donor_1.ome.tif", FOLDER / "genes_clicks.csv"
    found = cellwright.run("fish", image).objects.query("excluded != 'cut by the edge'")
    ranked = found.sort_values("quality")[["y", "x"]].round()
    grades = (ranked[:5].assign(**{"class": "bad"}), ranked[-10:].assign(**{"class": "good"}))
    pd.concat(grades).to_csv(points, index=False)
    if not (recipe := FOLDER / "genes.cellwright").exists():
        cellwright.fit("fish", image, points=points, output=recipe)


def coloc():
    taught, other = (samples.neurons(seed, (320, 400)) for seed in (10, 11))
    image, points = write_channels("neurons", taught.image()), FOLDER / "neurons_clicks.csv"
    write_channels("neurons_2", other.image())
    taught.cells.round(1).to_csv(points, index=False)
    if not (recipe := FOLDER / "neurons.cellwright").exists():
        cellwright.fit("coloc", image, points=points, output=recipe)


if __name__ == "__main__":
    for method in sys.argv[1:]:
        {"stain": stain, "membrane": membrane, "flim": flim, "fish": fish, "coloc": coloc}[method]()
