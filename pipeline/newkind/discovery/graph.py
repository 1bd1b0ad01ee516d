"""Nearest neighbours, and the weighted graph that they span."""

import numpy as np
from scipy import sparse

from newkind.arrays import blocks
from newkind.discovery.grouping import squared_norms



def nearest(
    queries: np.ndarray, points: np.ndarray, count: int, own: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Indices and squared distances of each query's `count` nearest points, nearest first.

    `own` gives the queries' positions among the points, so that none is its own neighbour.
    """
    halves = squared_norms(points) / 2
    indices = np.empty((len(queries), count), np.int64)
    distances = np.empty((len(queries), count), np.float32)
    for rows in blocks(len(queries), 512):
        scores = queries[rows] @ points.T
        np.subtract(halves, scores, out=scores)
        if own is not None:
            scores[np.arange(len(scores)), own[rows]] = np.inf
        best = np.argpartition(scores, count - 1)[:, :count]
        scores = np.take_along_axis(scores, best, axis=1)
        order = scores.argsort(axis=1, kind="stable")
        indices[rows] = np.take_along_axis(best, order, axis=1)
        distances[rows] = 2 * np.take_along_axis(scores, order, axis=1)
    return indices, np.maximum(distances + squared_norms(queries)[:, None], 0)


def links(indices: np.ndarray, distances: np.ndarray, n_points: int) -> sparse.csr_array:
    """(queries, points) weights that fall from 1, at the pace of each query's own distances."""
    excess = distances - distances[:, :1]
    weights = np.exp(-excess / (excess.mean(axis=1, keepdims=True) + 1e-6))
    starts = np.arange(len(indices) + 1) * indices.shape[1]
    return sparse.csr_array((weights.ravel(), indices.ravel(), starts), (len(indices), n_points))


def neighbour_links(points: np.ndarray, count: int) -> sparse.csr_array:
    """Directed weights from each of at least two points to its nearest others."""
    n = len(points)
    return links(*nearest(points, points, min(count, n - 1), np.arange(n)), n)
