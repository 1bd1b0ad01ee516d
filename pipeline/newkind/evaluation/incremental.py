"""Accuracy over a chain of sessions."""

from statistics import fmean, harmonic_mean

import numpy as np


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(100 * np.mean(truth == predicted))


def session_accuracies(right: np.ndarray, learnt_in: np.ndarray) -> dict[int, float]:
    """Each session's accuracy on the classes learnt so far, where it has test rows.

    `right` (sessions, rows) says which test rows each session's snapshot got right, and
    `learnt_in` (rows,) is the session that learnt each row's class.
    """
    sessions = range(learnt_in.min(), len(right))
    return {s: float(100 * right[s, learnt_in <= s].mean()) for s in sessions}


def incremental_scores(right: np.ndarray, learnt_in: np.ndarray) -> dict[str, float]:
    """The summary figures that the test rows allow; arguments as for `session_accuracies`."""
    last = len(right) - 1
    by_session = session_accuracies(right, learnt_in)
    scores = {"final_accuracy": by_session[last], "average_accuracy": fmean(by_session.values())}
    parts = {"base_accuracy": learnt_in == 0, "new_accuracy": learnt_in > 0}
    split = {
        name: float(100 * right[last, rows].mean()) for name, rows in parts.items() if rows.any()
    }
    scores |= split
    if len(split) == 2:
        scores["harmonic_mean"] = float(harmonic_mean(split.values()))
    # Forgetting: how far each earlier session's classes have fallen from their best.
    curves = [right[s:, learnt_in == s].mean(axis=1) for s in np.unique(learnt_in) if s < last]
    if curves:
        scores["forgetting"] = 100 * fmean(curve[:-1].max() - curve[-1] for curve in curves)
    return scores
