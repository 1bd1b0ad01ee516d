"""The neighbour graph, and its communities at a ladder of resolutions."""

import numpy as np
from scipy import sparse
from scipy.special import entr

from newkind.numerics.louvain import louvain
from newkind.numerics.neighbours import nearest_neighbours, neighbour_graph

NEIGHBOURS = 15
NATURAL_RUNGS = 10  # how many are tried where no labels say how coarse a class is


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


def ladder(graph: sparse.csr_array, top: float) -> list[np.ndarray]:
    """Communities from rung 0, the finest, to rung `top`, each grown from the one before.

    Rung i is plain modularity on a graph of 16 * 2^(i/2) rows, so it means the same in any graph.
    """
    rungs: list[np.ndarray] = []
    for size in 16 * 2 ** (np.arange(int(top) + 1) / 2):
        resolution = graph.shape[0] / (size * graph.sum())
        rungs.append(louvain(graph, resolution, rungs[-1] if rungs else None))
    return rungs


def adjusted_rand(a: np.ndarray, b: np.ndarray) -> float:
    """The adjusted Rand index; scikit-learn's spends far longer on checks than on this."""
    both, in_a, in_b, every = (
        float(counts @ (counts - 1))
        for counts in map(np.bincount, (a * (b.max() + 1) + b, a, b, np.zeros_like(a)))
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


def class_rungs(rungs: list[np.ndarray], graph: sparse.csr_array, known: np.ndarray) -> np.ndarray:
    """The numbers of the rungs whose communities are as coarse as classes.

    Those are the ones that recover the known classes within noise of the best. Without two such
    classes they start from the map equation's choice, which errs by splitting. Nor may they all
    lie far below it, as they do where the known classes are small and the others large.
    """
    first = int(np.argmin([description_length(graph, groups) for groups in rungs]))
    labelled = known >= 0
    if np.sum(np.bincount(known[labelled]) > 1) > 1:
        scores = np.array([adjusted_rand(known[labelled], groups[labelled]) for groups in rungs])
        best = np.flatnonzero(scores >= scores.max() - labelled.sum() ** -0.5)
        if best[-1] >= first - NATURAL_RUNGS // 2:
            return best
    return np.arange(first, min(first + NATURAL_RUNGS, len(rungs)))


def consensus(rungs: list[np.ndarray], wanted: np.ndarray) -> np.ndarray:
    """Of the `wanted` rungs, the one that agrees best with the others."""
    chosen = [rungs[i] for i in wanted]
    return max(chosen, key=lambda a: sum(adjusted_rand(a, b) for b in chosen))
