"""The adaptive method from end to end. docs/discovery.md states it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mode

from newkind.discovery.adaptive import graph, screening
from newkind.discovery.adaptive.means import (
    SMALLEST_CLUSTER,
    directions,
    drop_small,
    likeness_to_own,
    merge_alike,
)
from newkind.discovery.adaptive.metric import join_views
from newkind.discovery.adaptive.sightings import number_sightings, sample_by_class, shuffled
from newkind.discovery.adaptive.spectral import spectral_clusters
from newkind.discovery.grouping import Grouping, Kind, RowFacts
from newkind.discovery.reading import read_view
from newkind.numerics.louvain import compact
from newkind.numerics.neighbours import nearest_neighbours

# The graphs are built on samples of these sizes, which keeps time and memory linear in the rows.
LABELLED_SAMPLE = 8_000
POOL_SAMPLE = 12_000
FINER_SCALES = 3  # screening starts below the classes' size, since a new class may be smaller
EVEN = 0.6  # the least effective number of clusters, as a share of their number
AGREED = 0.75  # below this adjusted Rand index, one partition cuts across another


def discover(views: dict[str, Any], rows: RowFacts, count: int | None, seed: int) -> Grouping:
    """Group the unlabelled `rows` into `count` novel classes, or as many as there seem to be."""
    order = shuffled(views, rows.known, seed)
    order = order[(rows.known[order] < 0) | sample_by_class(rows.known[order], LABELLED_SAMPLE)]
    limit = max(POOL_SAMPLE, 4 * (count or 0))
    rows = rows.take(order)
    read = (read_view(name, view, order) for name, view in views.items())
    points, edges, weights = join_views(read, rows.known, _sample(rows.known, limit))
    sighting = number_sightings(points, rows.groups, np.where(rows.dismissed, -2, rows.known))
    points, rows = directions(points, sighting), rows.take(np.unique(sighting, True)[1])

    sample = _sample(rows.known, limit)
    assignment, novelty, kind = _group(points[sample], edges, rows.take(sample), count, seed)
    pool, leader = rows.known < 0, _leaders(points, sample, assignment)
    assignment = np.where(pool, assignment[leader], rows.known)
    junk = _is_junk(points, assignment, sample)
    kind = np.select([rows.dismissed, junk], [Kind.DISMISSED, Kind.OTHER], kind[leader])
    return Grouping(
        np.where(junk, -1, assignment)[pool],
        points,
        rows.known,
        weights,
        point_of=sighting[np.argsort(order[: np.sum(pool[sighting])])],
        novelty=novelty[leader][pool],
        kind=kind[pool],
    )


def _sample(known: np.ndarray, limit: int) -> np.ndarray:
    return np.flatnonzero((known >= 0) | (np.arange(len(known)) < limit))


def _group(
    points: np.ndarray, edges: np.ndarray, rows: RowFacts, count: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's known class, novel cluster or -1; its novelty from 0 to 1; and its `Kind`."""
    known, n_known = rows.known, rows.known.max() + 1
    if len(points) == 1:
        return np.array([0 if count else -1]), np.ones(1), np.array([Kind.OTHER])
    links = graph.affinities(points)
    partitions = graph.multiscale_communities(links, 2 * np.log2(len(points)))
    scales = graph.class_scales(partitions, links, known)
    dismissed = screening.like_dismissed(points, rows.dismissed, partitions[scales[0]])
    screened = partitions[max(scales[0] - FINER_SCALES, 0) : scales[-1] + 1]
    guesses, novelty, holds_old = screening.screen(points, rows, screened, seed)
    novel = np.flatnonzero((known < 0) & ~dismissed & (novelty > 1 - screening.FAMILIAR))
    if count and len(novel) < count:
        if rows.unknown is None:  # the caller insists on clusters that the screening did not see
            novel = np.flatnonzero((known < 0) & ~rows.dismissed)
        else:
            count = None

    clusters, more_of = np.full((2, len(points)), -1)
    if len(novel) > 1:
        # Among few rows, the usual number of neighbours would reach into other classes.
        near = graph.affinities(points[novel], min(max(len(novel) // 6, 5), graph.NEIGHBOURS))
        own = graph.multiscale_communities(near, scales[-1])
        found = merge_alike(points[novel], drop_small(graph.consensus(own, scales)), graph=near)
        sizes = np.bincount(found + 1)[1:]
        even = sizes.sum() ** 2 > EVEN * len(sizes) * (sizes @ sizes)
        # Spectral clusters do better on a purely novel pool whose classes are of like size.
        if count or (n_known and not holds_old and even):
            rivals = [own, [compact(groups[novel]) for groups in partitions]]
            found = _counted(points[novel], edges, rivals, scales, count or len(sizes), seed)
        clusters[novel] = found
    elif count:
        clusters[novel] = 0
    if holds_old and not count:
        more_of = screening.more_of(points, known, clusters, novelty)
        clusters = np.where(screening.stands_apart(links, clusters), clusters, -1)
    assignment = np.where(dismissed, -1, guesses)
    assignment[novel] = np.where(clusters[novel] >= 0, n_known + clusters[novel], -1)
    kind = np.select([dismissed, more_of >= 0], [Kind.DISMISSED, Kind.MORE_OF], Kind.OTHER)
    return np.where(more_of >= 0, more_of, assignment), novelty, kind


def _counted(
    points: np.ndarray,
    edges: np.ndarray,
    rivals: list[list[np.ndarray]],
    scales: np.ndarray,
    count: int,
    seed: int,
) -> np.ndarray:
    """`count` clusters: spectral ones, unless they cut across communities that merging keeps.

    Spectral clusters resist noise, but even out sizes, and so cut a large class along its topics.
    Each of the `rivals` is the rows' communities in one graph, at every scale.
    """
    if count == 1 or count >= len(points):
        return np.arange(len(points)) % count
    spectral = compact(spectral_clusters(points, edges, count, seed))
    for partitions in rivals:
        communities = graph.consensus(partitions, scales)
        finer = [groups for groups in partitions[: scales[-1] + 1] if groups.max() >= count]
        if finer and graph.adjusted_rand(spectral, communities) < AGREED:
            merged = merge_alike(points, finer[-1], count)
            if (
                graph.adjusted_rand(merged, communities) > 1 - 2 * len(points) ** -0.5
            ):  # but for chance
                return merged
    return spectral


def _leaders(points: np.ndarray, sample: np.ndarray, assignment: np.ndarray) -> np.ndarray:
    """Each row's place in `sample`, or that of its nearest neighbour there among the majority."""
    leaders, rest = np.empty(len(points), int), np.setdiff1d(np.arange(len(points)), sample)
    leaders[sample] = np.arange(len(sample))
    if len(rest):
        places = nearest_neighbours(points[sample], graph.NEIGHBOURS, points[rest])[0]
        agrees = assignment[places] == mode(assignment[places], axis=1, keepdims=True).mode
        leaders[rest] = places[np.arange(len(rest)), agrees.argmax(axis=1)]
    return leaders


def _is_junk(points: np.ndarray, assignment: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Rows that are far from their group, and less like their very neighbours than its rows are."""
    likeness = likeness_to_own(points, assignment + 1)
    usual = pd.Series(likeness).groupby(assignment).transform("quantile", 0.25).to_numpy()
    junk = likeness < usual * 2 / 3
    distances = nearest_neighbours(points[sample], SMALLEST_CLUSTER, points[junk])[1]
    junk[junk] = 1 - distances[:, -1] / 2 < usual[junk]
    return junk
