"""What each rule and constant of burst finding is worth.

    NEWKIND_TEST_DATA=DIR python benchmarks/burst_ablation.py [CASE ...]

The first table has the report's error: the share labelled rightly in cross-validation, less that on
the dataset's own test images. The second has the share of rows that are merged into another's
group, which is 80% for bursts of five, and should be near 0 for the others; and after it, the size
of the largest group.

No dataset here has capture times, so the clocks are made up: a second between the frames of a sign
and a minute between signs; or unrelated photos five seconds apart.
"""

import os
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import h5py
import numpy as np
import pandas as pd
from honest_figures import draw, figures
from honest_folders import run, write_copies
from sklearn.datasets import load_wine

from newkind.datasets import bursts
from newkind.evaluation.cross_validation import take

VARIANTS = {
    "as shipped": {"COPY": bursts.COPY},
    "no bursts": {"FEWEST_DIMENSIONS": np.inf},
    "no near-copies": {"COPY": 0},
    "COPY 0.35": {"COPY": 0.35},
    "COPY 0.65": {"COPY": 0.65},
    "no file order": {"LATER": ()},
    "LATER 6 to 20": {"LATER": range(6, 21)},
    "ALIKE 0": {"ALIKE": 0},
    "ALIKE 1": {"ALIKE": 1},
    "no ALIKE": {"ALIKE": np.inf},
    "no LONGEST": {"LONGEST": np.inf},
    "CLASSMATES 10": {"CLASSMATES": 10},
    "NEIGHBOURS 30": {"NEIGHBOURS": 30},
    "no SKETCH": {"SKETCH": np.inf},
    "no FEWEST_DIMENSIONS": {"FEWEST_DIMENSIONS": 0},
}


class Case(NamedTuple):
    views: dict
    labels: np.ndarray
    times: np.ndarray | None = None
    test: tuple | None = None  # views and labels


def copies():
    """Shifted copies of photos with random labels, which are embedded here."""
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_copies()
        run("newkind", "init", ".")
        run("newkind", "embed", "photos", "test", "--view", "resnet18", "--out", "all.h5")
        with h5py.File("all.h5") as file:
            x, paths = file["features"][:], list(map(Path, file["path"].asstr()[:]))
    labels = np.array([path.parent.name for path in paths])
    test = np.array([path.parent.parent.name == "test" for path in paths])
    return Case({"v": x[~test]}, labels[~test], test=({"v": x[test]}, labels[test]))


def cases(folder):
    rng, found = np.random.default_rng(0), {"copies": copies()}
    for name in ("signs", "steel", "grocery", "textures"):
        views, labels, *test = draw(folder / f"{name}.h5", np.random.default_rng(0))
        found[name] = Case(views, labels, test=test)

    views, labels, _, test = found["signs"]
    rows, mixed = np.arange(len(labels)), rng.permutation(len(labels))
    shuffled = Case(take(views, mixed), labels[mixed], test=test)
    found["signs, shuffled"] = shuffled
    found["signs, shuffled, clock"] = shuffled._replace(times=(60 * (rows // 5) + rows % 5)[mixed])
    first = np.flatnonzero(pd.Series(labels).groupby(labels).cumcount() < 5)
    found["one sign a class, clock"] = Case(take(views, first), labels[first], first)
    found["signs, unlabelled, shuffled"] = Case(shuffled.views, np.full(len(rows), ""))

    with h5py.File(folder / "cifar100.h5") as file:
        rows = np.arange(0, 50_000, 50)
        views = {name: view[:50_000:50].astype("f") for name, view in file["views"].items()}
    times = 5.0 * np.arange(len(rows))
    found["CIFAR, clock"] = Case(take(views, rng.permutation(len(rows))), np.full(1000, ""), times)
    for name in ("steel", "textures"):
        times = 5.0 * np.arange(len(found[name].labels))
        found[f"{name}, clock"] = found[name]._replace(times=times)
    x, y = load_wine(return_X_y=True)
    found["wine, 13 columns"] = Case({"v": x}, y.astype(str))
    return found


def main(folder):
    errors, merged = {}, {}
    known = cases(folder)
    for name in sys.argv[1:] or known:
        (views, labels, times, test), measured = known[name], {}
        for variant, constants in VARIANTS.items():
            with patch.multiple(bursts, **constants):
                groups = bursts.find_bursts(views, labels, times=times)
            sizes = np.bincount(groups)
            share = 100 - 100 * len(sizes) / len(groups)
            merged.setdefault(name, {})[variant] = f"{share:.0f} ({sizes.max()})"
            if test:
                if (key := groups.tobytes()) not in measured:
                    measured[key] = figures(views, labels, groups, *test)
                true, reported = measured[key]
                errors.setdefault(name, {})[variant] = reported.rightly - true.rightly
    for table in (errors, merged):
        print(pd.DataFrame(table).to_markdown(floatfmt=".1f"), end="\n\n")


if __name__ == "__main__":
    main(Path(os.environ["NEWKIND_TEST_DATA"], "features"))
