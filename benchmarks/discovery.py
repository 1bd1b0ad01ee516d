"""Accuracy of novel class discovery on multi-view tables and image features.

    NEWKIND_TEST_DATA=DIR python benchmarks/discovery.py [--seeds 5] [--only TEXT] [TABLE ...]

TABLE is any of given, auto, noise and pools; all four by default. DIR/multiview holds the .mat
sets, and DIR/features cifar100.h5 and grocery.h5. The first half of the classes are the known ones.
"""

import argparse
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from newkind import Discoverer
from newkind.arrays import read_rows
from newkind.datasets.readers.tables import read_table
from newkind.evaluation import clustering_accuracy, gcd_scores

SETS = ["uci-digit", "Wikipedia", "CCV", "Cora", "Prokaryotic", "BBCSport", "100Leaves"]
SETS += ["LandUse_21", "cifar100", "3Sources"]
# Data, known classes, labelled and unlabelled rows of each, and the sizes of the novel classes.
POOLS = {
    "no new class": ("cifar100", 20, 60, 20, []),
    "one new class": ("cifar100", 20, 60, 20, [100]),
    "six new classes": ("cifar100", 20, 60, 20, [60] * 6),
    "six, sized 20:1": ("cifar100", 20, 60, 20, [100, 50, 25, 20, 10, 5]),
    "five labels a class": ("cifar100", 20, 5, 60, [60] * 6),
    "thirty rare classes": ("cifar100", 15, 100, 0, [20] * 30),
    "grocery photos": ("grocery", 15, 15, 3, [20] * 6),
}


@cache
def load(name):
    """Dense views and labels of a table, or of the test split of image features."""
    root = Path(os.environ["NEWKIND_TEST_DATA"])
    table = read_table(next(root.glob(f"*/{name}.*")))
    rows = table.is_test if table.is_test.any() else slice(None)
    return [read_rows(*item)[rows] for item in table.views.items()], table.labels[rows]


def halves(name, seed):
    """Shuffled views, labels of the known half, the truth of the rest, and its class count."""
    views, truth = load(name)
    order = np.random.default_rng(seed).permutation(len(truth))
    truth, n_classes = truth[order], truth.max() + 1
    y = np.where(truth < n_classes // 2, truth, -1)
    return [view[order] for view in views], y, truth[y < 0], n_classes - n_classes // 2


@cache
def adaptive(name, seed, noise=False):
    views, y, truth, count = halves(name, seed)
    if noise:
        views.append(np.random.default_rng(seed).standard_normal((len(y), 100)))
    return clustering_accuracy(truth, Discoverer(count, random_state=seed).fit_predict(views, y))


def given(name, seed):
    views, y, truth, count = halves(name, seed)
    joined = StandardScaler().fit_transform(np.hstack(views))[y < 0]
    kmeans = KMeans(count, n_init=3, random_state=seed).fit_predict(joined)
    paper = Discoverer(count, method="iicmvncd", random_state=seed).fit(views, y)
    return {
        "k-means": clustering_accuracy(truth, kmeans),
        "iicmvncd": clustering_accuracy(truth, paper.assignment_),
        "adaptive": adaptive(name, seed),
    }


def auto(name, seed):
    views, y, truth, count = halves(name, seed)
    model = Discoverer(random_state=seed).fit(views, y)
    return {
        "classes": count,
        "found": model.n_clusters_,
        "count error %": 100 * abs(model.n_clusters_ / count - 1),
        "accuracy": clustering_accuracy(truth, model.labels_),
    }


def noise(name, seed):
    return {"change with a noise view": adaptive(name, seed, True) - adaptive(name, seed)}


def pools(name, seed):
    source, n_known, labelled, old, novel = POOLS[name]
    views, truth = load(source)
    rng = np.random.default_rng(seed)
    sizes = [labelled + old] * n_known + novel
    classes = rng.permutation(truth.max() + 1)[: len(sizes)]
    members = [rng.permutation(np.flatnonzero(truth == c)) for c in classes]
    members = [rows[:size] for rows, size in zip(members, sizes, strict=True)]
    truth = np.concatenate([np.full(len(rows), c) for c, rows in enumerate(members)])
    rank = np.concatenate([np.arange(len(rows)) for rows in members])
    y = np.where((truth < n_known) & (rank < labelled), truth, -1)
    order = rng.permutation(len(y))
    rows, y, truth = np.concatenate(members)[order], y[order], truth[order]
    model = Discoverer(random_state=seed).fit([view[rows] for view in views], y)
    scores = gcd_scores(truth[y < 0], model.assignment_, truth[y < 0] < n_known)
    return {"classes": len(novel), "found": model.n_clusters_} | scores


def arguments(doc, tables, seeds):
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("tables", nargs="*", default=list(tables), metavar="TABLE")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    return parser.parse_args()


def means(measure, names, seeds):
    """A row for each name, with the mean of each figure that `measure(name, seed)` gives."""
    runs = {name: pd.DataFrame([measure(name, seed) for seed in seeds]) for name in names}
    return pd.DataFrame({name: frame.mean() for name, frame in runs.items()}).T


def main():
    tables = {table.__name__: table for table in (given, auto, noise, pools)}
    args = arguments(__doc__, tables, seeds=5)
    for title in args.tables:
        names = [name for name in (POOLS if title == "pools" else SETS) if args.only in name]
        frame = means(tables[title], names, range(args.seeds))
        if title != "pools":
            frame = pd.concat([frame, frame.agg(["mean", "median"])])
        print(f"\n{title}, mean of {args.seeds} seeds\n{frame.round(1).to_string()}", flush=True)


if __name__ == "__main__":
    main()
