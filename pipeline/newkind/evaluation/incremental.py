"""Accuracy over a chain of sessions."""

from statistics import fmean, harmonic_mean

import numpy as np


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The percentage of predictions that are right.

    Parameters
    ----------
    truth, predicted : (n,) arrays
        Each row's class, and the class that it was given.

    Examples
    --------
    >>> accuracy(np.array(list("aabb")), np.array(list("aaba")))
    75.0
    """
    return float(100 * np.mean(truth == predicted))


def session_accuracies(right: np.ndarray, learnt_in: np.ndarray) -> dict[int, float]:
    """{session: its accuracy on the classes learnt so far}, where it has test rows.

    The arguments are those of `incremental_scores`.
    """
    sessions = range(learnt_in.min(), len(right))
    return {s: float(100 * right[s, learnt_in <= s].mean()) for s in sessions}


def incremental_scores(right: np.ndarray, learnt_in: np.ndarray) -> dict[str, float]:
    """The usual summaries of class-incremental learning, in percent.

    Parameters
    ----------
    right : (sessions, n) array of bool
        Which test rows each session's snapshot gets right.
    learnt_in : (n,) array of int
        The session that first learnt each row's class, counted from 0.

    Returns
    -------
    dict
        `final_accuracy` and `average_accuracy` over the sessions. Where there are rows for them:
        the last snapshot's `base_accuracy` on the first session's classes, its `new_accuracy` on
        the others, the `harmonic_mean` of those two, and `forgetting`.

    Examples
    --------
    >>> right = np.array([[True, True, False], [True, False, True]])
    >>> scores = incremental_scores(right, np.array([0, 0, 1]))
    >>> scores["base_accuracy"], scores["new_accuracy"], scores["forgetting"]
    (50.0, 100.0, 50.0)
    """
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
