"""Which nuclei look like those that the user painted to be left out."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from cellwright.algorithms.labels import Shapes
from cellwright.arrays import BoolArray, FloatArray, IntArray
from cellwright.methods.stain.marks import COUNTERSTAIN, LEAVE_OUT, STAIN

_BYSTANDERS = 200
_ODDS = 5.0  # To lose a nucleus that counts is worse than to keep one that does not.


def describe_nuclei(shapes: Shapes, table: pd.DataFrame, *, depth: float) -> FloatArray:
    """Return size, elongation and both dyes, scaled so that nuclei of one kind differ by about 1.

    Sizes are in the image's unit, so that they do not move with an estimated diameter.
    """
    area = table.filter(like="nucleus_area").to_numpy().ravel()
    dyes = table[["counterstain_od", "net_od"]].to_numpy().clip(0) / depth
    scaled = [
        np.log(area) / 0.35,
        np.log(shapes.elongations) / 0.22,
        np.log(dyes[:, 0] + 0.3) / 0.3,
        np.arcsinh(dyes[:, 1]) / 0.8,
    ]
    return np.column_stack(scaled)


def choose_examples(traits: FloatArray, painted: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the traits of the nuclei to skip, and of those that count.

    The latter are the ones painted as stained or unstained, and the unpainted ones that resemble
    none of those to skip. So a few strokes are enough, and only their like is left out.
    """
    skipped = traits[painted == LEAVE_OUT]
    unlike = cdist(traits, skipped).min(axis=1, initial=np.inf) > 1.5
    bystanders = traits[(painted == 0) & unlike]
    taught = traits[np.isin(painted, (STAIN, COUNTERSTAIN))]
    return skipped, np.vstack([taught, bystanders[:: len(bystanders) // _BYSTANDERS + 1]])


def resembles(traits: FloatArray, skipped: FloatArray, kept: FloatArray) -> BoolArray:
    """Say which nuclei lie much more densely among those to skip than among those that count."""

    def density(examples: FloatArray) -> FloatArray:
        closeness = np.exp(-0.5 * cdist(traits, examples, "sqeuclidean"))
        return np.asarray(closeness.sum(axis=1) / max(len(examples), 1))

    return density(skipped) > _ODDS * density(kept) + 1e-3
