"""Nearest neighbours, and the weighted graph that they span."""

import numpy as np
from scipy import sparse

from newkind.arrays import blocks
from newkind.discovery.grouping import membership, squared_norms

NEIGHBOURS = 15


def nearest(
    queries: np.ndarray, points: np.ndarray, count: int, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Indices and squared distances of each query's `count` nearest points, nearest first.

    `own` gives each query's position among the points, or -1, so that none is its own neighbour.
    """
    halves = squared_norms(points) / 2
    indices = np.empty((len(queries), count), np.int64)
    distances = np.empty((len(queries), count), np.float32)
    for rows in blocks(len(queries), 512):
        scores = queries[rows] @ points.T
        np.subtract(halves, scores, out=scores)
        among = np.flatnonzero(own[rows] >= 0)
        scores[among, own[rows][among]] = np.inf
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


def symmetric(weights: sparse.csr_array) -> sparse.csr_array:
    """An undirected graph in which a mutual link counts four times a one-way link."""
    return (weights + weights.T) / 2 + weights.multiply(weights.T).sqrt()


def vote(weights: sparse.csr_array, groups: np.ndarray) -> np.ndarray:
    """The group to which each query's links weigh most; -1 if none of its neighbours has one."""
    votes = weights @ membership(groups, max(groups.max() + 1, 1)).T
    return np.where(votes.sum(axis=1) > 0, votes.argmax(axis=1), -1)
