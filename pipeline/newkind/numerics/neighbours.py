"""Exact nearest neighbours, their graph, and smoothing over it."""

import numpy as np
from scipy import sparse

from newkind.arrays import blocks
from newkind.numerics.device import CPU, Device

SLABS = 16  # a row's distances are first reduced to the least of every so many
BLOCK_CELLS = 2**20  # distances held at once, so that they stay in the processor's cache


def nearest_neighbours(
    x: np.ndarray, k: int, queries: np.ndarray | None = None, device: Device = CPU
) -> tuple[np.ndarray, np.ndarray]:
    """The places in `x` of each query's `k` nearest rows, nearest first, and squared distances.

    Without `queries`, each row of `x` gets its nearest other rows. `k` is cut to what there is.
    This is about twice as quick as scikit-learn's brute search, and can run on a GPU.
    """
    own, queries = queries is None, x if queries is None else queries
    k = max(min(k, len(x) - own), 0)
    places, halves = np.zeros((len(queries), k), int), np.zeros((len(queries), k), np.float32)
    span = max(-(-len(x) // SLABS), k + 1)
    # With half the squared length as a further column, one product gives the order by distance.
    table = np.zeros((SLABS * span, x.shape[1] + 1), np.float32)
    table[: len(x), :-1], table[: len(x), -1], table[len(x) :, -1] = -x, np.vecdot(x, x) / 2, 3e38
    on_device = device.put(table)
    for part in blocks(len(queries) if k else 0, max(BLOCK_CELLS // len(table), 256)):
        block = np.pad(queries[part], ((0, 0), (0, 1)), constant_values=1)
        far, row = device.get(device.put(block) @ on_device.T), np.arange(len(block))[:, None]
        if own:
            far[row, row + part.start] = np.inf
        # The k nearest rows lie in the k columns of slabs whose own nearest rows are nearest.
        columns = np.argpartition(far.reshape(-1, SLABS, span).min(axis=1), k - 1)[:, :k]
        candidates = (columns[:, :, None] + span * np.arange(SLABS)).reshape(len(block), -1)
        candidates = candidates[row, np.argpartition(far[row, candidates], k - 1)[:, :k]]
        places[part] = candidates[row, np.argsort(far[row, candidates], kind="stable")]
        halves[part] = far[row, places[part]]
    return places, np.maximum(2 * halves + np.vecdot(queries, queries)[:, None], 0)


def neighbour_graph(places: np.ndarray, weights: np.ndarray | float = 1.0) -> sparse.csr_array:
    """The symmetric (n, n) graph of these neighbours. A mutual pair's weights add up."""
    n, k = places.shape
    values = np.broadcast_to(np.asarray(weights, np.float32), places.shape).flatten()
    graph = sparse.csr_array((values, places.flatten(), np.arange(n + 1) * k), (n, n))
    return graph + graph.T


def smoothed(values: np.ndarray, graph: sparse.csr_array, share: float, steps: int) -> np.ndarray:
    """`steps` rounds of u = (1 - share) values + share (the mean of u over the neighbours)."""
    walk = sparse.diags_array(share / np.maximum(graph.sum(axis=1), 1e-30)) @ graph
    own, result = (1 - share) * values, values
    for _ in range(steps):
        result = own + walk @ result
    return result
