"""Finding the labels that are likely to be slips, rather than merely hard cases."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from newkind.evaluation.cross_validation import answers, take, teach
from newkind.numerics.neighbours import nearest_neighbours

NEIGHBOURS, AGREEING = 8, 5
SEARCHED = 30  # neighbours, so that enough lie outside a row's own burst
MIXED = 0.05  # the share of two classes' neighbours in each other, above which they are look-alikes
SURE = 0.99


def find_suspects(
    new_model: Callable[[], Any],
    views: Mapping[str, np.ndarray],
    labels: np.ndarray,
    groups: np.ndarray,
) -> pd.Series:
    """The class that each likely mislabelled row seems to be, indexed by row, the surest first.

    A row is suspected only if most of its neighbours outside its group are of one other class, the
    two classes are otherwise well apart, and a classifier that is fitted without the suspects is
    sure of that class too.

    Parameters
    ----------
    new_model : callable
        Makes an unfitted classifier.
    views : dict of (n, d) arrays
        The labelled rows.
    labels, groups : (n,) arrays
        Their classes, and their bursts or sites.
    """
    codes, classes = pd.factorize(labels)
    if len(labels) <= NEIGHBOURS:
        return pd.Series(dtype=object)
    likelier = _outvoted(views, codes, pd.factorize(groups)[0])
    doubted = likelier >= 0
    if not doubted.any() or len(set(codes[~doubted])) < 2:
        return pd.Series(dtype=object)
    model = new_model()
    teach(model, views, labels, groups, ~doubted)
    said = answers(model, take(views, doubted)).set_index(np.flatnonzero(doubted))
    said = said[(said.best_guess == classes[likelier[doubted]]) & ~said.unknown]
    said = said[said.confidence > SURE]
    return said.sort_values("confidence", ascending=False, kind="stable").best_guess


def _outvoted(views: Mapping[str, np.ndarray], codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The other, distinct class to which each row's neighbours belong; or -1."""
    x = np.hstack([normalize(view - view.mean(axis=0)) for view in views.values()])
    near = nearest_neighbours(x, SEARCHED)[0]
    outside_first = np.argsort(groups[near] == groups[:, None], axis=1, kind="stable")
    near = np.take_along_axis(near, outside_first[:, :NEIGHBOURS], axis=1)
    votes = codes[near]
    tally = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    other, agreeing = votes[np.arange(len(x)), tally.argmax(axis=1)], tally.max(axis=1)

    counts = np.bincount(codes)
    crossings = np.zeros((len(counts), len(counts)))
    np.add.at(crossings, (codes[:, None], votes), 1)
    # The crossings that a row makes itself, as voter and as neighbour, say nothing of the classes.
    voted_for = np.bincount(near[other[near] == codes[:, None]], minlength=len(x))
    between = crossings[codes, other] + crossings[other, codes] - agreeing - voted_for
    mixed = between / (NEIGHBOURS * (counts[codes] - 1 + counts[other]))
    return np.where((other != codes) & (agreeing >= AGREEING) & (mixed < MIXED), other, -1)
