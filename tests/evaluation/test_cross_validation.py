import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind import IncrementalClassifier
from newkind.evaluation import share_interval
from newkind.evaluation.cross_validation import FOLDS, block_folds, cross_validate
from newkind.evaluation.suspects import find_suspects


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), min_size=1, max_size=60))
def test_no_group_lies_in_two_folds(rows):
    table = pd.DataFrame(rows, columns=["label", "group"])
    table["fold"] = block_folds(table.label.to_numpy(), table.group.to_numpy())
    assert (table.groupby("group").fold.nunique() == 1).all()
    assert table.fold.nunique() == min(FOLDS, table.group.nunique())


def test_folds_are_stretches_of_each_class():
    folds = block_folds(np.array(list("ab" * 10)), np.arange(20))
    assert folds[::2].tolist() == folds[1::2].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_a_class_of_one_group_is_not_judged():
    labels, groups = np.array(list("aaaabbbbcccc")), np.array([*range(8), 8, 8, 8, 8])
    x = np.random.default_rng(0).normal(size=(12, 4)) + 9 * np.eye(4)[np.arange(12) // 4]
    said = cross_validate(IncrementalClassifier, {"v": x}, labels, groups)
    assert said.best_guess.to_dict() == dict(enumerate("aaaabbbb"))


@pytest.mark.parametrize(("n_groups", "size"), [(200, 1), (40, 5), (8, 25)])
def test_the_interval_holds_the_true_share_though_bursts_err_together(n_groups, size):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(n_groups), size)
    held = 0
    for _ in range(300):
        hits = rng.random(len(groups)) < rng.beta(1.7, 0.3, n_groups)[groups]
        low, high = share_interval(hits, groups)
        held += low <= 85 <= high
    assert held / 300 > 0.92


def test_no_error_in_a_few_images_is_no_certainty():
    assert share_interval(np.ones(10, bool), np.arange(10)) == pytest.approx((72.2, 100), abs=0.1)


@pytest.mark.parametrize(("spread", "found"), [(2, True), (0.15, False)])
def test_slips_are_suspected_but_not_look_alike_classes(spread, found):
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=1000)
    views = {"v": spread * rng.normal(size=(5, 16))[truth] + 0.5 * rng.normal(size=(1000, 16))}
    labels, groups, flipped = truth.copy(), np.arange(1000), [3, 500, 999]
    assert find_suspects(IncrementalClassifier, views, labels, groups).empty
    labels[flipped] = (labels[flipped] + 1) % 5
    suspects = find_suspects(IncrementalClassifier, views, labels, groups)
    assert suspects.to_dict() == ({row: truth[row] for row in flipped} if found else {})
