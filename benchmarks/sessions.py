"""The CPU time of adding one small session, early and late in a project's life.

    python benchmarks/sessions.py [--sessions 30] [--keep FOLDER]

Each session is a table of 60 rows in two views of 512 columns, so that no network runs. The time
covers `newkind add-session` and `dvc repro`. DVC's share is the time of its own process. To time
another version, put its `pipeline` folder on PYTHONPATH.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import cost

CLASSES, WIDTH, LABELLED, UNLABELLED = 12, 512, 20, 40
EARLY = 3


def main(sessions):
    rng, own = np.random.default_rng(0), {}
    means = {view: 0.2 * rng.normal(size=(CLASSES, WIDTH)) for view in "ab"}
    cost("newkind", "init", ".")
    for number in range(1, sessions + 1):
        if timed := number in (EARLY, sessions):
            cost("dvc", "repro")
        y = rng.integers(CLASSES, size=LABELLED + UNLABELLED)
        views = {view: m[y] + rng.normal(size=(len(y), WIDTH)) for view, m in means.items()}
        np.savez(f"s{number}.npz", label=np.where(np.arange(len(y)) < LABELLED, y, -1), **views)
        adding = cost("newkind", "add-session", f"s{number}", f"s{number}.npz")
        if timed:
            run = cost("dvc", "repro")
            own[number] = adding.cpu + run.cpu - run.first_cpu
            print(f"session {number}: newkind {own[number]:.1f} s, DVC {run.first_cpu:.1f} s")
    print(f"newkind's share grew {own[sessions] / own[EARLY]:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--sessions", type=int, default=30)
    parser.add_argument("--keep", type=Path, help="an empty folder in which to leave the project")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"DVC_NO_ANALYTICS": "1", "OMP_NUM_THREADS": "1"}
    with TemporaryDirectory() as scratch:
        os.chdir(arguments.keep or scratch)
        main(arguments.sessions)
