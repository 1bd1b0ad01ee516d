import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import newkind
from newkind.discovery.suggest import _greedy
from newkind.errors import NewkindError


def pile(sizes, width=24, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return 8 * np.eye(width)[y] + rng.normal(size=(len(y), width)), y


@given(
    rows=st.integers(1, 30),
    width=st.integers(1, 5),
    values=st.integers(1, 4),
    share=st.floats(0, 1),
    n=st.integers(0, 35),
)
def test_any_table_gives_distinct_unlabelled_rows(rows, width, values, share, n):
    rng = np.random.default_rng(rows)
    x = rng.integers(values, size=(rows, width))  # full of twins, and perhaps constant
    y = np.where(rng.random(rows) < share, rng.integers(3, size=rows), -1)
    asked = newkind.suggest([x, sparse.csr_array(x)], y, n)
    assert len(set(asked)) == len(asked) == min(n, np.sum(y < 0))
    assert (y[asked] < 0).all()
    assert np.array_equal(asked[:2], newkind.suggest([x, x], y, min(n, 2)))


@given(seed=st.integers(0, 100))
def test_lazy_gains_pick_what_plain_greedy_search_does(seed):
    rng = np.random.default_rng(seed)
    kernel, covered, weights = rng.random((60, 60)), rng.random(60) / 2, rng.random(60)
    for pick in _greedy(kernel, covered, weights, 8):
        assert pick == np.maximum(kernel, covered).dot(weights).argmax()
        covered = np.maximum(covered, kernel[pick])


def test_rare_classes_are_found_from_no_label():
    x, y = pile([200, 100, 40, 10, 6])
    assert set(y[newkind.suggest(x, [None] * len(y), 8)]) == set(range(5))


def test_a_class_without_a_label_comes_first():
    x, y = pile([100, 100, 15])
    labels = np.where((y < 2) & (np.arange(len(y)) < 20), y.astype(str), "")
    assert y[newkind.suggest({"a": x}, labels, 1)] == 2


def test_more_rows_than_one_sample_of_candidates():
    x, y = pile([1600, 1600], width=4)
    assert len(set(newkind.suggest(x, np.full(len(y), -1), 1100))) == 1100


@pytest.mark.parametrize("n", [-1, 2.5, "3"])
def test_a_count_that_is_none_is_refused(n):
    with pytest.raises(NewkindError, match="whole number"):
        newkind.suggest(np.eye(3), [-1, -1, -1], n)


def test_suggested_labels_teach_more_than_random_ones(real_data):
    with h5py.File(real_data / "features/textures.h5") as file:
        views = [view[:].astype("f") for view in file["views"].values()]
        y, test = file["label"][:].astype(int), file["split"].asstr()[:] == "test"
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(~test & (rng.random(len(y)) < 0.72**y)))
    own, labels = [view[rows] for view in views], np.full(len(rows), -1)
    for _ in range(6):
        asked = newkind.suggest(own, labels, 5)
        labels[asked] = y[rows][asked]

    def accuracy(labels):
        model = newkind.IncrementalClassifier().fit(own, labels)
        return np.mean(model.predict([view[test] for view in views]) == y[test])

    random = [np.where(rng.permutation(len(rows)) < 30, y[rows], -1) for _ in range(3)]
    assert accuracy(labels) > np.mean([accuracy(each) for each in random]) + 0.05
