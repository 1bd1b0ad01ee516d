"""Judging every label by a classifier that has seen neither it nor its group."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

FOLDS = 5
ANSWERS = ["best_guess", "confidence", "unknown_score", "unknown"]


def take(views: Mapping[str, np.ndarray], rows: np.ndarray) -> dict[str, np.ndarray]:
    """These rows of every view."""
    return {name: view[rows] for name, view in views.items()}


def teach(
    model: Any,
    views: Mapping[str, np.ndarray],
    labels: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Add a session of the masked `rows`. Their ids tell a burst from an image's crops."""
    ids = np.flatnonzero(rows)
    model.add_session(take(views, ids), labels[ids], ids=ids, groups=groups[ids])


def answers(model: Any, views: Any) -> pd.DataFrame:
    """What a fitted classifier says of each row, in the columns `ANSWERS`."""
    best, *others = model.assess(views)
    guesses = pd.Series(np.asarray(model.classes_, object)[best], dtype=object)
    return pd.DataFrame(dict(zip(ANSWERS, (guesses, *others), strict=True)))


def block_folds(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's fold: whole groups, and of each class an unbroken stretch of them.

    Rows come in the order of their files. Stretches keep together what was shot together, also
    where no burst was found. A group of several classes is dealt with its commonest one.

    >>> block_folds(np.array(list("aaaaaaaaaabb")), np.arange(12)).tolist()
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 0, 1]
    """
    group = pd.factorize(groups)[0]
    counts = pd.DataFrame({"group": group, "label": labels}).value_counts(sort=False)
    commonest = counts.sort_values(ascending=False, kind="stable").reset_index()
    commonest = commonest.drop_duplicates("group").sort_values("group")
    fold, dealt = np.zeros(len(commonest), int), 0
    for _, own in commonest.groupby("label").group:
        parts = min(FOLDS, len(own))
        fold[own] = (dealt + np.arange(len(own)) * parts // len(own)) % FOLDS
        dealt += parts
    return fold[group]


def cross_validate(
    new_model: Callable[[], Any],
    views: Mapping[str, np.ndarray],
    labels: np.ndarray,
    groups: np.ndarray,
    steps: np.ndarray | None = None,
    wanted: np.ndarray | bool = True,
) -> pd.DataFrame:
    """Answer each labelled row with a classifier that is fitted to the other folds.

    Parameters
    ----------
    new_model : callable
        Makes an unfitted classifier.
    views : dict of (n, d) arrays
        The rows, in the order of their files.
    labels : (n,) array
        Their classes.
    groups : (n,) array
        The bursts or sites, each of which stays in one fold.
    steps : (n,) array of int, optional
        The session in which each row is learnt, or -1 for never. By default all come at once.
    wanted : (n,) array of bool, optional
        The rows to answer. By default all.

    Returns
    -------
    The `ANSWERS`, indexed by row. A row is left out if its fold holds all that its class is learnt
    from, or leaves no second class to mistake it for.

    Examples
    --------
    >>> from newkind import IncrementalClassifier
    >>> labels, groups = np.repeat(["fox", "hare"], 5), np.arange(10)
    >>> x = np.random.default_rng(0).normal(size=(10, 3)) + 9 * (labels == "fox")[:, None]
    >>> said = cross_validate(IncrementalClassifier, {"v": x}, labels, groups)
    >>> said.best_guess.tolist() == labels.tolist()
    True
    """
    folds, parts = block_folds(labels, groups), []
    steps = np.zeros(len(labels), int) if steps is None else steps

    for fold in np.unique(folds):
        learnt = (folds != fold) & (steps >= 0)
        classes = set(labels[learnt])
        judged = np.flatnonzero((folds == fold) & wanted & pd.Series(labels).isin(classes))
        if len(judged) and len(classes) >= min(2, len(set(labels))):
            model = new_model()
            for rows in (learnt & (steps == step) for step in np.unique(steps[learnt])):
                teach(model, views, labels, groups, rows)
            parts.append(answers(model, take(views, judged)).set_index(judged))
    return pd.concat(parts).sort_index() if parts else pd.DataFrame(columns=ANSWERS)
