"""The paper's ablation: FCOS with and without the overlap branch, over several seeds.

The task is the paper's, to find only the double positives. The network is scaled down for a CPU,
and its backbone is downloaded.
"""

import numpy as np
from material import print_table

import cellwright
from cellwright import samples
from cellwright.algorithms.detections import average_precision

CLASSES = {"cFos": 1, "PV": 1, "cFos+PV": 1}
SETTINGS = {"algorithm": "published", "diameter": "16px", "detail": 24, "width": 64, "epochs": 16}


def field(seed):
    specimen = samples.neurons(seed, (400, 400), CLASSES, markers=("cFos", "PV"))
    return specimen.image(), specimen.cells.query("`class` == 'cFos+PV'")


def precisions(recipe, fields):
    boxes, scores, true = [], [], []
    for index, (image, cells) in enumerate(fields):
        found = cellwright.run(recipe, image, least_score=0.1).objects
        for into, table, sides in ((boxes, found, found.filter(like="box_")), (true, cells, 16)):
            centres, halves = table[["y", "x"]].to_numpy() + 1e4 * index, np.asarray(sides) / 2
            into.append(np.hstack([centres - halves, centres + halves]))
        scores.append(found["score"])
    curve = 100 * average_precision(np.vstack(boxes), np.concatenate(scores), np.vstack(true))
    return curve.mean(), curve[0], curve[5]


def main():
    (image, cells), tested, rows = field(0), [field(seed) for seed in range(1, 7)], []
    for overlap in ("no", "yes"):
        recipes = (
            cellwright.fit("coloc", image, points=cells, overlap=overlap, seed=seed, **SETTINGS)
            for seed in range(3)
        )
        results = np.array([precisions(recipe, tested) for recipe in recipes])
        spreads = (f"{each.mean():.1f} ± {each.std(ddof=1):.1f}" for each in results.T)
        rows.append({"branch": overlap, **dict(zip(("AP", "AP50", "AP75"), spreads, strict=True))})
    print_table("Mean and deviation over three seeds", rows)


if __name__ == "__main__":
    main()
