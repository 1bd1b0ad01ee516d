"""The report's figures beside those of an independent test set.

    NEWKIND_TEST_DATA=DIR python benchmarks/honest_figures.py

Rows keep their file order, and neither file names nor groups are given.
"""

import os
from pathlib import Path

import h5py
import numpy as np

from newkind import IncrementalClassifier
from newkind.datasets.bursts import find_bursts
from newkind.evaluation.cross_validation import answers, cross_validate, take
from newkind.evaluation.suspects import find_suspects

CLASSES, MOST, FLIPPED = 12, 150, 0.03
SEEDS = (0, 1)


def draw(path, rng):
    """Training and test views and labels of some classes."""
    with h5py.File(path) as file:
        y, test = file["label"][:], file["split"].asstr()[:] == "test"
        views = {name: view[:] for name, view in file["views"].items()}
    chosen = rng.permutation(y.max() + 1)[:CLASSES]
    for side in (~test, test):
        rows = np.concatenate([np.flatnonzero(side & (y == c))[:MOST] for c in chosen])
        yield {name: view[rows].astype("f") for name, view in views.items()}
        yield y[rows].astype(str)


def shares(said, labels):
    matches = said.best_guess == labels[said.index]
    return 100 * matches.mean(), 100 * (matches & ~said.unknown).mean()


def measure(path, rng):
    views, labels, test_views, test_labels = draw(path, rng)
    groups = find_bursts(views, labels)
    model = IncrementalClassifier().fit(views, labels, groups=groups)
    true = shares(answers(model, test_views), test_labels)
    reported = shares(cross_validate(IncrementalClassifier, views, labels, groups), labels)
    mixed = rng.permutation(len(labels))
    alone = np.arange(len(labels))
    said = cross_validate(IncrementalClassifier, take(views, mixed), labels[mixed], alone)
    naive = shares(said, labels[mixed])

    clean = find_suspects(IncrementalClassifier, views, labels, groups)
    noisy = np.where(rng.random(len(labels)) < FLIPPED, rng.permutation(labels), labels)
    found = find_suspects(IncrementalClassifier, views, noisy, find_bursts(views, noisy)).index
    flipped = noisy != labels
    figures = np.column_stack([true, reported, naive]).ravel()
    return *figures, len(labels), len(clean), 100 * flipped[found].sum() / flipped.sum()


def main(folder):
    print(
        "set | best guess: test | reported | shuffled folds | labelled rightly: test | reported | "
        "shuffled folds | labels | suspects when clean | % of flips found"
    )
    for path in sorted(folder.glob("*.h5")):
        runs = [measure(path, np.random.default_rng(seed)) for seed in SEEDS]
        print(path.stem, *(f"{x:.1f}" for x in np.mean(runs, axis=0)), sep=" | ", flush=True)


if __name__ == "__main__":
    main(Path(os.environ["NEWKIND_TEST_DATA"], "features"))
