"""What `old_classes="improve"` adds: later labels, corrections, and a bounded memory."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_classes import World

from newkind import IncrementalClassifier
from newkind.errors import NewkindError
from newkind.learning import tuned
from newkind.learning.memory import first_rows
from newkind.storage.snapshot import read_snapshot


@pytest.fixture
def world():
    return World(separation=0.5)


def assert_same(model, other, x):
    np.testing.assert_array_equal(model.classes_, other.classes_)
    np.testing.assert_allclose(model.predict_proba(x), other.predict_proba(x), atol=1e-3)
    np.testing.assert_allclose(model.unknown_score(x), other.unknown_score(x), atol=1e-2)


def test_later_labels_and_earlier_pools_improve_a_class(world):
    test, first = world.draw(range(6), 200), world.session(range(3), 1, 60, others=[3, 4, 5])
    later, scores = world.session(range(6), 4), {}
    for setting in "improve", "frozen":
        model = IncrementalClassifier(old_classes=setting).fit(*first).add_session(*later)
        scores[setting] = model.score(*test), model.unused_labels_
    alone = IncrementalClassifier().fit(*later).score(*test)
    assert scores["improve"][0] > max(scores["frozen"][0], alone) + 0.03
    assert (scores["improve"][1], scores["frozen"][1]) == ({}, {0: 4, 1: 4, 2: 4})


@pytest.mark.parametrize("named", [True, False])
def test_a_later_label_corrects_an_earlier_one(world, named):
    x, y = world.draw(range(3), 20)
    ids, wrong = np.arange(60), y == 2
    model = IncrementalClassifier().fit(x, np.where(wrong, 7, y), ids=ids if named else None)
    model.add_session(x[wrong], y[wrong], ids=ids[wrong] if named else None)
    assert_same(model, IncrementalClassifier().fit(x, y), x)


def test_a_labelled_row_that_comes_again_unlabelled_keeps_its_label(world):
    x, y = world.draw(range(3), 20)
    model = IncrementalClassifier().fit(x, y)
    before = model.unknown_score(x)
    np.testing.assert_array_equal(model.add_session(x, [-1] * 60).unknown_score(x), before)


def test_rejected_and_forgotten_rows_leave_a_class(world):
    x, truth = world.draw(range(3), 40)
    ids, wrong = np.arange(120), np.flatnonzero(truth == 2)

    def after(**said):
        model = IncrementalClassifier().fit(x, truth.clip(max=1), ids=ids)
        return model.add_session(x[:0], [], **said)

    assert_same(after(forget=wrong), IncrementalClassifier().fit(x[truth < 2], truth[truth < 2]), x)
    test, rejected = world.draw([2], 100)[0], after(rejected=[(row, 1) for row in wrong])
    assert rejected.is_unknown(test).mean() > after().is_unknown(test).mean() + 0.5
    assert_same(rejected.add_session(x[wrong], [1] * 40, ids=wrong), after(), x)


def test_a_lone_id_is_forgotten_whole():
    model = IncrementalClassifier().fit(
        [[0], [5], [9]], ["cat", "dog", "fox"], ids=["a", "b", "ab"]
    )
    assert model.add_session([[1]], [None], forget="ab").classes_.tolist() == ["cat", "dog"]


def test_recall_pairs_rows_with_ids_by_their_index(world, tmp_path):
    x, y = world.session(range(3), 10)
    rows, ids = pd.DataFrame(x), pd.Series(np.arange(30) + 100)
    model = IncrementalClassifier().fit(rows, y, ids=ids)
    model.save(tmp_path / "a.h5", vectors=False)
    loaded = IncrementalClassifier.load(tmp_path / "a.h5").recall(rows, ids[::-1])
    more = world.session([3], 10)
    assert_same(loaded.add_session(*more), model.add_session(*more), x)


def test_a_rejected_pool_row_does_not_join_the_class(model, world):
    x, y = world.session(range(2), 5, 50)
    ids, pool = np.arange(len(y)), np.flatnonzero(y < 0)
    rejected = [(row, 0) for row in pool]
    ranks = [
        np.count_nonzero(
            model.fit(x, y, ids=ids, rejected=said).state_.models.loadings[0].any(axis=1)
        )
        for said in ([], rejected)
    ]
    assert ranks[0] > ranks[1] == 4  # five labels span four directions


def test_a_refit_replaces_the_remembered_labels(world):
    (x, y), (moved, _) = world.session(range(3), 30), world.draw([9], 30)
    model = IncrementalClassifier().fit(x, y).add_session(moved, [2] * 30, refit=[2])
    afresh = IncrementalClassifier().fit(np.vstack([x[y < 2], moved]), [*y[y < 2], *[2] * 30])
    assert_same(model, afresh, x)


@pytest.mark.parametrize("setting", ["improve", "frozen"])
def test_the_order_of_rows_changes_nothing(world, setting):
    sessions = [world.session(range(4), 8, 30, others=[9]), world.session([4, 5], 3, 40, [0, 9])]
    x, _ = world.draw(range(10), 30)
    scores = []
    for _ in range(2):
        model = IncrementalClassifier(old_classes=setting)
        for rows, y in sessions:
            order = world.rng.permutation(len(y))
            model.add_session(rows[order], y[order])
        scores.append(np.c_[model.predict_proba(x), model.unknown_score(x)])
    np.testing.assert_allclose(*scores, atol=1e-3)


def test_bursts_do_not_vouch_for_themselves(world):
    x, y = world.session(range(6), 8)
    bursts = np.repeat(x, 6, axis=0) + 0.3 * world.rng.standard_normal((6 * len(x), 48))
    model = IncrementalClassifier().fit(bursts, y.repeat(6), groups=np.arange(len(x)).repeat(6))
    assert model.is_unknown(world.draw(range(6), 100)[0]).mean() < 0.15


def test_one_group_for_all_photos_still_gives_a_threshold(world):
    x, y = world.session(range(4), 40)
    model = IncrementalClassifier().fit(x, y, groups=["north"] * len(y))
    assert model.is_unknown(x + 5).all()


def test_a_snapshot_without_vectors_recalls_them_or_stays_frozen(world, tmp_path):
    (x, y), more = world.session(range(3), 10, 30), world.session(range(4), 5)
    ids = [f"row{i}" for i in range(len(y))]
    model = IncrementalClassifier().fit(x, y, ids=ids)
    model.save(tmp_path / "light.h5", vectors=False)
    model.save(tmp_path / "whole.h5")
    for name, holds_rows in [("light.h5", False), ("whole.h5", True)]:
        content = (tmp_path / name).read_bytes()
        assert {row.tobytes() in content for row in x} == {holds_rows}
    light, recalled = (IncrementalClassifier.load(tmp_path / "light.h5") for _ in range(2))
    np.testing.assert_array_equal(light.unknown_score(x), model.unknown_score(x))
    with pytest.raises(NewkindError, match="not among these ids"):
        recalled.recall(x[1:], ids[1:])
    recalled.recall(x[::-1], ids[::-1]).add_session(*more)
    np.testing.assert_array_equal(
        recalled.unknown_score(x), model.add_session(*more).unknown_score(x)
    )
    assert light.add_session(*more).unused_labels_ == {0: 5, 1: 5, 2: 5}


def test_the_memory_is_bounded_and_spares_small_classes(tmp_path, monkeypatch):
    world = World()
    monkeypatch.setattr(tuned, "MEMORY_ROWS", 100)
    monkeypatch.setattr(tuned, "SAMPLE_ROWS", 80)
    model = IncrementalClassifier().fit(*world.session([5], 6))
    for _ in range(4):
        model.add_session(*world.session(range(2), 40, 60)).save(tmp_path / "m.h5")
    labels = read_snapshot(tmp_path / "m.h5")[1]["memory.labels"]
    assert np.bincount(labels + 1).tolist() == [100, 47, 47, 6]
    assert model.score(*world.draw([0, 1, 5], 100)) > 0.85


@given(codes=st.lists(st.integers(-1, 4), max_size=60), room=st.integers(10, 40))
def test_a_sample_takes_the_first_rows_of_each_class(codes, room):
    codes = np.array(codes, int)
    kept = first_rows(codes, np.arange(len(codes)), room, 5)
    assert np.sum(codes[kept] >= 0) <= room
    assert np.sum(codes[kept] < 0) == min(np.sum(codes < 0), 5)
    for k in set(codes):
        own = kept[codes[kept] == k]
        assert 0 < len(own) == np.sum(codes[: own.max() + 1] == k)
