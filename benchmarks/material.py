"""What the benchmarks share. Real images are used where CELLWRIGHT_DATA names their folder."""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from skimage import draw, io

DATA = Path(os.environ["CELLWRIGHT_DATA"]) if "CELLWRIGHT_DATA" in os.environ else None
COMMAND = Path(sys.executable).with_name("cellwright")
RATIOS = "CELLWRIGHT_RATIOS"


@dataclass(frozen=True, eq=False)
class Field:
    """An image, with the centre and the class of each of its nuclei."""

    rgb: np.ndarray
    centres: np.ndarray
    positive: np.ndarray

    def strokes(self, diameter, rng):
        """Simulate a user: dabs on six nuclei of each class, and on pale places between them."""
        strokes, grey = np.zeros(self.rgb.shape[:2], np.uint8), self.rgb.mean(axis=2)
        places = rng.integers(0, strokes.shape, (500, 2))
        clearance = np.linalg.norm(places[:, None] - self.centres, axis=2).min(axis=1)
        free = places[(clearance > 0.8 * diameter) & (grey[*places.T] > np.quantile(grey, 0.45))]
        for value, centres, count in (
            (2, free, 16),
            (3, self.centres[~self.positive], 6),
            (1, self.centres[self.positive], 6),
        ):
            for centre in rng.permutation(centres)[:count]:
                radii, turn = (0.1 * diameter, 0.25 * diameter), rng.uniform(0, np.pi)
                strokes[draw.ellipse(*centre, *radii, strokes.shape, turn)] = value
        return strokes


def ki67_fields():
    """Return the images of BCData (Huang et al., 2020), whose nuclei are about 32 px across."""
    fields = []
    for path in sorted(DATA.glob("stain/bcdata/*_image.png")) if DATA else ():
        marks = pd.read_csv(str(path).replace("image.png", "points.csv"))
        positive = (marks["class"] == "positive").to_numpy()
        fields.append(Field(io.imread(path)[..., :3], marks[["y", "x"]].to_numpy(), positive))
    return fields


def print_table(title, rows):
    text = pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format, na_rep="")
    print(f"\n{title}\n{text}", flush=True)


def race(work, ours, peer, theirs, target=2.0, note=""):
    """Return the row of a comparison, and note it for the table of all ratios."""
    row = {"work": work, "s": ours, "peer": peer, "ratio": theirs / ours, "target": target}
    if RATIOS in os.environ:
        with Path(os.environ[RATIOS]).open("a") as log:
            print(json.dumps(row), file=log)
    return row | {"": note}


def once(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def seconds(work, repeats=7):
    """Return the median time after a first call; with no repeats, that of the first."""
    first = once(work)[1]
    return statistics.median([once(work)[1] for _ in range(repeats)] or [first])


def command(*words, cores=None):
    """Return the seconds, and the peak megabytes of the command with its workers."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([COMMAND, *map(str, words)], stdout=subprocess.DEVNULL) as run:
        if cores:
            run.cpu_affinity(run.cpu_affinity()[:cores])
        while run.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in (run, *run.children())))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.03)
    assert run.returncode == 0
    return {"s": time.perf_counter() - start, "MB": peak >> 20}
