"""Clusters when their number is unknown: communities as coarse as the known classes are."""

import numpy as np
from scipy import sparse

from newkind.discovery.communities import join_mixed, sweep
from newkind.discovery.graph import neighbour_links
from newkind.discovery.grouping import compact, drop_small

NEIGHBOURS = 15
RESOLVABLE = 10  # a class with fewer labelled rows says nothing of the size of a class
TOLERANCE = 0.02
SAME_CLUSTER = 0.25
TOP=99
PEN=0.


def agreement(a: np.ndarray, b: np.ndarray) -> float:
    """The adjusted Rand index; scikit-learn's spends a hundred times as long on checks."""
    both, in_a, in_b, every = (
        float(counts @ (counts - 1))
        for counts in map(np.bincount, (a * (b.max() + 1) + b, a, b, np.zeros_like(a)))
    )
    chance = in_a * in_b / every
    most = (in_a + in_b) / 2 - chance
    return (both - chance) / most if most else 1.0


def ladder(low: float, high: float) -> np.ndarray:
    return 2 ** np.arange(np.log2(low), np.log2(high), 0.5)


def known_reaches(points: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The reaches at which communities best recover the known classes; none if too few tell."""
    rows = (known >= 0) & (np.bincount(known + 1)[known + 1] >= RESOLVABLE)
    classes = compact(known[rows])
    if classes.max(initial=0) == 0:
        return np.empty(0)
    reaches = ladder(len(classes) / (classes.max() + 1), 8 * len(classes))
    found = sweep(neighbour_links(points[rows], NEIGHBOURS), reaches, rng)
    scores = np.array([agreement(classes, groups)-PEN*abs(np.log((groups.max()+1)/(classes.max()+1))) for groups in found])
    return reaches[scores >= scores.max() - TOLERANCE][:TOP]


def find_clusters(
    links: sparse.csr_array, reaches: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Of the communities at each reach, those that agree best with all the others."""
    n = links.shape[0]
    if not len(reaches):
        reaches = ladder(n / 4, 5 * n)
    warm_up = ladder(reaches[0] / 4, reaches[0] / 1.1)
    found = sweep(links, np.concatenate([warm_up, reaches]), rng)[len(warm_up) :]
    found = [compact(join_mixed(links, groups, SAME_CLUSTER)) for groups in found]
    return drop_small(max(found, key=lambda a: sum(agreement(a, b) for b in found)))
