"""The neighbour graph, and its communities at many scales."""

import numpy as np
from scipy import sparse
from scipy.special import entr

from newkind.numerics.louvain import louvain
from newkind.numerics.neighbours import nearest_neighbours, neighbour_graph

NEIGHBOURS = 15
FINEST = 16  # rows; see `multiscale_communities`
UNGUIDED_SCALES = 10  # how many are tried where no labels say how coarse a class is


def affinities(points: np.ndarray, count: int = NEIGHBOURS) -> sparse.csr_array:
    """The symmetric graph of two or more points. A mutual link counts four times a one-way link.

    A row's weights fall from 1 at the pace of its own distances. Where those all tie, as in a view
    in which the row is blank, its neighbours are arbitrary and weigh next to nothing.
    """
    places, distances = nearest_neighbours(points, count)
    excess = distances - distances[:, :1]
    pace = excess.mean(axis=1, keepdims=True)
    roots = np.where(pace > 1e-6, np.exp(-excess / (2 * pace + 1e-6)), 0.01)
    return neighbour_graph(places, roots).power(2) / 2


def multiscale_communities(graph: sparse.csr_array, top: float) -> list[np.ndarray]:
    """A partition for each scale from 0, the finest, to `top`, each grown from the one before.

    Scale i has the resolution of plain modularity on 16 * 2^(i/2) rows, whatever the graph's size.
    """
    partitions: list[np.ndarray] = []
    for size in FINEST * 2 ** (np.arange(int(top) + 1) / 2):
        resolution = graph.shape[0] / (size * graph.sum())
        partitions.append(louvain(graph, resolution, partitions[-1] if partitions else None))
    return partitions


def adjusted_rand(a: np.ndarray, b: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The adjusted Rand index, in which a pair of rows counts as the product of their `weights`."""
    weights = np.ones(len(a)) if weights is None else weights
    both, in_a, in_b, every = (
        float(np.sum(np.bincount(groups, weights) ** 2) - weights @ weights)
        for groups in (a * (b.max() + 1) + b, a, b, np.zeros_like(a))
    )
    chance = in_a * in_b / (every or 1)
    most = (in_a + in_b) / 2 - chance
    return (both - chance) / most if most else 1.0


def description_length(graph: sparse.csr_array, groups: np.ndarray) -> float:
    """The map equation: nats to describe a step of a random walk, less a constant of the graph."""
    rows, columns = graph.tocoo().coords
    flow, home = graph.data / graph.data.sum(dtype=np.float64), groups[rows]
    visits, exits = np.bincount(home, flow), np.bincount(home, flow * (home != groups[columns]))
    return float(2 * entr(exits).sum() - entr(exits.sum()) - entr(visits + exits).sum())


def class_scales(
    partitions: list[np.ndarray], graph: sparse.csr_array, known: np.ndarray
) -> np.ndarray:
    """The scales whose communities are as coarse as classes.

    Those are the ones that recover the known classes within noise of the best. Every class weighs
    the same, or a few well-labelled ones would hide that the others are cut to pieces. Without two
    known classes, or where those are far smaller than the pool's communities, the scales start
    from the map equation's choice, which errs by splitting. They then stop at a quarter of plain
    modularity's resolution, below which the classes of a small pile run together.
    """
    first = int(np.argmin([description_length(graph, groups) for groups in partitions]))
    sizes = np.bincount(known + 1)[known + 1]
    rows = np.flatnonzero((known >= 0) & (sizes > 1))
    if len(np.unique(known[rows])) > 1:
        weights = 1 / np.sqrt(sizes[rows] * (sizes[rows] - 1))  # a class's pairs then sum to 1
        scores = np.array([adjusted_rand(known[rows], each[rows], weights) for each in partitions])
        best = np.flatnonzero(scores >= scores.max() - len(rows) ** -0.5)
        if best[-1] >= first - UNGUIDED_SCALES // 2:
            return best
    last = max(first, int(2 * np.log2(4 * len(known) / FINEST)))
    return np.arange(first, min(first + UNGUIDED_SCALES, last + 1))


def consensus(partitions: list[np.ndarray], scales: np.ndarray) -> np.ndarray:
    """Of the partitions at these `scales`, the one that agrees best with the others."""
    chosen = [partitions[i] for i in scales]
    return max(chosen, key=lambda a: sum(adjusted_rand(a, b) for b in chosen))
