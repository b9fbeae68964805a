"""What the benchmarks run on. Real images are used where CELLWRIGHT_DATA names their folder."""

import os
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from skimage import draw, io

DATA = Path(os.environ["CELLWRIGHT_DATA"]) if "CELLWRIGHT_DATA" in os.environ else None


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
    print(f"\n{title}\n{pd.DataFrame(rows).to_string(index=False, float_format='{:.3g}'.format)}")


def seconds(work, repeats=7):
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
