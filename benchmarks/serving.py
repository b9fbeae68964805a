"""A peer's side of `peers.peer`."""

import json
import sys
import time

import numpy as np


def serve(work):
    """Answer each line of input, a JSON request that names arrays in files, with the seconds."""
    for line in sys.stdin:
        request = json.loads(line)
        arrays, output = list(map(np.load, request.pop("arrays"))), request.pop("output")
        start = time.perf_counter()
        result = work(*arrays, **request)
        seconds = time.perf_counter() - start
        np.save(output, result)
        print(seconds, flush=True)
