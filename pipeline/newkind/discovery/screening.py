"""Which unlabelled rows are not novel: those of known classes, and junk."""

import numpy as np
from scipy import sparse

from newkind.discovery.communities import group_links, join_mixed, louvain, mixing
from newkind.discovery.counting import Grain
from newkind.discovery.graph import vote
from newkind.discovery.grouping import compact, drop_small

CLEARLY_MIXED = 0.5
FAIRLY_MIXED = 0.3
MANY_OLD = 0.05  # overlap between classes alone rarely makes this share of a pool mix clearly
FEWEST_FOR_JUNK = 20


def clear_matches(
    links: sparse.csr_array, known: np.ndarray, communities: np.ndarray
) -> np.ndarray:
    """`known`, extended to the unlabelled rows of each community if they mix with one class."""
    n_known = known.max() + 1
    groups = np.where(known < 0, n_known + communities, known)
    scores = mixing(*group_links(links, groups), np.arange(n_known))
    match = np.where(scores.max(axis=0) > CLEARLY_MIXED, scores.argmax(axis=0), -1)
    return np.where(known < 0, match[groups], known)


def match_known(
    links: sparse.csr_array, known: np.ndarray, grain: Grain, rng: np.random.Generator
) -> np.ndarray:
    """Each row's known class, the next number if it may be novel, or -1 if it belongs nowhere.

    Coarse communities show a class with few labels spread through many unlabelled rows, and fine
    ones a few unlabelled rows inside a well-labelled class.
    """
    pool, n_known = known < 0, known.max() + 1
    reach = grain.reaches[0] if len(grain.reaches) else len(known) / n_known
    reach = max(reach, len(known) / 250)  # bounds the number of communities
    fine = louvain(links, reach / 2, rng)
    coarse = compact(join_mixed(links, louvain(links, 4 * reach, rng, fine), grain.mixing))
    broad, narrow = (clear_matches(links, known, groups) for groups in (coarse, fine))
    clear = np.where(broad >= 0, broad, narrow)
    if np.mean(clear[pool] >= 0) < MANY_OLD:
        return np.where(clear >= 0, clear, n_known)
    # The pool plainly holds known classes, so weaker evidence now counts too.
    groups = np.where(broad >= 0, broad, n_known + compact(np.where(broad >= 0, -1, fine)))
    groups = drop_small(join_mixed(links, groups, FAIRLY_MIXED, n_known), n_known)
    return np.where(pool, vote(links, np.minimum(groups, n_known)), known)


def is_junk(isolation: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Rows that are, on every measure (column), far more isolated than any labelled row."""
    if labelled.sum() < FEWEST_FOR_JUNK:
        return np.zeros(len(labelled), bool)
    median, extreme = np.quantile(isolation[labelled], [0.5, 0.995], axis=0)
    limit = extreme + np.maximum(extreme - median, median) / 2
    return ~labelled & np.all(isolation > limit + 1e-4, axis=1)
