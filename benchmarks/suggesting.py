"""Balanced accuracy from suggested labels and from random ones, with each part of the method off.

    python benchmarks/suggesting.py FEATURES.h5... [--seeds 3] [--ablate]

A file has views/*, label and split, as for benchmarks/incremental.py. Its training rows become an
unlabelled pile, whose classes fall in size from at most 200 rows to a twentieth of that. Labels are
asked for in rounds of half a label for each class.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

import newkind
from newkind.discovery import suggest as herding

LABELS_PER_CLASS = (2, 5)
ABLATIONS = {
    "without smoothing": patch.object(herding, "SMOOTHING", 0.0),
    "without crowding": patch.object(herding, "CROWDING", 0.0),
    "without doubt and rarity": patch.object(herding, "_need", lambda *_: 1),
}


def lopsided(y, rows, rng):
    """Some of `rows`, shuffled, so that the classes' sizes fall geometrically."""
    counts = np.bincount(y[rows])
    sizes = rng.permutation(np.geomspace(1, 1 / 20, len(counts))) * min(counts.max(), 200)
    rows = rng.permutation(rows)
    place = pd.Series(y[rows]).groupby(y[rows]).cumcount().to_numpy()
    return rng.permutation(rows[place < np.maximum(sizes, 5)[y[rows]]])


def at_random(_views, labels, count):
    return np.flatnonzero(labels < 0)[:count]  # the pile is shuffled


def accuracies(choose, views, y, pile, test):
    own, labels, n_classes = [view[pile] for view in views], np.full(len(pile), -1), y.max() + 1
    for per_class in np.arange(1, 2 * max(LABELS_PER_CLASS) + 1) / 2:
        asked = choose(own, labels, int(per_class * n_classes) - np.count_nonzero(labels >= 0))
        labels[asked] = y[pile[asked]]
        if per_class in LABELS_PER_CLASS:
            model = newkind.IncrementalClassifier().fit(own, labels)
            predicted = model.predict([view[test] for view in views])
            yield per_class, 100 * balanced_accuracy_score(y[test], predicted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--ablate", action="store_true")
    options, results = parser.parse_args(), []
    ways = ["random", "suggested", *(ABLATIONS if options.ablate else ())]
    for path in options.files:
        with h5py.File(path) as file:
            views = [view[:].astype("f") for view in file["views"].values()]
            y, test = file["label"][:].astype(int), file["split"].asstr()[:] == "test"
        for seed in range(options.seeds):
            pile = lopsided(y, np.flatnonzero(~test), np.random.default_rng(seed))
            for way in ways:
                choose = at_random if way == "random" else newkind.suggest
                with ABLATIONS.get(way, nullcontext()):
                    scores = accuracies(choose, views, y, pile, test)
                    results += [(way, labels, path.stem, score) for labels, score in scores]
    table = pd.DataFrame(results, columns=["way", "labels per class", "set", "accuracy"])
    table = table.pivot_table("accuracy", ["labels per class", "way"], "set")
    print(table.assign(mean=table.mean(axis=1)).round(1).reset_index().to_markdown(index=False))


if __name__ == "__main__":
    main()
