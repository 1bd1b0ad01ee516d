"""Clusters when their number is unknown: communities as coarse as the known classes are."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import entr

from newkind.discovery.communities import group_links, join_mixed, mixing, sweep
from newkind.discovery.graph import NEIGHBOURS, neighbour_links
from newkind.discovery.grouping import compact, drop_small

RESOLVABLE = 10  # a class with fewer labelled rows says nothing of the size of a class
MISCOUNT = 0.2  # what a calibration loses per factor e between its count and the true one
MIXING_RANGE = (0.1, 0.3)  # from about that of a class's two halves on a manifold to in a blob
CHANCE_RATIOS = (0.2, 2.5)  # natural reaches differ this much between classes of one size


@dataclass(frozen=True)
class Grain:
    """How coarse a class is."""

    reaches: np.ndarray  # those at which communities recover the known classes; none if unknown
    natural: float  # the known classes' `natural_reach`
    mixing: float  # two groups that mix more than this are one class


def agreement(a: np.ndarray, b: np.ndarray) -> float:
    """The adjusted Rand index; scikit-learn's spends far longer on checks than on this."""
    both, in_a, in_b, every = (
        float(counts @ (counts - 1))
        for counts in map(np.bincount, (a * (b.max() + 1) + b, a, b, np.zeros_like(a)))
    )
    chance = in_a * in_b / every
    most = (in_a + in_b) / 2 - chance
    return (both - chance) / most if most else 1.0


def ladder(n: int) -> np.ndarray:
    """The reaches worth trying on `n` rows, two to each doubling."""
    return 2 ** np.arange(4, np.log2(16 * n), 0.5)


def description_length(links: sparse.csr_array, groups: np.ndarray) -> float:
    """The map equation: nats to describe a step of a random walk, given these communities."""
    rows, columns = links.tocoo().coords
    flow = links.data / (2 * links.data.sum(dtype=np.float64))
    ends, flow = np.concatenate([rows, columns]), np.tile(flow, 2)
    crosses = np.tile(groups[rows] != groups[columns], 2)
    visits, exits = np.bincount(groups[ends], flow), np.bincount(groups[ends], flow * crosses)
    within = entr(np.bincount(ends, flow)).sum() - entr(visits + exits).sum()
    return float(within + 2 * entr(exits).sum() - entr(exits.sum()))


def natural_reach(links: sparse.csr_array, reaches: np.ndarray, found: list[np.ndarray]) -> float:
    """The least reach whose communities describe the graph about as briefly as any do."""
    lengths = np.array([description_length(links, groups) for groups in found])
    return float(reaches[np.argmax(lengths <= 1.01 * lengths.min())])


def resolvable(known: np.ndarray) -> np.ndarray:
    """The classes that have enough labelled rows to be found by clustering, renumbered."""
    return compact(np.where(np.bincount(known + 1)[known + 1] >= RESOLVABLE, known, -1))


def calibrate(points: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> Grain:
    """Cluster the labelled rows at many reaches, and keep those within noise of the best."""
    classes = resolvable(known)
    rows, classes = classes >= 0, classes[classes >= 0]
    n, count = len(classes), classes.max(initial=-1) + 1
    if count < 2:
        return Grain(np.empty(0), 0, MIXING_RANGE[0])
    links = neighbour_links(points[rows], NEIGHBOURS)
    reaches = ladder(n)
    found = sweep(links, reaches, rng)
    scores = np.array(
        [
            agreement(classes, groups) - MISCOUNT * abs(np.log((groups.max() + 1) / count))
            for groups in found
        ]
    )
    most_mixed = np.triu(mixing(*group_links(links, classes), np.arange(count)), 1).max()
    return Grain(
        reaches[scores >= scores.max() - n**-0.5],
        natural_reach(links, reaches, found),
        float(np.clip(most_mixed, *MIXING_RANGE)),
    )


def find_clusters(links: sparse.csr_array, grain: Grain, rng: np.random.Generator) -> np.ndarray:
    """Of the communities at the grain's reaches, those that agree best with all the others.

    The reaches are rescaled if the novel classes are plainly larger or smaller than the known.
    """
    reaches = ladder(links.shape[0])
    found = sweep(links, reaches, rng)
    natural = natural_reach(links, reaches, found)
    if len(grain.reaches):
        ratio = natural / grain.natural
        wanted = grain.reaches * (1 if CHANCE_RATIOS[0] < ratio < CHANCE_RATIOS[1] else ratio)
    else:
        wanted = natural * 2 ** np.arange(0, 4.1, 0.5)
    wanted = np.maximum(wanted, natural)  # the map equation errs by splitting, seldom by merging
    rungs = np.unique(np.abs(np.log(wanted[:, None] / reaches)).argmin(axis=1))
    found = [compact(join_mixed(links, found[rung], grain.mixing)) for rung in rungs]
    return drop_small(max(found, key=lambda a: sum(agreement(a, b) for b in found)))
