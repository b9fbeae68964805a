"""The colours that strokes imply without touching them: fainter, deeper and mixed ones."""

from dataclasses import replace

import numpy as np

from cellwright.algorithms.dyes import WHITE, Dyes, optical_density, transmitted
from cellwright.algorithms.mixture import Mixture, fit_mixture
from cellwright.arrays import FloatArray

_COUNT = 1500
# Stain is painted where it is thickest, and blur wears small things down. So at its true edge a
# pixel looks a little less than half covered.
_EDGE = 0.47


def fit_implied_mixtures(
    stain: FloatArray,
    background: FloatArray,
    counterstain: FloatArray,
    dyes: Dyes,
    /,
    *,
    components: int,
    seed: int,
) -> tuple[Mixture, Mixture]:
    """Return the mixtures of stained and of unstained colours, from (N, 3) balanced colours.

    Strokes lie in the middle of things, and on one image only. Left to themselves, their
    mixtures would meet anywhere in between. Blends put the border where a pixel is half covered
    by stain, which makes areas true. Deeper dyes and bare glass cover the next image.
    """
    rng = np.random.default_rng(seed)
    # Drawing by rank gives nearly the same colours after one more stroke, and so a steady mask.
    stain, background, counterstain = (
        colours[colours.sum(axis=1).argsort()] for colours in (stain, background, counterstain)
    )

    def draw(colours: FloatArray, share: float = 1.0) -> FloatArray:
        ranks = rng.random(int(share * _COUNT)) * len(colours)
        return colours.take(ranks.astype(int), axis=0)

    def deepen(colours: FloatArray, least: float, most: float) -> FloatArray:
        density = optical_density(colours.round().astype(np.uint8))
        return transmitted(density * rng.uniform(least, most, (len(colours), 1)))

    # Stain mostly borders on cytoplasm, which is background with a little counterstain.
    others = draw(background)
    others = others + rng.random((len(others), 1)) ** 2 * (draw(counterstain) - others)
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
    inside, outside = (
        fit_mixture(np.vstack(colours), components=components, seed=seed)
        for colours in ([*stained, over_nuclei], [*unstained, counterstained, glass])
    )
    # EM leaves the border a little to one side or the other; the odds put it back.
    edge = _EDGE * dyed + (1 - _EDGE) * others
    odds = np.exp(np.median(outside.log_density(edge) - inside.log_density(edge)))
    return replace(inside, weights=odds * inside.weights), outside
