from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind import evaluation


def test_incremental_scores_by_hand():
    right = np.array([[1, 1, 0, 0], [1, 0, 1, 1]], bool)
    assert evaluation.incremental_scores(right, np.array([0, 0, 1, 1])) == pytest.approx(
        {
            "final_accuracy": 75,
            "average_accuracy": 87.5,
            "base_accuracy": 50,
            "new_accuracy": 100,
            "harmonic_mean": 200 / 3,
            "forgetting": 50,
        }
    )


def test_one_session_has_no_new_accuracy_or_forgetting():
    scores = evaluation.incremental_scores(np.ones((1, 2), bool), np.zeros(2, int))
    assert set(scores) == {"final_accuracy", "average_accuracy", "base_accuracy"}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=1, max_size=20))
def test_clustering_accuracy_is_the_best_of_all_matches(pairs):
    truth, clusters = np.array(pairs).T
    best = max(np.mean(np.array([*p, -1])[clusters] == truth) for p in permutations(range(4)))
    assert evaluation.clustering_accuracy(truth, clusters) == pytest.approx(100 * best)


def test_rows_in_no_cluster_earn_nothing():
    scores = evaluation.clustering_scores(np.array([0, 0, 1, 1]), np.array([0, 0, -1, -1]))
    assert (scores["accuracy"], scores["purity"]) == (50, 50)


def test_old_and_new_share_one_match():
    truth, is_old = np.array([0, 0, 0, 1, 1]), np.array([1, 1, 1, 0, 0], bool)
    assert evaluation.gcd_scores(truth, np.zeros(5, int), is_old) == {
        "all": 60,
        "old": 100,
        "new": 0,
    }


def test_open_set_scores_by_hand():
    score, is_novel = np.array([0, 1, 0.5, 3]), np.array([0, 0, 1, 1], bool)
    scores = evaluation.open_set_scores(is_novel, score, score > 2, np.array([1, 1, 0, 0], bool))
    assert scores == {
        "known_kept": 100,
        "novel_flagged": 50,
        "auroc": 0.75,
        "fpr_at_95": 50,
        "accuracy": 75,
    }


def test_calibration_error_is_the_gap():
    right = np.array([1, 0, 1, 0], bool)
    assert evaluation.calibration_error(np.full(4, 0.9), right) == pytest.approx(40)
