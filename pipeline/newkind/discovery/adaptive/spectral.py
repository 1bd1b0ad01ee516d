"""Clusters when their number is given: k-means on a diffusion map of the neighbour graphs."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from newkind.discovery.adaptive.graph import NEIGHBOURS, affinities
from newkind.discovery.grouping import group_means
from newkind.numerics.louvain import membership

RUNS = 15
EIGENVECTORS = 5  # for each cluster


def fused_graph(points: np.ndarray, edges: np.ndarray, count: int) -> sparse.csr_array:
    """Neighbours in the joined views, plus, at half the weight in all, those in each view alone."""
    k = int(np.clip(len(points) // count // 3, 10, 3 * NEIGHBOURS))  # a third of a class
    alone = sum(affinities(part, k) for part in np.hsplit(points, edges))
    return affinities(points, k) + alone / (2 * len(edges) + 2)


def diffusion_map(graph: sparse.csr_array, size: int, rng: np.random.Generator) -> np.ndarray:
    """Unit rows of the normalised graph's `size` leading eigenvectors, fading towards the last."""
    scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    graph = scale @ graph @ scale
    if graph.shape[0] < 5 * size + 500:
        values, vectors = np.linalg.eigh(graph.toarray())
    else:
        # A little noise on the diagonal lets Lanczos tell apart the graph's separate components.
        graph += sparse.diags_array(1e-3 * rng.random(graph.shape[0], np.float32))
        values, vectors = eigsh(graph, size, which="LA", tol=1e-4, v0=rng.random(graph.shape[0]))
    values, vectors = values[-size:], vectors[:, -size:]
    return normalize(vectors * (values - values[0] + 1e-6))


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


def spectral_clusters(points: np.ndarray, edges: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` clusters of `points`, whose views meet at the columns `edges`."""
    rng = np.random.default_rng(seed)
    mapped = diffusion_map(fused_graph(points, edges, count), EIGENVECTORS * count + 4, rng)
    return consensus_kmeans(mapped, count, rng)
