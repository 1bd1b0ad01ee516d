"""Communities of a weighted graph, by the Louvain method on whole arrays."""

import numpy as np
from scipy import sparse

SWEEPS = 30


def membership(groups: np.ndarray, n_groups: int | None = None) -> sparse.csr_array:
    """The (groups, n) indicator matrix. Rows of group -1 belong nowhere."""
    rows = np.flatnonzero(groups >= 0)
    shape = (groups.max(initial=-1) + 1 if n_groups is None else n_groups, len(groups))
    return sparse.csr_array((np.ones(len(rows), np.float32), (groups[rows], rows)), shape=shape)


def compact(groups: np.ndarray) -> np.ndarray:
    """The same groups numbered from 0 without gaps. Rows of group -1 stay there."""
    used = np.bincount(groups + 1, minlength=1) > 0
    used[0] = False
    return np.cumsum(used)[groups + 1] - 1


def louvain(
    graph: sparse.csr_array, resolution: float, start: np.ndarray | None = None
) -> np.ndarray:
    """Each node's community in a symmetric graph, numbered from 0, grown from those of `start`.

    It raises the sum, over pairs in one community, of weight - resolution * degree * degree. That
    is modularity where `resolution` is 1 / graph.sum(), and means the same in a graph of any size.
    """
    degrees = graph.sum(axis=1).astype(np.float64)
    groups = np.arange(len(degrees)) if start is None else start
    while True:
        groups = _move_nodes(graph, degrees, groups, resolution, False)
        members, each = membership(groups), np.arange(groups.max() + 1)
        # Merging communities that were settled gains little, so it is easily overdone.
        coarse, slow = members @ graph @ members.T, start is not None
        merged = _move_nodes(coarse, members @ degrees, each, resolution, slow)
        if merged.max() == groups.max():
            return groups
        groups = merged[groups]


def _move_nodes(
    graph: sparse.csr_array, degrees: np.ndarray, groups: np.ndarray, resolution: float, slow: bool
) -> np.ndarray:
    """Move nodes to the neighbouring community that gains most, until few want to."""
    n = len(degrees)
    graph, groups = graph - sparse.diags_array(graph.diagonal()), groups.copy()
    for sweep in range(SWEEPS):
        totals = np.bincount(groups, degrees)
        ties = (graph @ membership(groups).T).tocoo()
        nodes, targets = ties.coords
        own = targets == groups[nodes]
        gains = ties.data - resolution * degrees[nodes] * (totals[targets] - own * degrees[nodes])
        stay = -resolution * degrees * (totals[groups] - degrees)
        stay[nodes[own]] = gains[own]
        best = stay.copy()
        np.maximum.at(best, nodes, gains)
        moves = (gains == best[nodes]) & (gains > stay[nodes] + 1e-6)
        if moves.sum() <= n // 500:
            break
        # If all moved at once, pairs would swap for ever. So moves go to larger communities and to
        # smaller ones in turn, which unlike a coin gives nearly equal graphs nearly equal answers.
        rank = np.argsort(np.argsort(totals, kind="stable"))
        moves &= (rank[targets] < rank[groups[nodes]]) == sweep % 2
        if slow:
            surplus = (gains - stay[nodes])[moves] / (resolution * degrees[nodes[moves]])
            moves[moves] = _still_pays(targets[moves], degrees[nodes[moves]], surplus)
        groups[nodes[moves]] = targets[moves]
    return compact(groups)


def _still_pays(targets: np.ndarray, degrees: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Which moves gain even after keener ones to their target. Each bears `room` more degree."""
    order = np.lexsort([-room, targets])
    ahead = np.cumsum(degrees[order]) - degrees[order]
    ahead -= ahead[np.searchsorted(targets[order], targets[order])]
    return room > ahead[np.argsort(order)]
