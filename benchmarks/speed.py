"""Run all timings, or those named, on a screen. End with a table of ratios, worst first."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from material import RATIOS, print_table

SCRIPTS = (
    *(f"{method}_speed" for method in ("stain", "membrane", "flim", "fish", "coloc")),
    *("kernels", "plumbing", "features", "batches"),
)

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "ratios.jsonl")
        for script in sys.argv[1:] or SCRIPTS:
            line = [sys.executable, Path(__file__).with_name(f"{script}.py")]
            subprocess.run(line, check=True, env=os.environ | {RATIOS: str(log)})
        rows = pd.read_json(log, lines=True)
    rows = rows.assign(met=(rows["ratio"] >= rows["target"]).map({True: "", False: "MISSED"}))
    worst_first = (rows["ratio"] / rows["target"]).argsort()
    print_table("All ratios, by their share of the target", rows.iloc[worst_first])
