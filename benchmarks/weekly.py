"""Ordinary weekly use: a small start, mixed pools, late labels, and classes that nobody names.

    NEWKIND_TEST_DATA=DIR python benchmarks/weekly.py [--seeds 3] [--only NAME]

Each set under DIR/features is dealt out over nine weeks. Three classes start with ten labels. Most
others get five in one of the next six weeks, and show in the pools from the week before. A class
gets two more labels every second week. One class in six is never labelled.
"""

import argparse
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from incremental import Dataset, load
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from newkind import IncrementalClassifier

WEEKS, MOST_TRAINING, MOST_TESTS = 9, 10_000, 3000


def set_names():
    if "NEWKIND_TEST_DATA" not in os.environ:
        raise SystemExit("Set NEWKIND_TEST_DATA to the folder that holds features/*.h5.")
    return sorted(file.stem for file in Path(os.environ["NEWKIND_TEST_DATA"]).glob("features/*.h5"))


@cache
def thinned(name):
    data = load.__wrapped__(name)
    order = np.random.default_rng(0).permutation(len(data.truth))
    tested = data.is_test[order]
    rows = np.append(order[~tested][:MOST_TRAINING], order[tested][:MOST_TESTS])
    return Dataset(pick(data, rows), data.truth[rows], data.is_test[rows], data.class_names)


def pick(data, rows):
    return {name: view[rows] for name, view in data.views.items()}


def calendar(data, seed):
    """For each row, the week in which it comes (-1 for a test row), and its label or -1."""
    rng, (week, y) = np.random.default_rng(seed), np.full((2, len(data.truth)), -1)
    classes = rng.permutation(np.unique(data.truth))
    n_later = len(classes) - 3 - max(len(classes) // 6, 1)
    firsts = [0, 0, 0, *(1 + 6 * np.arange(n_later) // n_later)]
    for place, k in enumerate(classes):
        rows = rng.permutation(np.flatnonzero((data.truth == k) & ~data.is_test))
        first = firsts[place] if place < len(firsts) else 0
        week[rows] = rng.integers(max(first - 1, 1), WEEKS, len(rows))
        if place < len(firsts):
            labelled = [first] * (5 if first else 10) + 2 * [*range(first + 2, WEEKS, 2)]
            labelled = sorted(labelled)[: max(len(rows) - 5, 1)]
            week[rows[: len(labelled)]], y[rows[: len(labelled)]] = labelled, k
    return week, y


def tested(model, data):
    verdict, truth = model.assess(pick(data, data.is_test)), data.truth[data.is_test]
    known = np.isin(truth, model.classes_)
    return {
        "accuracy": 100 * np.mean((model.classes_[verdict.best] == truth)[known]),
        "AUROC": 100 * roc_auc_score(~known, verdict.unknown_score),
        "kept": 100 * np.mean(~verdict.unknown[known]),
    }


def week_by_week(data, seed, **params):
    (week, y), model = calendar(data, seed), IncrementalClassifier(**params)
    for number in range(WEEKS):
        model.add_session(pick(data, week == number), y[week == number])
    return tested(model, data)


def logistic_regression(data, y):
    """On the same labels and both views: what a user would write in place of newkind."""
    x = np.hstack([normalize(view) for view in data.views.values()])
    x -= x[y >= 0].mean(axis=0)
    x /= np.linalg.norm(x[y >= 0], axis=1).mean()
    rows = data.is_test & np.isin(data.truth, y)
    probe = LogisticRegression(C=30, max_iter=300, tol=1e-3).fit(x[y >= 0], y[y >= 0])
    return 100 * probe.score(x[rows], data.truth[rows])


def compared(data, seed):
    _, y = calendar(data, seed)
    alone = tested(IncrementalClassifier().fit(pick(data, y >= 0), y[y >= 0]), data)
    return week_by_week(data, seed) | {
        "frozen": week_by_week(data, seed, old_classes="frozen")["accuracy"],
        "logistic": logistic_regression(data, y),
        "labels alone": alone["accuracy"],
        "their AUROC": alone["AUROC"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="sets whose name holds this text")
    options = parser.parse_args()
    means = {
        name: pd.DataFrame(compared(thinned(name), seed) for seed in range(options.seeds)).mean()
        for name in set_names()
        if options.only in name
    }
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(table.to_markdown(floatfmt=".1f"))


if __name__ == "__main__":
    main()
