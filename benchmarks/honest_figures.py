"""The report's figures beside those of an independent test set.

    NEWKIND_TEST_DATA=DIR python benchmarks/honest_figures.py

Rows keep their file order, and neither file names nor groups are given.
"""

import os
from pathlib import Path
from typing import NamedTuple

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


class Shares(NamedTuple):
    """In percent."""

    rightly: float  # labelled rightly by `predict`
    best_guess: float  # right, though it may be left unknown

    @classmethod
    def of(cls, said, labels):
        right = said.best_guess == labels[said.index]
        return cls(100 * (right & ~said.unknown).mean(), 100 * right.mean())


def figures(views, labels, groups, test_views, test_labels):
    """The shares on the test set, and those that the report gives."""
    model = IncrementalClassifier().fit(views, labels, groups=groups)
    reported = cross_validate(IncrementalClassifier, views, labels, groups)
    return Shares.of(answers(model, test_views), test_labels), Shares.of(reported, labels)


def dealt_again(views, labels, test_views, test_labels, rng):
    """The same images, split at random, so that training and test share their occasions."""
    every = {name: np.vstack([view, test_views[name]]) for name, view in views.items()}
    y = np.append(labels, test_labels)
    for rows in np.split(rng.permutation(len(y)), [len(labels)]):
        yield from (take(every, rows), y[rows])


def measure(path, rng, deal_again):
    drawn = draw(path, rng)
    views, labels, *test = dealt_again(*drawn, rng) if deal_again else drawn
    groups = find_bursts(views, labels)
    true, reported = figures(views, labels, groups, *test)
    mixed = rng.permutation(len(labels))
    alone = np.arange(len(labels))
    said = cross_validate(IncrementalClassifier, take(views, mixed), labels[mixed], alone)
    naive = Shares.of(said, labels[mixed])

    clean = find_suspects(IncrementalClassifier, views, labels, groups)
    noisy = np.where(rng.random(len(labels)) < FLIPPED, rng.permutation(labels), labels)
    found = find_suspects(IncrementalClassifier, views, noisy, find_bursts(views, noisy)).index
    flipped = noisy != labels
    slips_found = 100 * flipped[found].sum() / flipped.sum()
    return *true, *reported, *naive, len(labels), len(clean), slips_found


def main(folder):
    print(
        "set | test: rightly | best guess | reported: rightly | best guess | shuffled folds: "
        "rightly | best guess | labels | suspects when clean | % of flips found"
    )
    sets = [(path, False) for path in sorted(folder.glob("*.h5"))]
    for path, deal_again in [*sets, (folder / "grocery.h5", True)]:
        runs = [measure(path, np.random.default_rng(seed), deal_again) for seed in SEEDS]
        name = path.stem + ", split at random" * deal_again
        print(name, *(f"{x:.1f}" for x in np.mean(runs, axis=0)), sep=" | ", flush=True)


if __name__ == "__main__":
    main(Path(os.environ["NEWKIND_TEST_DATA"], "features"))
