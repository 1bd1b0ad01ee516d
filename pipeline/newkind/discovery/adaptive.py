"""The adaptive method: cluster the pool the way that works on the known classes."""

from typing import Any

import numpy as np

from newkind.discovery.communities import louvain
from newkind.discovery.counting import NEIGHBOURS, find_clusters, known_reaches
from newkind.discovery.graph import links, nearest, neighbour_links
from newkind.discovery.grouping import SMALLEST_CLUSTER, Grouping
from newkind.discovery.metric import Space, learn_space
from newkind.discovery.reading import read_view
from newkind.discovery.screening import holds_old_rows, isolation_limit, match_known, vote
from newkind.discovery.spectral import split

# The graphs are built on samples of these sizes, which keeps time and memory linear in the rows.
LABELLED_SAMPLE = 8_000
POOL_SAMPLE = 12_000
ISOLATION_RANK = 2  # a row is as isolated as its third neighbour is far
JF=1


def discover(
    views: dict[str, Any], known: np.ndarray, count: int | None, rng: np.random.Generator
) -> Grouping:
    """`known` is each row's class or -1, and `count` the number of novel classes, if given."""
    keep = (known < 0) | _sample_labelled(known, rng)
    known = known[keep]
    pool = np.flatnonzero(known < 0)
    left_out = np.sort(rng.permutation(pool)[max(POOL_SAMPLE, 4 * (count or 0)) :])
    sample = np.setdiff1d(np.arange(len(known)), left_out)
    space = learn_space((read_view(*item, keep) for item in views.items()), known, sample)
    points = np.hstack(space.parts(np.arange(len(known)), sample))
    groups = known.copy()
    groups[sample], limit = _cluster(space, sample, points[sample], known[sample], count, rng)
    if len(left_out):
        indices, distances = nearest(points[left_out], points[sample], NEIGHBOURS)
        chosen = vote(links(indices, distances, len(sample)), groups[sample])
        groups[left_out] = np.where(distances[:, ISOLATION_RANK] > limit, -1, chosen)
    return Grouping(groups[pool], points, known, space.weights)


def _sample_labelled(known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of labelled rows that takes from every class in turn, so that none is lost."""
    rows = rng.permutation(np.flatnonzero(known >= 0))
    rows = rows[np.argsort(known[rows], kind="stable")]
    turns = np.arange(len(rows)) - np.searchsorted(known[rows], known[rows])
    mask = np.zeros(len(known), bool)
    mask[rows[np.argsort(turns, kind="stable")[: max(LABELLED_SAMPLE, known.max() + 1)]]] = True
    return mask


def _cluster(
    space: Space,
    sample: np.ndarray,
    points: np.ndarray,
    known: np.ndarray,
    count: int | None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """The group of each sampled row, and the isolation beyond which a row is junk."""
    n_known, pool = known.max() + 1, known < 0
    reaches = known_reaches(points, known, rng)
    groups, limit = _screen(points, known, reaches, rng)
    novel = np.flatnonzero(groups >= n_known)
    if count is not None:
        if len(novel) < count:  # the caller insists on clusters that the screening did not see
            novel = np.flatnonzero(pool)
        found = split(space.parts(sample[novel], np.arange(len(novel))), count, rng)
    elif len(novel) >= SMALLEST_CLUSTER:
        found = find_clusters(neighbour_links(points[novel], NEIGHBOURS), reaches, rng)
    else:
        found = np.full(len(novel), -1)
    groups[novel] = np.where(found >= 0, n_known + found, -1)
    return groups, limit


def _screen(
    points: np.ndarray, known: np.ndarray, reaches: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """As `_cluster`, but any number past the known classes only means "may be novel"."""
    n, n_known, pool = len(known), known.max() + 1, known < 0
    groups = np.where(pool, n_known, known)
    if n_known == 0 or n <= SMALLEST_CLUSTER:
        return groups, np.inf
    indices, distances = nearest(points, points, min(NEIGHBOURS, n - 1), np.arange(n))
    graph = links(indices, distances, n)
    communities = louvain(graph, JF*(reaches[0] if len(reaches) else n / n_known), rng)
    if holds_old_rows(graph, known, communities):
        groups = match_known(graph, known, communities)
    limit = isolation_limit(distances[~pool, ISOLATION_RANK])
    groups[pool & (distances[:, ISOLATION_RANK] > limit)] = -1
    return groups, limit
