"""The CPU time of adding one small session, early and late in a project's life.

    python benchmarks/sessions.py [SESSIONS]

Each session is a table of 60 rows in two views of 512 columns, so that no network runs. DVC's own
cost is what `dvc repro` takes beyond the stages' commands.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CLASSES, WIDTH, LABELLED, UNLABELLED = 12, 512, 20, 40
TIMER = """#!/bin/bash
TIMEFORMAT="$2 %U %S"
{{ time {python} -c 'from newkind.cli import main; main()' "$@" 2>&1; }} 2>> {log}
"""


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(sessions: int) -> None:
    rng = np.random.default_rng(0)
    means = {view: 0.2 * rng.normal(size=(CLASSES, WIDTH)) for view in "ab"}
    with tempfile.TemporaryDirectory() as scratch:
        folder, timer, log = (Path(scratch, name) for name in ("project", "newkind", "log"))
        timer.write_text(TIMER.format(python=sys.executable, log=log))
        timer.chmod(0o755)
        path = os.pathsep.join([scratch, str(Path(sys.executable).parent), os.environ["PATH"]])
        env = os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1", "OMP_NUM_THREADS": "1"}

        def run(*command: str) -> None:
            subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)

        folder.mkdir()
        run("newkind", "init", ".")
        for number in range(1, sessions + 1):
            if number in (3, sessions):
                run("dvc", "repro")
                log.write_text("")
            y = rng.integers(CLASSES, size=LABELLED + UNLABELLED)
            views = {view: m[y] + rng.normal(size=(len(y), WIDTH)) for view, m in means.items()}
            labels = np.where(np.arange(len(y)) < LABELLED, y, -1)
            np.savez(folder / f"s{number}.npz", label=labels, **views)
            start = cpu_seconds()
            run("newkind", "add-session", f"s{number}", f"s{number}.npz")
            if number in (3, sessions):
                run("dvc", "repro")
                report(number, cpu_seconds() - start, log)


def report(number: int, total: float, log: Path) -> None:
    ours: dict[str, float] = {}
    for stage, user, system in map(str.split, log.read_text().splitlines()):
        name = "add-session" if stage == f"s{number}" else stage
        ours[name] = ours.get(name, 0) + float(user) + float(system)
    own = sum(ours.values())
    parts = ", ".join(f"{name} {seconds:.1f}" for name, seconds in ours.items())
    print(f"session {number}: newkind {own:.1f} s, DVC {total - own:.1f} s ({parts})", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
