"""Which unlabelled rows the known classes account for, and which are worth offering."""

import numpy as np
from scipy import sparse

from newkind.discovery.adaptive.means import SAME, SMALLEST_CLUSTER, directions, resemblance
from newkind.discovery.grouping import RowFacts, group_means
from newkind.learning import IncrementalClassifier
from newkind.learning.novelty import label_coverage
from newkind.numerics.louvain import compact, membership

FAMILIAR = 0.47  # a community with less than about half the expected labels is offered
APART = 2 / 3  # the least share of its links that a cluster keeps within
MANY_OLD = 0.05  # overlap between classes alone never made this share of a pool match them
DISMISSED = 0.9  # the cosine to a dismissed kind above which a community is more of it
LEAD = 0.25  # by which a cluster must at least resemble one class more than any other
CLEAR = 0.25  # see `_clarity`
SHIFTED = 0.6  # the cosine between two clusters' offsets above which they share a shift


def screen(
    points: np.ndarray, rows: RowFacts, partitions: list[np.ndarray], seed: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each row's likeliest class, its novelty from 0 to 1, and whether known classes are common.

    A pool that no classifier has judged may be all novel, as in the papers' protocol. Where classes
    overlap, any judge would take many of its rows for known, so only clear matches count there.
    """
    known, unknown, pool = rows.known, rows.unknown, rows.known < 0
    if pool.all():
        return known, np.ones(len(known)), False
    guesses = np.where(pool, (points @ directions(points, known).T).argmax(axis=1), known)
    if unknown is None:
        old = np.any([has_known_mean(points, known, partitions[i]) for i in (0, -1)], axis=0)
        if old[pool].mean() < MANY_OLD:
            return guesses, 1.0 - old, False
        unknown = IncrementalClassifier(random_state=seed).fit(points, known).is_unknown(points)
    return guesses, 1 - familiarity(partitions, known, guesses, unknown).clip(max=1), True


def has_known_mean(points: np.ndarray, known: np.ndarray, communities: np.ndarray) -> np.ndarray:
    """Whether a row's unlabelled community has a known class's mean, as far as chance allows."""
    n_known = known.max() + 1
    groups = compact(np.where(known >= 0, known, n_known + communities))
    return resemblance(points, groups)[:n_known].max(axis=0)[groups] >= SAME


def familiarity(
    partitions: list[np.ndarray], known: np.ndarray, guesses: np.ndarray, unknown: np.ndarray
) -> np.ndarray:
    """Per row: near 1 in a known class, near 0 in a new one. A geometric mean over `partitions`.

    It is the learner's own judgement, made of a row's whole community: its label coverage, times
    the share of its unlabelled rows that are not flagged as `unknown`.
    """
    pool, logs = known < 0, np.zeros(len(known))
    for groups in partitions:
        kept = (np.bincount(groups, pool & ~unknown) + 1) / (np.bincount(groups, pool) + 1)
        logs += np.log(label_coverage(groups, ~pool, guesses)[0] * kept)[groups]
    return np.exp(logs / len(partitions))


def stands_apart(graph: sparse.csr_array, clusters: np.ndarray) -> np.ndarray:
    """Whether a row's cluster keeps most of its links, as the fringes of known classes do not."""
    members = membership(clusters)
    inner = (members @ graph @ members.T).diagonal()
    return np.append(inner > APART * (members @ graph.sum(axis=1)), False)[clusters]


def like_dismissed(points: np.ndarray, dismissed: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Whether a row's community is more of the dismissed rows of some community."""
    if dismissed.all() or not dismissed.any():
        return dismissed
    kinds, rest = (compact(np.where(side, groups, -1)) for side in (dismissed, ~dismissed))
    cosines = directions(points, rest) @ directions(points, kinds).T
    return dismissed | (cosines.max(axis=1) >= DISMISSED)[rest]


def more_of(
    points: np.ndarray, known: np.ndarray, clusters: np.ndarray, novelty: np.ndarray
) -> np.ndarray:
    """Per row, the known class that its cluster probably shows in new conditions, or -1.

    A new class tends to lie between known ones. So a cluster is old if it resembles one class far
    more than the next. Its rows' `novelty` can double the lead that this takes.
    """
    n_known = known.max() + 1
    if n_known < 3 or clusters.max() < 0:  # any cluster resembles one of two classes more
        return np.full(len(points), -1)
    groups = np.where(clusters >= 0, n_known + clusters, known)
    alike = resemblance(points, groups)[n_known:, :n_known]
    first, second = _top_two(alike)
    needed = LEAD * (1 + group_means(novelty[:, None], clusters)[:, 0])
    nearest = np.where(first - second >= needed, alike.argmax(axis=1), -1)
    shifted = shifted_classes(points, known, clusters)
    return np.where(shifted >= 0, shifted, np.append(nearest, -1)[clusters])


def shifted_classes(points: np.ndarray, known: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Per row, its class if its cluster is known classes under a common shift, or else -1.

    Strong conditions, such as night, move every class the same way. With that shift taken out,
    the cluster's rows point clearly to their classes, and other rows that share it to others.
    """
    classes, result = directions(points, known), np.full(len(points), -1)
    cosines, rows, labelled = points @ classes.T, np.flatnonzero(clusters >= 0), known >= 0
    usual = max(np.median(np.subtract(*_top_two(cosines[labelled]))), 1e-6)
    # With its own mean taken out, any class points somewhere, the more so in few dimensions.
    own_class = cosines[labelled, known[labelled]], (classes @ classes.T)[known[labelled]]
    enough = max(CLEAR, 2 * _clarity(_without(cosines[labelled], *own_class), usual))
    points, clusters, cosines = points[rows], clusters[rows], cosines[rows]
    offsets = points - cosines.max(axis=1, keepdims=True) * classes[cosines.argmax(axis=1)]
    moves = directions(offsets, clusters)
    for cluster, move in enumerate(moves):
        own, sharing = clusters == cluster, (moves @ move > SHIFTED)[clusters]
        (shift,) = directions(offsets, np.where(own | sharing, 0, -1))
        unshifted = _without(cosines, points @ shift, classes @ shift)
        best = unshifted.argmax(axis=1)
        others = (best != np.bincount(best[own]).argmax()) & sharing
        shared = others.sum() >= max(SMALLEST_CLUSTER, own.sum() / 4)
        if shared and min(_clarity(unshifted[part], usual) for part in (own, others)) >= enough:
            result[rows[own]] = best[own]
    return result


def _clarity(cosines: np.ndarray, usual: float) -> float:
    """The best class's median lead over the next, as a share of its cosine or the `usual` lead."""
    first, second = _top_two(cosines)
    return float(np.median((first - second) / np.maximum(first, usual)))


def _without(cosines: np.ndarray, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(n, K) cosines once a direction is projected out, to which rows and classes have these."""
    lengths = np.sqrt(((1 - rows[:, None] ** 2) * (1 - classes**2)).clip(1e-6))
    return (cosines - rows[:, None] * classes) / lengths


def _top_two(cosines: np.ndarray) -> np.ndarray:
    return np.partition(cosines, -2)[:, :-3:-1].clip(0).T
