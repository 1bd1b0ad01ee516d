"""Which unlabelled rows the known classes account for, and which are worth offering."""

import numpy as np
from scipy import sparse

from newkind.discovery.adaptive.means import SAME, SMALLEST_CLUSTER, directions, resemblance
from newkind.discovery.grouping import Rows
from newkind.learning import IncrementalClassifier
from newkind.numerics.louvain import compact, membership

FAMILIAR = 0.47  # a community with less than about half its due of labels is offered
APART = 0.65  # the least share of its links that a cluster keeps within
MANY_OLD = 0.05  # overlap between classes alone never made this share of a pool match them
DISMISSED = 0.9  # the cosine to a dismissed kind above which a community is more of it
CLEAR = 0.5  # see `clarity`
SHIFTED = 0.6  # the cosine to a cluster's shift above which a row shares it
UNANIMOUS = 0.95  # the share of a cluster that must point to one class


def screen(
    points: np.ndarray, rows: Rows, rungs: list[np.ndarray], seed: int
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
        matched = np.any([matches(points, known, rungs[i]) for i in (0, -1)], axis=0)
        if matched[pool].mean() < MANY_OLD:
            return guesses, 1.0 - matched, False
        unknown = IncrementalClassifier(random_state=seed).fit(points, known).is_unknown(points)
    return guesses, 1 - familiarity(rungs, known, guesses, unknown).clip(max=1), True


def matches(points: np.ndarray, known: np.ndarray, communities: np.ndarray) -> np.ndarray:
    """Whether a row's unlabelled community has a known class's mean, as far as chance allows."""
    n_known = known.max() + 1
    groups = compact(np.where(known >= 0, known, n_known + communities))
    return resemblance(points, groups)[:n_known].max(axis=0)[groups] >= SAME


def familiarity(
    rungs: list[np.ndarray], known: np.ndarray, guesses: np.ndarray, unknown: np.ndarray
) -> np.ndarray:
    """Per row: near 1 in a known class, near 0 in a new one. A geometric mean over the `rungs`.

    It is the product of two shares in the row's community: of the labels that are due to it if
    the `guesses` are right, those that it holds; and of its unlabelled rows, those that the
    classifier does not flag as `unknown`. A few rows prove little, so one is added to each count.
    """
    labelled = known >= 0
    due = (np.bincount(guesses, labelled) / np.bincount(guesses))[guesses]
    logs = np.zeros(len(known))
    for groups in rungs:
        held, owed, kept, pool = (
            np.log1p(np.bincount(groups, each))
            for each in (labelled, due, ~labelled & ~unknown, ~labelled)
        )
        logs += (held - owed + kept - pool)[groups]
    return np.exp(logs / len(rungs))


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


def more_of(points: np.ndarray, known: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Per row, the known class that its cluster probably shows in new conditions, or -1.

    A new class tends to lie between known ones. So a cluster is old if all of it points clearly
    to one class. Strong conditions hide that, but shift every class the same way: with that shift
    taken out, the cluster's rows point to their classes, and other rows that share it to others.
    """
    classes, result = directions(points, known), np.full(len(points), -1)
    rows = np.flatnonzero(clusters >= 0)
    if len(classes) < 3 or not len(rows):  # any cluster points to one of two
        return result
    cosines, labelled = points @ classes.T, np.flatnonzero(known >= 0)
    first, second = _top_two(cosines[labelled])
    usual = max(np.median(first - second), 1e-6)

    def clarity(cosines: np.ndarray) -> float:
        """The best class's lead over the next, as a share of its cosine or the labels' lead."""
        first, second = _top_two(cosines)
        return float(np.median((first - second) / np.maximum(first, usual)))

    # With its own mean taken out, any class points somewhere, the more so in few dimensions.
    own_class = cosines[labelled, known[labelled]], (classes @ classes.T)[known[labelled]]
    enough = max(CLEAR / 2, 2 * clarity(_without(cosines[labelled], *own_class)))
    points, clusters, cosines = points[rows], clusters[rows], cosines[rows]
    offsets = points - cosines.max(axis=1, keepdims=True) * classes[cosines.argmax(axis=1)]
    for cluster, offset in enumerate(directions(offsets, clusters)):
        own = clusters == cluster
        (shift,) = directions(offsets, np.where(own | (points @ offset > SHIFTED), 0, -1))
        along = points @ shift
        unshifted = _without(cosines, along, classes @ shift)
        best = unshifted.argmax(axis=1)
        agree = best == np.bincount(best[own]).argmax()
        others = ~agree & (along > SHIFTED)
        if (agree[own].mean() >= UNANIMOUS and clarity(cosines[own]) >= CLEAR) or (
            others.sum() >= max(SMALLEST_CLUSTER, own.sum() / 4)
            and min(clarity(unshifted[own]), clarity(unshifted[others])) >= enough
        ):
            result[rows[own]] = best[own]
    return result


def _without(cosines: np.ndarray, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(n, K) cosines once a direction is projected out, to which rows and classes have these."""
    lengths = np.sqrt(((1 - rows[:, None] ** 2) * (1 - classes**2)).clip(1e-6))
    return (cosines - rows[:, None] * classes) / lengths


def _top_two(cosines: np.ndarray) -> np.ndarray:
    return np.partition(cosines, -2)[:, :-3:-1].clip(0).T
