"""Finding labelled rows that look like another class."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from newkind.arrays import blocks, read_rows

CANDIDATES = 200
NEIGHBOURS = 5
AGREEING = 4  # neighbours that must share the other class


def find_suspects(views: dict[str, Any], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Likely mislabelled rows, the likeliest first, and the class that each resembles.

    A fitted classifier has memorised its rows, so each row is judged by the others alone: first by
    the class means without it, then, for the worst, by its nearest neighbours.
    """
    if len(labels) <= NEIGHBOURS:
        return np.empty(0, int), np.empty(0, int)
    counts = np.bincount(labels)
    sums = np.zeros((len(counts), sum(view.shape[1] for view in views.values())), np.float32)
    for rows, points in _points(views):
        np.add.at(sums, labels[rows], points)
    means = sums / counts[:, None].astype(np.float32)

    # A class of a few rows has too few neighbours of its own to be judged by them.
    margins, kept = np.empty(0), np.empty((0, sums.shape[1]), np.float32)
    candidates = np.empty(0, int)
    for rows, points in _points(views):
        margin = _margins(points, labels[rows], means, counts)
        margins = np.concatenate([margins, np.where(counts[labels[rows]] >= AGREEING, margin, 0)])
        worst = np.argsort(-margins, kind="stable")[: min(CANDIDATES, np.sum(margins > 0))]
        candidates = np.concatenate([candidates, np.arange(rows.start, rows.stop)])[worst]
        margins, kept = margins[worst], np.concatenate([kept, points])[worst]

    votes = labels[_neighbours(views, kept, candidates)]
    agreeing = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    likelier = votes[np.arange(len(votes)), agreeing.argmax(axis=1)]
    suspect = (agreeing.max(axis=1) >= AGREEING) & (likelier != labels[candidates])
    return candidates[suspect], likelier[suspect]


def _points(views: dict[str, Any]) -> Iterator[tuple[slice, np.ndarray]]:
    for rows in blocks(next(iter(views.values())).shape[0]):
        yield rows, np.hstack([normalize(read_rows(*view, rows)) for view in views.items()])


def _margins(
    points: np.ndarray, labels: np.ndarray, means: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """How much nearer each row is to another class's mean than to its classmates' mean."""
    distances = (points**2).sum(axis=1)[:, None] - 2 * points @ means.T + (means**2).sum(axis=1)
    own = np.arange(len(points)), labels
    left_out = distances[own] * (counts[labels] / np.maximum(counts[labels] - 1, 1)) ** 2
    distances[own] = np.inf
    return left_out - distances.min(axis=1)


def _neighbours(views: dict[str, Any], queries: np.ndarray, selves: np.ndarray) -> np.ndarray:
    nearest, likeness = np.empty((len(queries), 0), int), np.empty((len(queries), 0))
    for rows, points in _points(views):
        index = np.tile(np.arange(rows.start, rows.stop), (len(queries), 1))
        block = np.where(index == selves[:, None], -np.inf, queries @ points.T)
        nearest, likeness = np.hstack([nearest, index]), np.hstack([likeness, block])
        best = np.argpartition(-likeness, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]
        nearest, likeness = (np.take_along_axis(a, best, axis=1) for a in (nearest, likeness))
    return nearest
