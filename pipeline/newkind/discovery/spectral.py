"""Clusters when their number is given: k-means on a diffusion map of the neighbour graphs."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from newkind.discovery.graph import neighbour_links
from newkind.discovery.grouping import squared_norms

NEIGHBOURS = 30


def fused_graph(parts: list[np.ndarray]) -> sparse.csr_array:
    """Neighbours in the joined views, plus, at half the weight, neighbours in each view alone."""
    links = neighbour_links(np.hstack(parts), NEIGHBOURS)
    if len(parts) > 1:
        for part in parts:
            links += squared_norms(part).mean() / 2 * neighbour_links(part, NEIGHBOURS)
    return links + links.T


def diffusion_map(graph: sparse.csr_array, size: int, rng: np.random.Generator) -> np.ndarray:
    """Unit rows of the leading eigenvectors, which fade out towards the last of them."""
    scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    graph = scale @ graph @ scale
    if graph.shape[0] < 5 * size + 500:
        values, vectors = np.linalg.eigh(graph.toarray())
    else:
        values, vectors = eigsh(graph, size, which="LA", tol=1e-3, v0=rng.random(graph.shape[0]))
    values, vectors = values[-size:], vectors[:, -size:]
    return normalize(vectors * (values - values[0] + 1e-6))


def split(parts: list[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` clusters of at least as many rows."""
    if count == 1:
        return np.zeros(len(parts[0]), np.int64)
    points = diffusion_map(fused_graph(parts), 3 * count + 4, rng)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # repeated rows
        return KMeans(count, n_init=10, random_state=rng.integers(2**31)).fit_predict(points)
