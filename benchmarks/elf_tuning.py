"""Tuning elf on the truth."""

import numpy as np
from peers import climb

START = {"blur": 0.03, "gamma": 1, "even": True, "threshold": 0.4, "beta": 0.5}
CHOICES = {
    "even": (True, False),
    "gamma": (1, 0.5),
    "threshold": (0.2, 0.3, 0.4, 0.5, 0.6),
    "beta": (0.3, 0.4, 0.5, 0.6, 0.7),
    "blur": (0.015, 0.03, 0.05),
}


def tune(ask, case, binning=1):
    """Return the best settings and scores in two rounds over `CHOICES`, one at a time.

    elf knows no outside, so the truth also says which of its regions are that.
    """
    fixed = {"binning": binning, "diameter": case.diameter, "z_step": case.z_step}

    def scores(settings):
        labels = ask(case.image.pixels[0], **settings)[0]
        empty, size = (np.bincount(labels.ravel(), w) for w in ((case.truth == 0).ravel(), None))
        return case.score(np.where((empty > size / 2)[labels], 0, labels))

    return climb(scores, fixed | START, CHOICES)
