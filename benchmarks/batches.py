"""Batches and large images: cores, a plain loop, ten times the images, memory, and seams."""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile
from material import DATA, command, ki67_fields, print_table, race
from scipy import ndimage as ndi
from skimage import color, feature, filters, measure, segmentation

import cellwright
from cellwright import samples
from cellwright.algorithms.overlap import compare

RECIPE = Path(__file__).parent.parent / "sample_data/ki67.cellwright"


def plain_loop(paths, folder):
    """Do as a script would: unmix, threshold, split by a watershed, measure, and save."""
    tables = []
    for path in paths:
        dyes = color.rgb2hed(tifffile.imread(path))
        dark = filters.gaussian(dyes[..., 0] + dyes[..., 2], 2)
        mask = ndi.binary_fill_holes(dark > filters.threshold_otsu(dark))
        depth = ndi.distance_transform_edt(mask)
        seeds = np.zeros(mask.shape, int)
        peaks = feature.peak_local_max(filters.gaussian(depth, 2), min_distance=9, labels=mask)
        seeds[*peaks.T] = np.arange(1, len(peaks) + 1)
        nuclei = segmentation.watershed(-depth, seeds, mask=mask)
        properties = ("label", "centroid", "area", "eccentricity", "intensity_mean")
        tables.append(pd.DataFrame(measure.regionprops_table(nuclei, dyes, properties)))
        tifffile.imwrite(folder / "labels.tif", nuclei.astype("uint16"), compression="zlib")
    pd.concat(tables).to_csv(folder / "objects.csv")


def batches(scratch):
    originals = [scratch / f"{seed}.tif" for seed in range(4)]
    for seed, path in enumerate(originals):
        tifffile.imwrite(path, samples.ki67(30 + seed, (960, 1280)).rgb)

    def run(count, cores):
        (folder := scratch / f"{count} on {cores}").mkdir()
        for index in range(count):
            os.link(originals[index % 4], folder / f"{index}.tif")
        line = ("run", RECIPE, folder, "--set", "pixel_size=0.25um", "-o", folder / "out")
        return {"": f"{count} images, {cores} cores", **command(*line, cores=cores)}

    start = time.perf_counter()
    plain_loop(originals * 2, scratch)
    plain = {"": "scikit-image, from 8 images", "s": (time.perf_counter() - start) * 192 / 8}
    rows = pd.DataFrame([run(192, 2), run(192, 1), plain, run(19, 2)])
    print_table("At 1280 x 960", rows.assign(ratio=rows["s"] / rows["s"][0]))
    race("192 images", rows["s"][0], "ourselves on one core", rows["s"][1], 1.7)
    race("192 images", rows["s"][0], "a scikit-image loop", rows["s"][2], 3)


def large(scratch):
    tissue, side = samples.ki67(40, (1024, 1024)).rgb, 20_000
    glass = np.broadcast_to(np.quantile(tissue, 0.99, axis=(0, 1)).astype("uint8"), tissue.shape)
    tiles = (tissue if 3 <= y < 13 and 4 <= x < 14 else glass for y, x in np.ndindex(20, 20))
    layout = {
        "shape": (side, side, 3),
        "dtype": "uint8",
        "tile": (1024, 1024),
        "compression": "jpeg",
    }
    tifffile.imwrite(slide := scratch / "slide.tif", map(np.ascontiguousarray, tiles), **layout)
    line = ("run", RECIPE, slide, "--set", "pixel_size=0.25um", "-o", scratch / "slide")
    rows = [{"": "slide of 20,000², a quarter tissue", **command(*line)}]
    embryo = samples.embryo(41, (64, 256, 256)).walls
    planes = (np.tile(embryo[z % 64], (4, 4)) for z in range(256))
    layout = {"shape": (256, 1024, 1024), "dtype": embryo.dtype, "metadata": {"axes": "ZYX"}}
    tifffile.imwrite(volume := scratch / "volume.tif", planes, **layout)
    line = ("run", "membrane", volume, "--set", "z_ratio=2", "-o", scratch / "volume")
    rows.append({"": "volume of 256 x 1024 x 1024", **command(*line)})
    print_table("Too large to hold", rows)


def seams():
    embryo = samples.embryo(42, (56, 384, 480)).image()
    cases = {
        "stain": (RECIPE, samples.ki67(42, (2000, 2000)).image(), 700),
        "fish": ("fish", samples.genes(42, (1500, 1500)).image(), 500),
        "membrane, 3D": ("membrane", embryo, 200),
        "membrane, 2D": ("membrane", samples.epithelium(42, (1200, 1200)).image(), 400),
    }
    if DATA:
        rgb = [field.rgb for field in ki67_fields()[:9]]
        mosaic = np.vstack([np.hstack(rgb[row : row + 3]) for row in (0, 3, 6)])
        real = replace(cases["stain"][1], data=np.moveaxis(mosaic, 2, 0))
        cases["stain, real"] = (RECIPE, real, 700)
        cases["fish, real"] = ("fish", min(DATA.glob("nuclei/coelho2009/*_image.tif")), 450)
    rows = []
    for name, (start, image, side) in cases.items():
        whole, cut = (cellwright.run(start, image, block=each) for each in (None, side))
        f1 = compare(cut.labels(), whole.labels()).object_f1()
        rows.append(
            {
                "": name,
                "objects": len(whole.objects),
                "blocks": cut.images["blocks"][0],
                "F1": f"{f1:.3f}",
            }
        )
    print_table("In blocks against whole", rows)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        parts = {"batches": batches, "large": large, "seams": lambda _: seams()}
        for part in sys.argv[1:] or parts:
            parts[part](Path(name))
