"""Which unlabelled rows to label next: greedy kernel herding, weighted by doubt and rarity.

Each pick most raises  sum_j w_j max_l k(x_j, x_l),  the pool's weighted similarity to its nearest
label. This follows Uncertainty Herding (Bae, Oliveira and Sutherland, 2024).
"""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from newkind.arrays import aligned, as_labels, as_views
from newkind.discovery.sketch import Sketch, fit_sketch, principal_points, sample_of
from newkind.errors import NewkindError
from newkind.numerics.neighbours import nearest_neighbours, neighbour_graph, smoothed

# The kernel is taken over samples of these sizes, which keeps its cost apart from the pool's size.
CANDIDATES, ASKED = 3000, 2000
PICKS = 1000  # from one sample of candidates
NEIGHBOURS, SMOOTHING = 5, 0.7
WIDTH = 0.4  # of the kernel, in cosine distance
CROWDING = 0.85  # at 1, a dense region weighs no more than a sparse one of its extent


def suggest(views: Any, y: Any, n: int) -> np.ndarray:
    """Choose the unlabelled rows whose labels would teach most.

    Parameters
    ----------
    views : array of shape (n_rows, d), or a list or dict of them
        The vectors of all rows, labelled or not.
    y : array of shape (n_rows,)
        -1, None, NaN or "" marks a row as unlabelled. There may be no label at all.
    n : int
        How many rows to choose. Several small rounds teach more than one large one.

    Returns
    -------
    ndarray of shape (n,)
        Distinct row numbers, the best first. There are fewer if fewer rows are unlabelled.

    Examples
    --------
    >>> kinds = np.repeat([0, 1, 2], [100, 20, 5])
    >>> x = 8 * np.eye(16)[kinds] + np.random.default_rng(0).normal(size=(125, 16))
    >>> np.unique(kinds[suggest(x, np.full(125, -1), 5)]).tolist()
    [0, 1, 2]
    """
    views, (y,) = aligned(views, y)
    named = as_views(views)
    _, codes = as_labels(y, next(iter(named.values())).shape[0])
    if not isinstance(n, Integral) or n < 0:
        raise NewkindError(f"n is {n!r}. Ask for a whole number of rows, 0 or more.")
    pool = np.flatnonzero(codes < 0)
    if not (n and len(pool)):
        return pool[:0]
    return herd(fit_sketch(principal_points(named), codes), pool, np.flatnonzero(codes >= 0), n)


def herd(sketch: Sketch, pool: np.ndarray, asked: np.ndarray, n: int) -> np.ndarray:
    """The best `n` of the rows in `pool`, given that those in `asked` have had their answer."""
    picks = pool[:0]
    while (wanted := min(n, len(pool)) - len(picks)) > 0:
        candidates = sample_of(np.setdiff1d(pool, picks), CANDIDATES)
        rows = _denoised(
            sketch.rows[np.append(candidates, sample_of(np.append(asked, picks), ASKED))]
        )
        kernel = np.exp((rows[: len(candidates)] @ rows.T - 1) / WIDTH)
        among, to_asked = np.split(kernel, [len(candidates)], axis=1)
        weights = _need(sketch, candidates) / among.sum(axis=1) ** CROWDING
        best = _greedy(among, to_asked.max(axis=1, initial=0), weights, min(wanted, PICKS))
        picks = np.append(picks, candidates[best])
    return picks


def _denoised(rows: np.ndarray) -> np.ndarray:
    """Rows drawn toward their neighbours, so that a small tight class outweighs an oddity."""
    graph = neighbour_graph(nearest_neighbours(rows, NEIGHBOURS)[0])
    return normalize(smoothed(rows, graph, SMOOTHING, steps=2)).astype(np.float32)


def _need(sketch: Sketch, rows: np.ndarray) -> np.ndarray:
    """More for a small margin between a row's two likeliest classes, and a class of few labels."""
    if len(sketch.labels) < 2:
        return np.ones(len(rows), np.float32)
    shares = sketch.probabilities(rows)
    second, first = np.partition(shares, -2, axis=1)[:, -2:].T
    return (1 - first + second) / np.sqrt(sketch.labels[shares.argmax(axis=1)], dtype=np.float32)


def _greedy(kernel: np.ndarray, covered: np.ndarray, weights: np.ndarray, n: int) -> list[int]:
    """Gains only ever fall, so just the few that were highest need to be worked out again."""
    picks: list[int] = []
    gains = np.maximum(kernel - covered, 0) @ weights
    while len(picks) < n:
        top = np.argsort(-gains, kind="stable")[: min(16, len(gains) - len(picks))]
        gains[top] = np.maximum(kernel[top] - covered, 0) @ weights
        if (best := int(gains.argmax())) in top:
            picks.append(best)
            covered, gains[best] = np.maximum(covered, kernel[best]), -1
    return picks
