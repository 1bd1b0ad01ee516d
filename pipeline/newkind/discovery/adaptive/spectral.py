"""A given number of clusters: k-means on a diffusion map of the neighbour graphs."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from newkind.discovery.adaptive.graph import NEIGHBOURS, affinities

RUNS = 20  # of k-means, of which the best is kept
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


def spectral_clusters(points: np.ndarray, edges: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` clusters of `points`, whose views meet at the columns `edges`."""
    rng = np.random.default_rng(seed)
    mapped = diffusion_map(fused_graph(points, edges, count), EIGENVECTORS * count + 4, rng)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # repeated rows
        return KMeans(count, n_init=RUNS, random_state=seed).fit_predict(mapped)
