"""Final accuracy of the incremental learners on CIFAR-100 and grocery features.

    NEWKIND_TEST_DATA=DIR python benchmarks/incremental.py [--seeds 5] [--only TEXT] [--names]

DIR/features holds cifar100.h5 and grocery.h5, with both default views, `label` and `split`.
"""

import argparse
import copy
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from newkind import IncrementalClassifier
from newkind.datasets.benchmarks.protocol import cut
from newkind.evaluation import accuracy, calibration_error, open_set_scores
from newkind.params.protocol import Protocol

CLIP, RESNET = "clip-vit-b32", "resnet18"
BASE_CLASSES = {"cifar100": 60, "grocery": 41}
SETTINGS = {"improve": {}, "frozen": {"old_classes": "frozen"}, "kppca": {"method": "kppca"}}
OPEN = {"steps": 6, "novel_classes": 10, "old_share": 0.2}


class Case(NamedTuple):
    title: str
    protocol: dict
    views: tuple = (CLIP,)
    pool: str = "whole"  # or the part of an open pool that is kept
    names: str = ""


CASES = [
    Case("5-shot", {}),
    Case("5-shot, both views", {}, (CLIP, RESNET)),
    Case("1-shot", {"shots": 1}),
    Case("5-shot base too", {"base_shots": 5}),
    Case("open pool", OPEN),
    Case("open pool, unknowns unseen", OPEN, pool="learnt"),
    Case("no pool", OPEN, pool="none"),
    Case("pool of new classes, 20:1", OPEN, pool="uneven"),
    Case("pool of old classes", OPEN, pool="old"),
    Case("pool of unnamed classes", OPEN, pool="unnamed"),
]
NAMED = [
    Case("5-shot base too, class names", {"base_shots": 5}, names="real"),
    Case("5-shot base too, meaningless names", {"base_shots": 5}, names="numbered"),
]


class Dataset(NamedTuple):
    views: dict
    truth: np.ndarray
    is_test: np.ndarray
    class_names: list


@cache
def load(name):
    with h5py.File(Path(os.environ["NEWKIND_TEST_DATA"]) / "features" / f"{name}.h5") as file:
        return Dataset(
            {view: file["views"][view][()].astype(np.float32) for view in (CLIP, RESNET)},
            file["label"][()].astype(int),
            file["split"].asstr()[()] == "test",
            list(file["class_names"].asstr()[()]),
        )


def sessions_of(name, case, seed):
    """Each session's rows and labels, and the test rows."""
    data, rng = load(name), np.random.default_rng(seed)
    protocol = Protocol(
        **{"base_classes": BASE_CLASSES[name], "steps": 8} | case.protocol, seed=seed
    )
    parts, sessions = cut(data.truth, data.is_test, protocol), []
    for part in parts:
        labels, hidden = data.truth[part.labelled], data.truth[part.pool]
        is_new = np.isin(hidden, labels)
        kept = {
            "whole": np.ones_like(is_new),
            "learnt": hidden <= labels.max(),
            "none": np.zeros_like(is_new),
            "uneven": (hidden == labels.min()) | is_new & (rng.random(len(hidden)) < 1 / 20),
            "old": hidden < labels.min(),
            "unnamed": hidden > labels.max(),
        }[case.pool]
        rows = np.append(part.labelled, part.pool[kept])
        sessions.append((rows, np.append(labels, np.full(kept.sum(), -1))))
    return sessions, np.concatenate([part.test for part in parts])


@cache
def name_features(name, kind):
    from newkind.backbones import Embedder
    from newkind.backbones.text import embed_names
    from newkind.params.extraction import Backbone, Extraction

    clip = Backbone(library="open_clip", model="ViT-B-32-quickgelu", weights="openai")
    names = load(name).class_names
    names = names if kind == "real" else [f"class {i}" for i in range(len(names))]
    return {CLIP: dict(enumerate(embed_names(Embedder(clip, Extraction()).record, names)))}


def learner_scores(method, name, case, seed, bases):
    """`bases` keeps first sessions, which several cases of one seed have in common."""
    data, (sessions, test) = load(name), sessions_of(name, case, seed)
    names = name_features(name, case.names) if case.names else None
    model = IncrementalClassifier(**SETTINGS[method], random_state=seed)
    key = method, case.views, case.names, sessions[0][0].tobytes()
    if key in bases:
        model, sessions = copy.deepcopy(bases[key]), sessions[1:]
    for rows, y in sessions:
        model.add_session({v: data.views[v][rows] for v in case.views}, y, name_features=names)
        if key not in bases:
            bases[key] = copy.deepcopy(model)
    verdict = model.assess({view: data.views[view][test] for view in case.views})
    novel = ~np.isin(data.truth[test], model.classes_)
    right = model.classes_[verdict.best] == data.truth[test]
    scores = open_set_scores(novel, verdict.unknown_score, verdict.unknown, right)
    scores["ece"] = calibration_error(verdict.confidence[~novel], right[~novel])
    return 100 * right[~novel].mean(), scores


@cache
def unit_rows(name, views):
    return np.hstack([normalize(load(name).views[view]) for view in views])


def nearest_mean(name, case, seed):
    """The nearest mean of the labelled rows, by cosine."""
    truth, x = load(name).truth, unit_rows(name, case.views)
    sessions, test = sessions_of(name, case, seed)
    means = [x[rows[y == k]].mean(axis=0) for rows, y in sessions for k in np.unique(y[y >= 0])]
    test = test[truth[test] < len(means)]
    return accuracy(truth[test], (x[test] @ normalize(means).T).argmax(axis=1))


@cache
def linear_probe(name, views, classes):
    """Logistic regression on every training label at once, which no learner here is given."""
    data, x = load(name), unit_rows(name, views)
    train, test = (split & (data.truth < classes) for split in (~data.is_test, data.is_test))
    x = x - x[train].mean(axis=0)
    probe = LogisticRegression(C=20, tol=1e-5, max_iter=300).fit(x[train], data.truth[train])
    return accuracy(data.truth[test], probe.predict(x[test]))


def measure(name, cases, seeds):
    accuracies, unknowns = [], []
    for seed in range(seeds):
        bases = {}
        for case in cases:
            row = {"case": case.title}
            compared = case.pool in ("whole", "learnt") and not case.names
            for method in SETTINGS if compared else ("frozen",):
                row[method], scores = learner_scores(method, name, case, seed, bases)
                if compared:
                    unknowns.append({"case": case.title, "method": method} | scores)
            if compared:
                learnt = BASE_CLASSES[name] + 5 * case.protocol.get("steps", 8)
                row["nearest mean"] = nearest_mean(name, case, seed)
                row["linear probe"] = linear_probe(name, case.views, learnt)
            accuracies.append(row)
    runs = pd.DataFrame(accuracies).groupby("case", sort=False)
    table = runs.mean()
    table.insert(2, "sd", runs.frozen.std())
    print(f"\n{name}: final accuracy, mean of {seeds} seeds")
    print(table.round(2).to_string(na_rep=""), flush=True)
    if unknowns:
        table = pd.DataFrame(unknowns).groupby(["case", "method"], sort=False).mean()
        print(f"\n{name}: unknowns and calibration")
        print(table.rename(columns={"accuracy": "open_set"}).round(3).to_string(na_rep=""))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="", help="cases whose 'dataset title' holds this text")
    parser.add_argument("--names", action="store_true", help="also try class names; needs CLIP")
    options = parser.parse_args()
    if "NEWKIND_TEST_DATA" not in os.environ:
        parser.error("set NEWKIND_TEST_DATA to the folder that holds features/cifar100.h5")
    for name in BASE_CLASSES:
        cases = [c for c in CASES + NAMED * options.names if options.only in f"{name} {c.title}"]
        if cases:
            measure(name, cases, options.seeds)


if __name__ == "__main__":
    main()
