"""A new project with the default settings, from `add-session` to its report.

    NEWKIND_TEST_DATA=... python benchmarks/new_project.py accuracy|large [--baseline FOLDER]

accuracy: on the test folder of each image set, with all its labels.
large: the time for 12-megapixel photos. The networks are prepared beforehand, as they are once on
    a machine, and that is timed apart.

FOLDER holds another version's package, such as the `pipeline` folder of release 0.1.0. It gets the
same photos in the same run.
"""

import argparse
import json
import os
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from photo_sets import SETS, unpack, write_large_photos
from timing import cost


def project(photos, variables):
    """The seconds that a project on `photos` takes, and its accuracy."""
    run = partial(cost, env=os.environ | variables)
    with TemporaryDirectory() as folder, chdir(folder):
        run("newkind", "init", ".")
        costs = run("newkind", "add-session", "first", photos), run("dvc", "repro")
        metrics = json.loads(Path("reports/metrics.json").read_text())
    return sum(one.seconds for one in costs), metrics["incremental"].get("final_accuracy")


def accuracy(folder, versions, options):
    for name in options.sets:
        unpack(name, folder)
        for version, variables in versions.items():
            seconds, right = project(folder / name, variables)
            print(f"{name}, {version}: {right:.2f}% in {seconds:.0f} s", flush=True)


def large(folder, versions, options):
    small = unpack("grocery-part", folder)
    write_large_photos(small, folder / "few", 8)
    write_large_photos(small, folder / "large", options.photos)
    times = []
    for version, variables in versions.items():
        first, seconds = (project(folder / name, variables)[0] for name in ("few", "large"))
        times.append(seconds)
        print(f"{version}: {seconds:.1f} s, after {first:.1f} s for 8 photos and the networks")
    print(f"{options.photos} photos, ratio {times[-1] / times[0]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=["accuracy", "large"])
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--photos", type=int, default=500)
    parser.add_argument("--sets", nargs="+", default=SETS)
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["DVC_NO_ANALYTICS"] = "1"
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["NEWKIND_CACHE"] = str(folder / "cache")
        old = {"baseline": {"PYTHONPATH": options.baseline.resolve()}} if options.baseline else {}
        {"accuracy": accuracy, "large": large}[options.what](folder, old | {"now": {}}, options)


if __name__ == "__main__":
    main()
