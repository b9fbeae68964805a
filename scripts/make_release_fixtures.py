"""Store a recipe and an output folder of each method, which all later releases must open.

Run it once for a release whose formats or models differ from the last one's. It never overwrites.
"""

import sys
from pathlib import Path

import pandas as pd

import cellwright
from cellwright.methods import NAMES

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from cases import FIXTURES, case_of


def marks_for(case, pixels):
    found = case.run(pixels).objects
    places = found[list(case.space.lower())].round()
    if case.method == "membrane":
        return {"points": places[:3]}
    if case.method == "fish":
        return {"points": places.assign(**{"class": (["good", "bad"] * len(found))[: len(found)]})}
    if case.method == "coloc":
        return {"points": pd.concat([places, found["class"]], axis=1), "epochs": 6}
    if case.method == "stain":
        strokes = 0 * pixels[0]
        strokes[pixels[2] > 225], strokes[pixels[2] < 70] = 2, 1
        return {"strokes": strokes, "points": places[:1].assign(**{"class": "remove"})}
    return {}


def store(case, folder):
    crop = {"membrane": (16, 64, 64), "flim": (40, 48), "coloc": (160, 200)}.get(
        case.method, (128, 128)
    )
    pixels = case.pixels[:, *map(slice, crop)]
    folder.mkdir(parents=True)
    image, recipe = case.save(folder / "image.tif", pixels), folder / "taught.cellwright"
    cellwright.fit(case.method, image, output=recipe, **marks_for(case, pixels), **case.settings())
    cellwright.run(recipe, image, output=folder / "results")


if __name__ == "__main__":
    for method in NAMES:
        store(case_of(method), FIXTURES / f"release_{cellwright.__version__}" / method)
