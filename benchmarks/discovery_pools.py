"""What discovery offers from pools that are mostly of known classes, on image features.

    NEWKIND_TEST_DATA=DIR python benchmarks/discovery_pools.py [--seeds 3] [--only TEXT] [TABLE ...]

TABLE is mixed, uneven or rare; all by default. As in the pipeline, a classifier learns the same
rows and hands discovery its flags. DIR/features holds the sets.

mixed: a sixth of the classes has no label, and the others have 5 to 13.
uneven: of scikit-learn's digits, three are labelled whole, four have five labels and three none.
rare: ten known classes with 10 or 25 labels and 300 other photos, alone and with ten of a new
class. It takes ten draws for every three seeds.
"""

import os
from functools import cache
from pathlib import Path

import h5py
import numpy as np
from discovery import arguments, means
from sklearn.datasets import load_digits

from newkind import Discoverer, IncrementalClassifier
from newkind.evaluation import clustering_accuracy

SETS = ["cifar100", "grocery", "signs", "steel", "textures"]
MOST_ROWS = 10_000


@cache
def load(name):
    """The views and labels of a set's training rows, shuffled."""
    if name == "digits":
        return [load_digits().data], load_digits().target
    with h5py.File(Path(os.environ["NEWKIND_TEST_DATA"], "features", f"{name}.h5")) as file:
        rows = np.flatnonzero(file["split"].asstr()[:] == "train")
        rows = np.random.default_rng(0).permutation(rows)[:MOST_ROWS]
        views = [view[:][rows].astype(np.float32) for view in file["views"].values()]
        return views, file["label"][:][rows].astype(int)


@cache
def draw(name, seed, kind):
    """Views, labels, the classifier's flags, the pool's truth, and which of it is novel."""
    (views, truth), rng = load(name), np.random.default_rng(seed)
    classes = rng.permutation(truth.max() + 1)
    members = [rng.permutation(np.flatnonzero(truth == c)) for c in classes]
    n_known = len(classes) - max(1, len(classes) // 6)
    if kind == "mixed":
        labelled = np.concatenate([rows[: rng.integers(5, 14)] for rows in members[:n_known]])
        pool = np.setdiff1d(np.arange(len(truth)), labelled)
    elif kind == "uneven":
        labelled = np.concatenate(members[:3] + [rows[:5] for rows in members[3:7]])
        pool = np.setdiff1d(np.arange(len(truth)), labelled)
    else:
        known, labels = members[: min(n_known, 10)], (10, 25)[seed % 2]
        labelled = np.concatenate([rows[: min(labels, len(rows) // 2)] for rows in known])
        pool = rng.permutation(np.setdiff1d(np.concatenate(known), labelled))[:300]
        pool = np.append(pool, members[-1][: 10 * (kind == "ten")])
    views = [view[np.append(labelled, pool)] for view in views]
    y = np.append(truth[labelled], np.full(len(pool), -1))
    flags = IncrementalClassifier().fit(views, y).is_unknown(views)
    return views, y, flags, truth[pool], ~np.isin(truth[pool], y)


def discover(name, seed, kind):
    views, y, flags, truth, novel = draw(name, seed, kind)
    return Discoverer(random_state=seed).fit(views, y, unknown=flags), truth, novel


def mixed(name, seed, kind="mixed"):
    model, truth, novel = discover(name, seed, kind)
    offered = model.labels_ >= 0
    errors = [
        abs(
            c.confidence
            - np.bincount(truth[novel & (model.labels_ == i)], minlength=1).max() / c.size
        )
        for i, c in enumerate(model.clusters_)
    ]
    return {
        "novel classes": len(set(truth[novel])),
        "clusters": model.n_clusters_,
        "novel accuracy": clustering_accuracy(truth[novel], model.labels_[novel]),
        "old share": 100 * np.sum(offered & ~novel) / max(offered.sum(), 1),
        "confidence off purity": 100 * np.mean(errors) if errors else np.nan,
    }


def uneven(name, seed):
    return mixed(name, seed, "uneven")


def rare(name, seed):
    model, truth, novel = discover(name, seed, "ten")
    return {
        "known alone: no cluster": 100 * (discover(name, seed, "none")[0].n_clusters_ == 0),
        "ten new: half offered": 100
        * (clustering_accuracy(truth[novel], model.labels_[novel]) >= 50),
    }


def main():
    tables = {"mixed": mixed, "uneven": uneven, "rare": rare}
    args = arguments(__doc__, tables, seeds=3)
    for title in args.tables:
        seeds = range(args.seeds if title == "mixed" else 10 * args.seeds // 3)
        names = [n for n in (["digits"] if title == "uneven" else SETS) if args.only in n]
        frame = means(tables[title], names, seeds)
        frame.loc["mean"] = frame.mean()
        print(f"\n{title}, mean of {len(seeds)} draws\n{frame.round(1).to_string()}", flush=True)


if __name__ == "__main__":
    main()
