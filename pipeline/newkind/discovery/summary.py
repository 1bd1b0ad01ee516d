"""What a person needs to judge a cluster, whichever method found it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from newkind.arrays import blocks
from newkind.discovery.grouping import dense, group_means, squared_norms

TYPICAL_MEMBERS = 12
PROBES = 24  # members whose neighbours are looked up for a cluster's confidence
NEIGHBOURS = 10


@dataclass(frozen=True)
class Cluster:
    """A candidate class.

    `confidence` is the share of its members' nearest rows, labelled or not, that are members too.
    `typical` holds positions among the unlabelled rows, the most typical first.
    """

    size: int
    confidence: float
    typical: tuple[int, ...]
    nearest_known: int | str | None


def typicality(points: Any, groups: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """From 1 at the centre of a row's group, through 1/2 at the mean squared distance, to 0.

    A row in no group gets 0.
    """
    distances = np.zeros(len(groups))
    for rows in blocks(len(groups), 1024):
        distances[rows] = squared_norms(dense(points[rows]) - centres[groups[rows]])
    usual = distances[groups >= 0].mean() if np.any(groups >= 0) else 0
    return np.where(groups >= 0, 1 / (1 + distances / (usual or 1)), 0)


def confidence(points: Any, norms: np.ndarray, members: np.ndarray) -> float:
    """Estimated from evenly spaced probes among `members`."""
    count = min(NEIGHBOURS, len(members) - 1)
    if count == 0:
        return 0.0
    probes = members[np.linspace(0, len(members) - 1, min(PROBES, len(members))).astype(int)]
    distances = norms - 2 * dense(points[probes] @ points.T)
    distances[np.arange(len(probes)), probes] = np.inf
    return float(np.isin(np.argpartition(distances, count - 1)[:, :count], members).mean())


def summarise(
    points: Any, known: np.ndarray, assignment: np.ndarray, names: np.ndarray
) -> tuple[np.ndarray, list[Cluster]]:
    """Each unlabelled row's typicality, and the novel clusters.

    `known` is each row's index into the class `names`, or -1; `assignment` covers the latter rows.
    """
    pool = np.flatnonzero(known < 0)
    groups = known.copy()
    groups[pool] = assignment
    centres = group_means(points, groups, max(groups.max() + 1, 1))
    scores = typicality(points, groups, centres)[pool]
    norms = squared_norms(points)
    clusters = []
    for group in range(len(names), groups.max() + 1):
        members = np.flatnonzero(assignment == group)
        members = members[np.argsort(-scores[members], kind="stable")]
        gaps = squared_norms(centres[: len(names)] - centres[group])
        clusters.append(
            Cluster(
                size=len(members),
                confidence=confidence(points, norms, pool[members]),
                typical=tuple(members[:TYPICAL_MEMBERS].tolist()),
                nearest_known=names[gaps.argmin()].item() if len(names) else None,
            )
        )
    return scores, clusters
