"""What a person needs to judge a cluster, whichever method found it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from newkind.arrays import blocks
from newkind.discovery.grouping import Grouping, dense, group_means, squared_norms

TYPICAL_MEMBERS = 12
PROBES = 24  # members whose neighbours are looked up for a cluster's confidence
NEIGHBOURS = 10


@dataclass(frozen=True)
class Cluster:
    """A candidate class, or a group that is probably more of a known one.

    Attributes
    ----------
    size : its number of rows.
    confidence : from 0 to 1, a forecast of its purity. It is the share of its members' nearest
        rows, labelled or not, that are members too. For a candidate class, that is lowered as far
        as the known classes account for the members.
    typical : positions among the unlabelled rows, the most typical first, one for each burst.
    nearest_known : the known class whose mean is nearest, or the one that it may be more of.
    sightings : its number of rows, with each burst counted once.
    """

    size: int
    confidence: float
    typical: tuple[int, ...]
    nearest_known: int | str | None
    sightings: int = 0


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
    found: Grouping, offers: np.ndarray, names: np.ndarray
) -> tuple[np.ndarray, list[Cluster]]:
    """Each unlabelled row's typicality, and a `Cluster` for each group on offer.

    `offers` numbers those groups, per unlabelled point, or is -1. `names` are the known classes.
    """
    points, pool = found.points, np.flatnonzero(found.known < 0)
    if not len(pool):
        return np.empty(0), []
    groups = found.known.copy()
    groups[pool] = np.where(offers >= 0, len(names) + offers, found.assignment)
    centres = group_means(points, groups, max(groups.max() + 1, 1))
    scores, norms = typicality(points, groups, centres)[pool], squared_norms(points)
    _, first_row, frames = np.unique(found.point_of, return_index=True, return_counts=True)
    clusters = []
    for offer in range(offers.max() + 1):
        members = np.flatnonzero(offers == offer)
        members = members[np.argsort(-scores[members], kind="stable")]
        nearest, novelty = found.assignment[members[0]], 1.0
        if nearest >= len(names):
            gaps = squared_norms(centres[: len(names)] - centres[len(names) + offer])
            nearest, novelty = gaps.argmin() if len(names) else 0, found.novelty[members].mean()
        clusters.append(
            Cluster(
                size=int(frames[members].sum()),
                confidence=confidence(points, norms, pool[members]) * float(novelty),
                typical=tuple(first_row[members[:TYPICAL_MEMBERS]].tolist()),
                nearest_known=names[nearest].item() if len(names) else None,
                sightings=len(members),
            )
        )
    return scores[found.point_of], clusters
