"""Sorting a pool into new classes, frozen classes and clusters that nobody has labelled."""

from typing import NamedTuple

import numpy as np

from newkind.learning.graph import nearest_neighbours, spread_labels
from newkind.learning.mixture import Clusters, Mixture, clusters_of
from newkind.learning.ppca import Bank, Scorer
from newkind.learning.session import members_of
from newkind.learning.strays import (
    absent_classes,
    add_free_clusters,
    disown_impostors,
    dissolve_familiar,
    stray_families,
)
from newkind.numerics.device import Device

MIN_SAMPLE, SAMPLE_PER_CLASS, MAX_SAMPLE = 4096, 80, 2**15  # pool rows that the mixture sees
FAVOUR = 10  # for new classes in the last assignment, if the whole pool is theirs
GRAPH_LABELS = 20  # labelled rows of each class in the graph


class Claims(NamedTuple):
    """Who may own a pool's rows."""

    labelled: list[np.ndarray]  # rows of each class being fitted
    hints: Bank  # what their names say
    frozen: Clusters
    strays: Clusters  # found in earlier sessions
    spread: float


class Partition(NamedTuple):
    classes: list[np.ndarray]  # pool rows of each class being fitted
    strays: list[np.ndarray]  # pool rows of each stray cluster
    origins: list[np.ndarray]  # the earlier clusters that each one continues
    trace: list[float]


def partition(
    rows: np.ndarray,
    pool: np.ndarray,
    claims: Claims,
    iterations: int,
    rng: np.random.Generator,
    device: Device,
) -> Partition:
    """Fit a mixture to a sample of the pool, then assign all of it."""
    n_new = len(claims.labelled)
    if len(pool) < (1 if n_new else 2):
        unchanged = list(np.arange(len(claims.strays.counts))[:, None])
        return Partition([pool[:0]] * n_new, [pool[:0]] * len(unchanged), unchanged, [])
    size = np.clip(SAMPLE_PER_CLASS * n_new, MIN_SAMPLE, MAX_SAMPLE)
    sample = np.sort(rng.permutation(pool)[:size])
    seeds = [rng.permutation(index)[:GRAPH_LABELS] for index in claims.labelled]
    codes = np.repeat(np.arange(n_new), [len(index) for index in seeds])
    x = rows[np.concatenate([*seeds, sample])]
    places, distances = nearest_neighbours(x, device)

    pairs = zip(clusters_of(rows, claims.labelled), claims.strays, strict=True)
    known = Clusters(*map(np.concatenate, pairs))
    mixture = Mixture(x[len(codes) :], known, claims.frozen, claims.hints, claims.spread, device)
    shares = np.zeros((len(sample), mixture.n_moving + len(claims.frozen.counts) + 1), np.float32)
    if n_new:
        shares[:, :n_new] = spread_labels(places, distances, codes)
    mixture.maximise(shares)
    # At first, everything else together is expected to be as common as one new class.
    mixture.weights[n_new:-1] += len(sample) / max(n_new, 1) / max(shares.shape[1] - n_new - 1, 1)

    first, second = -(-2 * iterations // 5), 2 * iterations // 5
    mixture.iterate(first)
    before = mixture.shares
    add_free_clusters(mixture, x, places, rng)
    mixture.iterate(second)
    dissolve_familiar(mixture, before, places, codes)
    disown_impostors(mixture)
    mixture.iterate(iterations - first - second)

    # A class fitted without its faint rows is too tight, so now it gets the benefit of the doubt.
    mixture.weights[-1] = mixture.scattered
    mixture.weights[:n_new] *= FAVOUR ** (mixture.taken.counts[:n_new].sum() / len(sample))
    mixture.weights[absent_classes(mixture, places, codes)] = 1e-30
    best, _ = Scorer(mixture.bank(), device).nearest(rows, pool)
    members = [pool[index] for index in members_of(best, mixture.n_moving)]
    families = stray_families(mixture)
    strays = [np.concatenate([members[n_new + j] for j in family]) for family in families]
    origins = mixture.origins
    continued = [origins[family][origins[family] >= 0] for family in families]
    return Partition(members[:n_new], strays, continued, mixture.trace)
