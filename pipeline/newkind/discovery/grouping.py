"""What a discovery method takes and returns, and the arithmetic on groups that all share."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from newkind.numerics.louvain import membership


class RowFacts(NamedTuple):
    """What is known of each row besides its views. Each field is (n,)."""

    known: np.ndarray  # its class, or -1
    groups: np.ndarray  # its burst, or -1
    dismissed: np.ndarray
    unknown: np.ndarray | None  # whether a classifier flags it, if one was asked

    def take(self, index: np.ndarray) -> "RowFacts":
        unknown = None if self.unknown is None else self.unknown[index]
        return RowFacts(self.known[index], self.groups[index], self.dismissed[index], unknown)


class Kind(IntEnum):
    """Why an unlabelled point is in no novel cluster, where that is worth telling."""

    OTHER = 0
    MORE_OF = 1  # probably its known class, in new conditions
    DISMISSED = 2


class Grouping(NamedTuple):
    """A method's answer. A point is a row, or the mean of a burst of rows."""

    assignment: np.ndarray  # per unlabelled point: a known class, a cluster after those, or -1
    points: Any  # (n, d), dense or sparse, in the space where the method compared them
    known: np.ndarray  # each point's class, or -1
    view_weights: np.ndarray
    point_of: np.ndarray  # each unlabelled row's place among the unlabelled points
    novelty: np.ndarray  # per unlabelled point, from 0 in a known class to 1
    kind: np.ndarray  # per unlabelled point, its `Kind`
    objective: np.ndarray = np.empty(0)

    @classmethod
    def of_rows(
        cls, assignment: np.ndarray, points: Any, known: np.ndarray, view_weights: np.ndarray
    ) -> "Grouping":
        """From a method to which every row is a point, and every unlabelled one novel."""
        n = len(assignment)
        return cls(assignment, points, known, view_weights, np.arange(n), np.ones(n), np.zeros(n))


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def group_means(points: Any, groups: np.ndarray, n_groups: int | None = None) -> np.ndarray:
    """(n_groups, d); zero for an empty group."""
    members = membership(groups, n_groups)
    return dense(members @ points) / np.maximum(members.sum(axis=1), 1)[:, None]


def squared_norms(points: Any) -> np.ndarray:
    if sparse.issparse(points):
        return points.multiply(points).sum(axis=1)
    return np.einsum("nd,nd->n", points, points)
