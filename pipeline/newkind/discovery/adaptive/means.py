"""Groups of unit vectors, compared by their means."""

from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from newkind.discovery.grouping import group_means
from newkind.numerics.louvain import compact, membership

SMALLEST_CLUSTER = 4  # sightings
SAME = 0.97  # the resemblance of two samples of one class, less what chance takes off
SAME_IF_LINKED, LINKED = 0.72, 0.08  # enough for two groups that share this much of one's links


def directions(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups, d): each group's mean at unit length."""
    return normalize(group_means(points, groups))


def resemblance(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups, groups): the cosine between the means that endless rows would give.

    It is the mean similarity across two groups over that within them, and so near 1 for any two
    random parts of one class, however few rows they have.
    """
    means, sizes = group_means(points, groups), np.bincount(groups[groups >= 0])
    across = means @ means.T
    within = np.where(sizes > 1, (across.diagonal() * sizes - 1) / np.maximum(sizes - 1, 1), 1)
    lengths = np.sqrt(np.maximum(within, across.diagonal() / 2) + 1e-9)  # chance may cancel it
    return across / np.outer(lengths, lengths)


def merge_alike(
    points: np.ndarray, groups: np.ndarray, count: int = 1, graph: Any = None
) -> np.ndarray:
    """Join the two most alike groups until `count` are left or, given a `graph`, none are one."""
    groups = compact(groups)
    while groups.max() >= count:
        alike = resemblance(points, groups)
        if graph is not None:  # the pieces of a large class differ somewhat, but are well linked
            links = (membership(groups) @ graph @ membership(groups).T).toarray()
            linked = links > LINKED * np.minimum.outer(*2 * [links.sum(axis=1)])
            alike = np.where(alike >= np.where(linked, SAME_IF_LINKED, SAME), alike, -np.inf)
        np.fill_diagonal(alike, -np.inf)
        if alike.max() == -np.inf:
            break
        keep, drop = np.unravel_index(alike.argmax(), alike.shape)
        groups = compact(np.where(groups == drop, keep, groups))
    return groups


def drop_small(groups: np.ndarray) -> np.ndarray:
    """Give -1 to the rows of groups that are too small to call a class, and renumber."""
    return compact(np.where(np.bincount(groups + 1)[groups + 1] < SMALLEST_CLUSTER, -1, groups))


def likeness_to_own(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's mean similarity to the other rows of its group, which must not be -1."""
    sizes = np.bincount(groups)[groups]
    total = np.vecdot(points, group_means(points, groups)[groups]) * sizes - 1
    return np.where(sizes > 1, total / np.maximum(sizes - 1, 1), 0)
