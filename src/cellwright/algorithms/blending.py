"""The colours that strokes imply without touching them: fainter, deeper and mixed ones."""

import numpy as np

from cellwright.algorithms.dyes import WHITE, Dyes, optical_density, transmitted
from cellwright.arrays import FloatArray

_COUNT = 1500


def implied_colours(
    stain: FloatArray,
    background: FloatArray,
    counterstain: FloatArray,
    dyes: Dyes,
    /,
    *,
    seed: int = 0,
) -> tuple[FloatArray, FloatArray]:
    """Return examples of stained and of unstained colours, from (N, 3) balanced colours.

    Strokes lie in the middle of things, and on one image only. Left to themselves, their
    mixtures would meet anywhere in between. Blends put the border where a pixel is half covered
    by stain, which makes areas true. Deeper dyes and bare glass cover the next image.
    """
    rng = np.random.default_rng(seed)

    def draw(colours: FloatArray, share: float = 1.0) -> FloatArray:
        return colours[rng.integers(len(colours), size=int(share * _COUNT))]

    def deepen(colours: FloatArray, least: float, most: float) -> FloatArray:
        density = optical_density(colours.round().astype(np.uint8))
        return transmitted(density * rng.uniform(least, most, (len(colours), 1)))

    others = np.vstack([draw(background, 0.75), draw(counterstain, 0.25)])
    dyed, cover = draw(stain), rng.uniform(0, 0.5, (len(others), 1))
    glass = rng.normal(WHITE, rng.uniform(3, 25, (_COUNT // 6, 1)), (_COUNT // 6, 3))
    hues = dyes.directions[1] * rng.normal(1, 0.12, (_COUNT // 3, 3))
    counterstained = transmitted(hues * rng.uniform(0.1, 1.5, (len(hues), 1)))
    over_nuclei = draw(stain, 0.2) * draw(counterstain, 0.2) / WHITE
    deep = deepen(draw(stain, 0.3), 1, 3)
    # Near black, a camera's colours are arbitrary.
    deep = np.abs(deep + rng.normal(0, 10, deep.shape))
    stained = [draw(stain, 0.7), dyed + cover * (others - dyed), deep]
    unstained = [
        draw(background, 0.5),
        others + cover * (dyed - others),
        draw(counterstain, 0.3),
        deepen(draw(counterstain, 0.2), 0.5, 2),
    ]
    return np.vstack([*stained, over_nuclei]), np.vstack([*unstained, counterstained, glass])
