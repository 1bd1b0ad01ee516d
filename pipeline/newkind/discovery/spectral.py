"""Clusters when their number is given: k-means on a diffusion map of the neighbour graphs."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from newkind.discovery.communities import group_links
from newkind.discovery.counting import agreement, resolvable
from newkind.discovery.graph import links, nearest, neighbour_links, symmetric
from newkind.discovery.grouping import compact, group_means, membership
from newkind.discovery.metric import Space

NEIGHBOURS = 30
RUNS = 15
TRIAL_CLASSES = 20
TRIAL_ROWS = 3000


def fused_graph(parts: list[np.ndarray], shares: np.ndarray) -> sparse.csr_array:
    """Neighbours in the joined views, plus, at half the weight in all, those in each view alone."""
    n = len(parts[0])
    fused = neighbour_links(np.hstack(parts), NEIGHBOURS)
    for part, share in zip(parts, shares, strict=True):
        indices, distances = nearest(part, part, min(NEIGHBOURS, n - 1), np.arange(n))
        tells = np.ptp(distances, axis=1) > 1e-5  # rows that are blank in a view tie at random
        fused += sparse.diags_array(tells * np.float32(share / 2)) @ links(indices, distances, n)
    return symmetric(fused)


def spectrum(
    graph: sparse.csr_array, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of the normalised graph, rising, and their vectors."""
    scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    graph = scale @ graph @ scale
    if graph.shape[0] < 5 * size + 500:
        values, vectors = np.linalg.eigh(graph.toarray())
    else:
        # A little noise on the diagonal lets Lanczos tell apart the graph's separate components.
        graph += sparse.diags_array(1e-3 * rng.random(graph.shape[0], np.float32))
        values, vectors = eigsh(graph, size, which="LA", tol=1e-4, v0=rng.random(graph.shape[0]))
    return values[-size:], vectors[:, -size:]


def normalised_cut(graph: sparse.csr_array, groups: np.ndarray) -> float:
    weights, _ = group_links(graph, compact(groups))
    return float(np.sum(1 - weights.diagonal() / weights.sum(axis=1)))


def kmeans(points: np.ndarray, count: int, init: Any, rng: np.random.Generator) -> KMeans:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # repeated rows
        return KMeans(count, init=init, n_init=1, random_state=rng.integers(2**31)).fit(points)


def consensus_kmeans(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """What the best third of many k-means runs agree on, which varies less than the best one."""
    runs = [kmeans(points, count, "k-means++", rng) for _ in range(RUNS)]
    runs = sorted(runs, key=lambda run: run.inertia_)[: RUNS // 3]
    votes = sparse.vstack([membership(run.labels_, count) for run in runs]).T.toarray()
    agreed = [kmeans(votes, count, group_means(votes, run.labels_, count), rng) for run in runs]
    return min(agreed, key=lambda run: run.inertia_).labels_


def cut_graph(
    parts: list[np.ndarray], shares: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Cluster a diffusion map: three eigenvectors a cluster, fading out towards the last.

    It resists noise better than one eigenvector a cluster, but tends to even out the sizes, so
    the latter's clusters are taken when they cut the graph clearly better.
    """
    graph = fused_graph(parts, shares)
    values, vectors = spectrum(graph, 3 * count + 4, rng)
    faded, plain = (
        consensus_kmeans(normalize(points), count, rng)
        for points in (vectors * (values - values[0] + 1e-6), vectors[:, -count:])
    )
    return plain if normalised_cut(graph, plain) < 0.7 * normalised_cut(graph, faded) else faded


def round_off(parts: list[np.ndarray], groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Let the clusters settle around their centroids."""
    points, count = np.hstack(parts), groups.max() + 1
    return kmeans(points, count, group_means(points, groups, count), rng).labels_


def classes_are_round(space: Space, known: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether `round_off` clearly improves on the graph's clusters of the known classes."""
    classes = resolvable(known)
    rows = np.flatnonzero((classes >= 0) & (classes < TRIAL_CLASSES))
    rows = rng.permutation(rows)[:TRIAL_ROWS]
    truth = compact(classes[rows])
    if truth.max(initial=0) == 0:
        return False
    parts = space.parts(rows)
    groups = cut_graph(parts, np.full(len(parts), 1 / len(parts)), truth.max() + 1, rng)
    rounded = round_off(parts, groups, rng)
    return agreement(truth, rounded) > agreement(truth, groups) + len(rows) ** -0.5


def split(
    space: Space, known: np.ndarray, rows: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` clusters of `rows`, of the kind that suits the known classes.

    A weak view's own graph helps to find irregular classes, but only blurs round ones.
    """
    if count == 1:
        return np.zeros(len(rows), np.int64)
    parts = space.parts(rows)
    if not classes_are_round(space, known, rng):
        return cut_graph(parts, np.full(len(parts), 1 / len(parts)), count, rng)
    return round_off(parts, cut_graph(parts, space.weights[space.weights > 0], count, rng), rng)
