"""Asking `peer_elf.py` for work, and tuning it on the truth."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

HERE = Path(__file__).parent
START = {"blur": 0.03, "gamma": 1, "even": True, "threshold": 0.4, "beta": 0.5}
CHOICES = {
    "even": (True, False),
    "gamma": (1, 0.5),
    "threshold": (0.2, 0.3, 0.4, 0.5, 0.6),
    "beta": (0.3, 0.4, 0.5, 0.6, 0.7),
    "blur": (0.015, 0.03, 0.05),
}


@contextmanager
def peer():
    """Yield a function from arrays and settings to labels and seconds."""
    command = [HERE.parent / ".peers/elf/bin/python", HERE / "peer_elf.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with TemporaryDirectory() as scratch, subprocess.Popen(command, **pipes) as process:

        def ask(*arrays, **settings):
            *inputs, output = (f"{scratch}/{n}.npy" for n in range(len(arrays) + 1))
            for path, array in zip(inputs, arrays, strict=True):
                np.save(path, array)
            request = {"arrays": inputs, "output": output, **settings}
            print(json.dumps(request), file=process.stdin, flush=True)
            seconds = float(process.stdout.readline())
            return np.load(output), seconds

        yield ask


def tune(ask, case, binning=1):
    """Return the best settings and scores in two rounds over `CHOICES`, one at a time.

    elf knows no outside, so the truth also says which of its regions are that.
    """
    fixed, tried = {"binning": binning, "diameter": case.diameter, "z_step": case.z_step}, {}

    def scores(settings):
        if (key := tuple(settings.values())) not in tried:
            labels = ask(case.image.pixels[0], **settings)[0]
            empty, size = (
                np.bincount(labels.ravel(), w) for w in ((case.truth == 0).ravel(), None)
            )
            tried[key] = case.score(np.where((empty > size / 2)[labels], 0, labels))
        return tried[key]

    best = fixed | START
    for name in [*CHOICES] * 2:
        best = max((best | {name: value} for value in CHOICES[name]), key=lambda s: sum(scores(s)))
    return best, scores(best)
