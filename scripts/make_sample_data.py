"""Write the simulated files in sample_data/, on which the manual's examples run."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import tifffile

import cellwright
from cellwright import samples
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


def main():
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
    cellwright.fit("stain", image, strokes=strokes, diameter="7um", output=recipe, overwrite=True)


if __name__ == "__main__":
    main()
