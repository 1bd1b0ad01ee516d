"""What a discovery method returns, and the arithmetic on groups of rows that all of them share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

SMALLEST_CLUSTER = 4


@dataclass(frozen=True)
class Grouping:
    assignment: np.ndarray  # per unlabelled row: a known class, a novel cluster after those, or -1
    points: Any  # (n, d), dense or sparse: rows in the space where the method compared them
    known: np.ndarray  # each point's class, or -1; every unlabelled row is there, in order
    view_weights: np.ndarray
    objective: np.ndarray = field(default_factory=lambda: np.empty(0))


def membership(groups: np.ndarray, n_groups: int) -> sparse.csr_array:
    """(n_groups, n) indicator matrix. Rows of group -1 belong nowhere."""
    rows = np.flatnonzero(groups >= 0)
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (groups[rows], rows)), shape=(n_groups, len(groups)))


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def group_means(points: Any, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """(n_groups, d); zero for an empty group."""
    members = membership(groups, n_groups)
    return dense(members @ points) / np.maximum(members.sum(axis=1), 1)[:, None]


def squared_norms(points: Any) -> np.ndarray:
    if sparse.issparse(points):
        return points.multiply(points).sum(axis=1)
    return np.einsum("nd,nd->n", points, points)


def compact(groups: np.ndarray) -> np.ndarray:
    """The same groups numbered from 0 without gaps. Rows of group -1 stay there."""
    used = np.bincount(groups + 1, minlength=1) > 0
    used[0] = False
    return np.cumsum(used)[groups + 1] - 1


def drop_small(groups: np.ndarray, n_known: int = 0) -> np.ndarray:
    """Give -1 to the rows of novel groups that are too small to call a class."""
    small = np.bincount(groups + 1)[groups + 1] < SMALLEST_CLUSTER
    return np.where(small & (groups >= n_known), -1, groups)
