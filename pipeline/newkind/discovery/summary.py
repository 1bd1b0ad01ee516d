"""What a person needs to judge a cluster, whichever method found it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from newkind.arrays import blocks
from newkind.discovery.grouping import Grouping, dense, group_means, squared_norms

TYPICAL_MEMBERS = 12
PROBES = 24  # members whose neighbours are looked up for a cluster's cohesion
NEIGHBOURS = 10
EVEN_ODDS = 5  # inner neighbours to each outer one, at which cohesion says nothing of novelty


@dataclass(frozen=True)
class Cluster:
    """A candidate class, or a group that is probably more of a known one.

    Attributes
    ----------
    size : int
        Its number of rows.
    confidence : float
        A forecast of its purity, from 0 to 1. It rises with the share of its members' nearest rows
        that are members too. For a candidate class, it falls as far as the known classes account
        for the members.
    typical : tuple of int
        Up to twelve positions among the unlabelled rows, the most typical first, one for each
        burst.
    nearest_known : int, str or None
        The known class whose mean is nearest, or the one that the group may be more of. None if no
        row has a label.
    sightings : int
        Its number of rows, with each burst counted once.

    Examples
    --------
    >>> from newkind import Discoverer
    >>> x = np.repeat([[0, 0], [30, 0], [30, 20]], 30, axis=0)
    >>> x = x + np.random.default_rng(0).normal(size=x.shape)
    >>> (cluster,) = Discoverer(1).fit(x, ["fox"] * 30 + ["owl"] * 30 + [None] * 30).clusters_
    >>> cluster.size, cluster.nearest_known
    (30, 'owl')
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


def cohesion(points: Any, norms: np.ndarray, members: np.ndarray) -> float:
    """The share of the `members`' nearest rows that are members too, from evenly spaced probes."""
    count = min(NEIGHBOURS, len(members) - 1)
    if count == 0:
        return 0.0
    probes = members[np.linspace(0, len(members) - 1, min(PROBES, len(members))).astype(int)]
    distances = norms - 2 * dense(points[probes] @ points.T)
    distances[np.arange(len(probes)), probes] = np.inf
    return float(np.isin(np.argpartition(distances, count - 1)[:, :count], members).mean())


def confidence(cohesion: float, novelty: float) -> float:
    """A cluster's expected purity: the chance that it is new, times its purity if so.

    The odds of being new are those of its `novelty`, raised by a high `cohesion`. Purity is the
    root of the cohesion, since a neighbour outside the cluster is often of the same class.
    """
    new, old = novelty * cohesion, (1 - novelty) * (1 - cohesion) * EVEN_ODDS
    return cohesion**0.5 * (new / (new + old) if new else 0.0)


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
                confidence=confidence(cohesion(points, norms, pool[members]), float(novelty)),
                typical=tuple(first_row[members[:TYPICAL_MEMBERS]].tolist()),
                nearest_known=names[nearest].item() if len(names) else None,
                sightings=len(members),
            )
        )
    return scores[found.point_of], clusters
