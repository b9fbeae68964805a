"""Asking a peer, which runs in an environment of its own, for work; and tuning it."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

HERE = Path(__file__).parent


@contextmanager
def peer(name):
    """Yield a function from arrays and settings to an array and seconds."""
    command = [HERE.parent / f".peers/{name}/bin/python", HERE / f"peer_{name}.py"]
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


def climb(scores, start, choices, rounds=2):
    """Return the settings whose scores add up to most, changing one at a time; and those scores."""
    tried = {}

    def known(settings):
        if (key := tuple(settings.values())) not in tried:
            tried[key] = scores(settings)
        return tried[key]

    best = start
    for name in [*choices] * rounds:
        best = max((best | {name: value} for value in choices[name]), key=lambda s: sum(known(s)))
    return best, known(best)
