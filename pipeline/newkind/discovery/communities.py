"""Communities of a neighbour graph, by the Louvain method on whole arrays."""

import numpy as np
from scipy import sparse

from newkind.discovery.graph import symmetric
from newkind.discovery.grouping import compact, membership

SWEEPS = 30
LUCK = 2  # the weight of one mutual link, which a tiny group may hold by chance


def move_nodes(
    graph: sparse.csr_array,
    volumes: np.ndarray,
    groups: np.ndarray,
    resolution: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Move nodes to the neighbouring group that raises modularity most, until few want to."""
    n = len(volumes)
    graph, groups = graph - sparse.diags_array(graph.diagonal()), groups.copy()
    for _ in range(SWEEPS):
        totals = np.bincount(groups, volumes)
        ties = (graph @ membership(groups, len(totals)).T).tocoo()
        nodes, targets = ties.coords
        own = targets == groups[nodes]
        gains = ties.data - resolution * volumes[nodes] * (totals[targets] - own * volumes[nodes])
        stay = -resolution * volumes * (totals[groups] - volumes)
        stay[nodes[own]] = gains[own]
        best = stay.copy()
        np.maximum.at(best, nodes, gains)
        moves = (gains == best[nodes]) & (gains > stay[nodes] + 1e-6)
        if moves.sum() <= n // 500:
            break
        moves &= (rng.random(n) < 0.5)[nodes]  # if all moved at once, pairs would swap for ever
        groups[nodes[moves]] = targets[moves]
    return compact(groups)


def louvain(
    links: sparse.csr_array, reach: float, rng: np.random.Generator, start: np.ndarray | None = None
) -> np.ndarray:
    """Communities at the resolution that is plain modularity on a graph of `reach` rows.

    Unlike the usual resolution, a reach means the same in graphs of different sizes.
    """
    graph = symmetric(links)
    volumes = graph.sum(axis=1).astype(np.float64)
    resolution = 1 / (reach * volumes.mean())
    groups = np.arange(len(volumes)) if start is None else start
    while True:
        groups = move_nodes(graph, volumes, groups, resolution, rng)
        members = membership(groups, groups.max() + 1)
        each = np.arange(members.shape[0])
        merged = move_nodes(members @ graph @ members.T, members @ volumes, each, resolution, rng)
        if merged.max() == groups.max():
            return groups
        groups = merged[groups]


def sweep(
    links: sparse.csr_array, reaches: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Communities at each of the rising `reaches`, each grown from the one before."""
    found: list[np.ndarray] = []
    for reach in reaches:
        previous = found[-1] if found else None
        found.append(louvain(links, reach, rng, previous))
    return found


def group_links(links: sparse.csr_array, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The total weight from each group to each group, and the groups' sizes."""
    members = membership(groups, groups.max() + 1)
    return (members @ links @ members.T).toarray().astype(float), members.sum(axis=1).astype(float)


def mixing(weights: np.ndarray, sizes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(rows, groups): the density of links between two groups over that within them.

    It is near 1 for two random parts of one class, whatever their sizes, and 0 for separate
    classes. The weaker direction counts, as a small group has to link to somebody.
    """
    out, back, own = weights[rows], weights[:, rows].T, weights.diagonal()
    together = sizes[rows, None] + sizes
    between = np.minimum(out, back) / np.maximum(sizes[rows, None] * sizes, 1)
    union = (out + back + own[rows, None] + own) / np.maximum(together * (together - 1), 1)
    inner = np.maximum(own - LUCK, 0) / np.maximum(sizes * (sizes - 1), 1)
    return between / (np.maximum(union, np.sqrt(inner[rows, None] * inner)) + 1e-12)


def join_mixed(
    links: sparse.csr_array, groups: np.ndarray, threshold: float, n_known: int = 0
) -> np.ndarray:
    """Join the best-mixed groups while they pass `threshold`, but never two known classes."""
    weights, sizes = group_links(links, groups)
    target = np.arange(len(sizes))
    may_join = (target[:, None] != target) & (np.maximum(target[:, None], target) >= n_known)
    scores = mixing(weights, sizes, target) * may_join
    best = scores.max(axis=1)
    while best.max() > threshold:
        keep = int(best.argmax())
        keep, drop = sorted((keep, int(scores[keep].argmax())))
        weights[keep] += weights[drop]
        weights[:, keep] += weights[:, drop]
        sizes[keep] += sizes[drop]
        target[target == drop] = keep
        stale = np.flatnonzero(scores[keep] + scores[drop])
        weights[drop] = weights[:, drop] = scores[drop] = scores[:, drop] = 0
        fresh = mixing(weights, sizes, np.array([keep]))[0] * may_join[keep]
        scores[keep] = scores[:, keep] = fresh
        best = np.maximum(best, fresh)
        best[stale] = scores[stale].max(axis=1)
    return target[groups]
