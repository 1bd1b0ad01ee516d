"""Which unlabelled rows are not novel: those of known classes, and junk."""

import numpy as np
from scipy import sparse

from newkind.discovery.communities import group_links, join_mixed, mixing
from newkind.discovery.grouping import compact, drop_small, membership

CLEARLY_MIXED = 0.5
SAME_CLASS = 0.4
GATE=.6
POL=1


def mixed_rows(
    links: sparse.csr_array, known: np.ndarray, communities: np.ndarray, suspects: np.ndarray
) -> float:
    """How many `suspects` mix clearly with a known class, judged community by community."""
    n_known = known.max() + 1
    weights, sizes = group_links(links, np.where(suspects, n_known + communities, known))
    best = mixing(weights, sizes, np.arange(n_known)).max(axis=0)
    return float(sizes[n_known:] @ (best[n_known:] > CLEARLY_MIXED))


def holds_old_rows(links: sparse.csr_array, known: np.ndarray, communities: np.ndarray) -> bool:
    """Whether the pool mixes with the known classes well beyond how they mix with one another."""
    pool = known < 0
    counts = (
        membership(communities, communities.max() + 1) @ membership(known, known.max() + 1).T
    ).toarray()
    strays = ~pool & (counts.argmax(axis=1)[communities] != known)
    usual = mixed_rows(links, known, communities, strays) / np.sum(~pool)
    seen = mixed_rows(links, known, communities, pool) / np.sum(pool)
    return bool(seen > usual + GATE * np.sqrt(usual))


def match_known(links: sparse.csr_array, known: np.ndarray, communities: np.ndarray) -> np.ndarray:
    """Each row's known class, a higher number if it may be novel, or -1 if it is left alone."""
    pool, n_known = known < 0, known.max() + 1
    groups = np.where(pool, n_known + compact(np.where(pool, communities, -1)), known)
    groups = drop_small(join_mixed(links, groups, SAME_CLASS, n_known), n_known)
    for _ in range(POL):
        groups = drop_small(np.where(pool, vote(links, groups), known), n_known)
    return groups


def vote(links: sparse.csr_array, groups: np.ndarray) -> np.ndarray:
    """The group to which each row's links weigh most; -1 if none of its neighbours has one."""
    votes = links @ membership(groups, max(groups.max() + 1, 1)).T
    return np.where(votes.sum(axis=1) > 0, votes.argmax(axis=1), -1)


def isolation_limit(isolation: np.ndarray) -> float:
    """The distance to its neighbours beyond which a row is junk, from those of labelled rows."""
    if len(isolation) < 20:
        return np.inf
    median, extreme = np.quantile(isolation, [0.5, 0.995])
    return float(extreme + max(extreme - median, median) / 2)
