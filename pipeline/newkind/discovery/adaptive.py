"""The adaptive method: cluster the pool the way that works on the known classes."""

from typing import Any

import numpy as np

from newkind.discovery.counting import calibrate, find_clusters
from newkind.discovery.graph import NEIGHBOURS, links, nearest, neighbour_links, vote
from newkind.discovery.grouping import SMALLEST_CLUSTER, Grouping
from newkind.discovery.metric import ALL, Space, learn_space
from newkind.discovery.reading import read_view
from newkind.discovery.screening import is_junk, match_known
from newkind.discovery.spectral import split

# The graphs are built on samples of these sizes, which keeps time and memory linear in the rows.
LABELLED_SAMPLE = 8_000
POOL_SAMPLE = 12_000


def discover(
    views: dict[str, Any], known: np.ndarray, count: int | None, rng: np.random.Generator
) -> Grouping:
    """`known` is each row's class or -1, and `count` the number of novel classes, if given."""
    keep = (known < 0) | _sample_labelled(known, rng)
    known = known[keep]
    pool = np.flatnonzero(known < 0)
    left_out = rng.permutation(pool)[max(POOL_SAMPLE, 4 * (count or 0)) :]
    sample = np.setdiff1d(np.arange(len(known)), left_out)
    space = learn_space((read_view(*item, keep) for item in views.items()), known, sample)
    points = np.hstack(space.parts(ALL, sample))
    if len(known) == 1:
        groups = np.array([0 if count else -1])
    else:
        groups = _group(space, points, known, sample, count, rng)
    return Grouping(groups[pool], points, known, space.weights)


def _sample_labelled(known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of labelled rows that takes from every class in turn, so that none is lost."""
    rows = rng.permutation(np.flatnonzero(known >= 0))
    rows = rows[np.argsort(known[rows], kind="stable")]
    turns = np.arange(len(rows)) - np.searchsorted(known[rows], known[rows])
    mask = np.zeros(len(known), bool)
    mask[rows[np.argsort(turns, kind="stable")[: max(LABELLED_SAMPLE, known.max() + 1)]]] = True
    return mask


def _group(
    space: Space,
    points: np.ndarray,
    known: np.ndarray,
    sample: np.ndarray,
    count: int | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each row's known class, novel cluster or -1. Rows outside `sample` follow those in it."""
    n_known, sampled, labels = known.max() + 1, points[sample], known[sample]
    own = np.full(len(points), -1)
    own[sample] = np.arange(len(sample))
    indices, distances = nearest(points, sampled, min(NEIGHBOURS, len(sample) - 1), own)
    graph = links(indices, distances, len(sample))
    third = min(2, indices.shape[1] - 1)  # so that junk may come in twos and threes
    isolation = np.column_stack([distances[:, third], space.gaps(sample[indices[:, third]])])
    junk = is_junk(isolation, known >= 0)

    grain = calibrate(sampled, labels, rng)
    groups = match_known(graph[sample], labels, grain, rng) if n_known else np.zeros_like(labels)
    groups[junk[sample]] = -1

    novel = np.flatnonzero(groups >= n_known)
    if count is not None:
        if len(novel) < count:  # the caller insists on clusters that the screening did not see
            novel = np.flatnonzero(labels < 0)
        found = split(space, known, sample[novel], count, rng)
    elif len(novel) >= SMALLEST_CLUSTER:
        old = np.where(groups < n_known, groups, -1)
        if np.sum(old >= 0) > 1.1 * np.sum(labels >= 0):  # classes are larger than their labels
            grain = calibrate(sampled, old, rng)
        found = find_clusters(neighbour_links(sampled[novel], NEIGHBOURS), grain, rng)
    else:
        found = np.full(len(novel), -1)
    groups[novel] = np.where(found >= 0, n_known + found, -1)
    return np.where(own >= 0, groups[own], np.where(junk, -1, vote(graph, groups)))
