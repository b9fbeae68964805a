"""The paper's noise experiment: the share of pixels that the stain mask gets wrong."""

import numpy as np
from material import print_table
from skimage import draw

import cellwright

GLASS, NUCLEUS, STAIN = np.array([[195, 190, 190], [140, 148, 185], [135, 100, 75]])
VARIANTS = {
    "default": {},
    "published cut": {"algorithm": "published"},
    "published, mu=0": {"algorithm": "published", "mu": 0},
    "NMF": {"algorithm": "published", "decomposition": "nmf"},
}


def phantom(decibels, rng):
    """Return a noisy image and its classes: 1 stain, 2 background, 3 nucleus.

    The paper does not define its signal. Here it is the root-mean-square contrast of the
    unstained nuclei, for each channel.
    """
    classes = np.full((500, 500), 2, np.uint8)
    for cell in np.ndindex(8, 8):
        centre = 40 + 60 * np.array(cell) + rng.uniform(-8, 8, 2)
        shape = draw.ellipse(*centre, *rng.uniform(13, 19, 2), rotation=rng.uniform(0, np.pi))
        classes[shape] = rng.choice([1, 3])
    noise = np.sqrt(np.mean((NUCLEUS - GLASS) ** 2)) * 10 ** (-decibels / 20)
    rgb = rng.normal(np.array([STAIN, GLASS, NUCLEUS])[classes - 1], noise)
    return rgb.round().clip(0, 255).astype(np.uint8), classes


def main():
    rows = {name: {"mask": name} for name in VARIANTS}
    for decibels in (12, 7, 3, 0):
        rng = np.random.default_rng(decibels)
        (lesson, classes), (exam, truth) = phantom(decibels, rng), phantom(decibels, rng)
        strokes = np.zeros_like(classes)
        strokes[37:43] = classes[37:43]
        for name, settings in VARIANTS.items():
            recipe = cellwright.fit("stain", lesson, strokes=strokes, diameter="32px", **settings)
            mask = cellwright.run(recipe, exam).labels(layer="masks")
            rows[name][f"{decibels} dB"] = round(100 * np.mean(mask != (truth == 1)), 3)
    print_table("Wrong pixels, %, on a fresh phantom", rows.values())


if __name__ == "__main__":
    main()
