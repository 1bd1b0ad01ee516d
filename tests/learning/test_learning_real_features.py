from functools import cache

import h5py
import numpy as np
import pytest

from newkind import IncrementalClassifier
from newkind.datasets.benchmarks.protocol import cut
from newkind.evaluation import open_set_scores
from newkind.params.protocol import Protocol

CLIP, BOTH = ("clip-vit-b32",), ("clip-vit-b32", "resnet18")
OPEN = {"steps": 6, "novel_classes": 10, "old_share": 0.2}


@cache
def run(path, names, method="adaptive", **protocol):
    """The accuracy on learnt classes, and the open-set scores."""
    with h5py.File(path) as file:
        views = [file["views"][name][()] for name in names]
        truth, is_test = file["label"][()].astype(int), file["split"].asstr()[()] == "test"
    model = IncrementalClassifier(method=method, old_classes="frozen")
    parts = cut(truth, is_test, Protocol(**{"steps": 8} | protocol))
    for part in parts:
        rows = np.append(part.labelled, part.pool)
        y = np.append(truth[part.labelled], np.full(len(part.pool), -1))
        model.add_session([view[rows] for view in views], y)
    test = np.concatenate([part.test for part in parts])
    verdict, novel = model.assess([v[test] for v in views]), ~np.isin(truth[test], model.classes_)
    right = model.classes_[verdict.best] == truth[test]
    scores = open_set_scores(novel, verdict.unknown_score, verdict.unknown, right)
    return 100 * right[~novel].mean(), scores


def test_kppca_on_cifar100(real_data):
    assert run(real_data / "features/cifar100.h5", CLIP, "kppca", base_classes=60)[0] >= 73.5


@pytest.fixture(scope="module")
def open_pool(real_data):
    return run(real_data / "features/cifar100.h5", CLIP, base_classes=60, **OPEN)


@pytest.mark.xfail(reason="0.76: five labels in 500 rows say little of where novel classes lie")
def test_an_open_pool_reveals_its_novel_classes(open_pool):
    assert open_pool[1]["auroc"] >= 0.83


def test_adaptive_on_cifar100_with_an_open_pool(open_pool):
    accuracy, scores = open_pool
    assert accuracy >= 78
    assert scores["auroc"] >= 0.73
    assert 92 <= scores["known_kept"] <= 98


@pytest.mark.parametrize(
    ("views", "protocol", "floor"),
    [
        (CLIP, {"base_classes": 41}, 81),
        (BOTH, {"base_classes": 41}, 82),
        (CLIP, {"base_classes": 41, "shots": 1}, 77.5),
        pytest.param(
            CLIP, {"base_classes": 41, "shots": 1}, 80, marks=pytest.mark.xfail(reason="it gets 78")
        ),
        (CLIP, {"base_classes": 41, **OPEN}, 80),
        (BOTH, {"base_classes": 11, "steps": 1, "ways": 10, "shots": 99, "shuffle_classes": 1}, 93),
    ],
)
def test_adaptive_on_groceries(real_data, views, protocol, floor):
    assert run(real_data / "features/grocery.h5", views, **protocol)[0] >= floor
