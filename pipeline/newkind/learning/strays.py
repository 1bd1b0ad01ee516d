"""Finding clusters in a pool, and telling strays from mere parts of a known class."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from newkind.learning.mixture import Clusters, Mixture
from newkind.learning.ppca import Scorer
from newkind.learning.session import members_of

MAX_FREE = 24  # clusters tried in a session, and one more for every two new classes
MIN_GAIN = 20  # the log-likelihood that a cluster must add to be tried
MIN_ROWS = 4
KINSHIP = 0.85  # a cluster with more than this for a class is part of it
LINK_WEIGHT, RIVAL_WEIGHT, LABEL_WEIGHT = 2, 3, 1 / 3
MAX_MISSING = 4
ALIKE = 0.7  # stray clusters this alike are modelled as one
SAME = 0.9  # the likeness at which pool rows are taken for a frozen class


def add_free_clusters(
    mixture: Mixture, nodes: np.ndarray, places: np.ndarray, rng: np.random.Generator
) -> int:
    """Greedily add the neighbourhoods that explain the pool best. Returns how many.

    `places` is the neighbour graph over `nodes`, of which the last are the mixture's rows.
    """
    n, size = len(mixture.x), places.shape[1] + 1
    limit = MAX_FREE + mixture.n_new // 2
    tried = len(nodes) - n + rng.permutation(n)[: min(8 * limit, 4 * limit + 128)]
    means = (nodes[tried] + nodes[places[tried]].sum(axis=1)) / size
    weights = np.full(len(tried), max(size, n / (limit + mixture.n_new) / 2))
    models = mixture.round_models(mixture.centres(means, size), weights)
    scores = Scorer(models, mixture.device)(mixture.on_device)

    lowest, owner = mixture.lowest.copy(), np.full(n, -1)
    gains = np.maximum(lowest[:, None] - scores, 0).sum(axis=0)
    added = 0
    while added < limit and gains.max() > 2 * MIN_GAIN:
        best = scores[:, gains.argmax()]
        won = np.flatnonzero(best < lowest)
        gains -= (lowest[won, None] - np.maximum(scores[won], best[won, None])).clip(0).sum(axis=0)
        lowest[won], owner[won] = best[won], added
        added += 1

    kept = np.split(mixture.shares * (owner < 0)[:, None], [mixture.n_moving], axis=1)
    mixture.known = Clusters(
        np.pad(mixture.known.sums, ((0, added), (0, 0))), np.pad(mixture.known.counts, (0, added))
    )
    mixture.maximise(np.hstack([kept[0], owner[:, None] == np.arange(added), kept[1]]))
    return added


def lengths(means: np.ndarray, support: np.ndarray | float, mixture: Mixture) -> np.ndarray:
    """The lengths that means would have without their sampling noise."""
    squared = np.vecdot(means, means) - mixture.spread / np.maximum(support, 1e-3)
    return np.sqrt(np.maximum(squared, mixture.between / 2))


def likeness(
    a: np.ndarray, a_support: np.ndarray, b: np.ndarray, b_support: np.ndarray, mixture: Mixture
) -> np.ndarray:
    """For all pairs of means, the cosine that they would have without their sampling noise."""
    return a @ b.T / np.outer(lengths(a, a_support, mixture), lengths(b, b_support, mixture))


def dissolve_familiar(
    mixture: Mixture, before: np.ndarray, places: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Give back the clusters that are parts of known classes. Returns which free ones remain.

    `before` holds the shares from before the free clusters were added, and `codes` the classes of
    the graph's labelled rows.
    """
    new, moving, frozen = mixture.n_new, mixture.n_moving, mixture.frozen
    shares, exact = mixture.shares.copy(), np.full(len(frozen), np.inf)
    owner = np.append(codes, shares.argmax(axis=1))
    links = np.zeros((shares.shape[1],) * 2)
    np.add.at(links, (owner[:, None], owner[places]), 1)
    edges = np.maximum(links.sum(axis=1), 3 * max(places.shape[1], 1))[new:moving, None]
    links += links.T

    free = mixture.means[new:moving], mixture.support[new:moving]
    to_frozen = likeness(*free, frozen, exact, mixture)
    # A frozen class can have parts here only if its share of the pool looks like it as a whole.
    old = before[:, before.shape[1] - 1 - len(frozen) : -1]
    whole = Clusters(old.T @ mixture.x, old.sum(axis=0))
    present = likeness(whole.means, whole.counts, frozen, exact, mixture).diagonal() > SAME
    present &= whole.counts >= MIN_ROWS
    barred = (to_frozen < SAME) & ~(present & (whole.counts > 2 * mixture.taken.counts[new:, None]))
    rival = to_frozen.max(axis=1, initial=0)[:, None]

    # The labels that would lie in a cluster if it were part of a class, less those that do.
    labels, sizes = mixture.known.counts[:new], mixture.taken.counts
    near = np.zeros((new, shares.shape[1]))
    np.add.at(near, (codes[:, None], owner[places[: len(codes)]]), 1)
    seen = (near / near.sum(axis=1, keepdims=True))[:, new:moving].T
    expected = sizes[new:, None] / (sizes[new:, None] + sizes[:new] + labels)
    missing = np.clip(labels * (expected - seen), 0, MAX_MISSING)

    classes = np.r_[:new, moving : moving + len(frozen)]
    taken = Clusters(mixture.taken.sums.copy(), mixture.taken.counts.copy())
    remains = np.ones(moving - new, bool)
    while remains.any():
        means, support = mixture.anchored(taken, taken.counts)
        alike = np.hstack([likeness(*free, means[:new], support[:new], mixture), to_frozen])
        linked = np.sqrt(links[new:moving, classes] / edges)
        kinship = alike + LINK_WEIGHT * linked - RIVAL_WEIGHT * np.maximum(rival - alike, 0)
        kinship[:, :new] -= LABEL_WEIGHT * missing
        kinship[:, new:][barred] = kinship[~remains] = -np.inf
        part, k = np.unravel_index(kinship.argmax(), kinship.shape)
        if kinship[part, k] < KINSHIP:
            break
        remains[part] = False
        shares[:, classes[k]] += shares[:, new + part]
        links[:, classes[k]] += links[:, new + part]
        if k < new:
            taken.sums[k] += taken.sums[new + part]
            taken.counts[k] += taken.counts[new + part]

    remains &= (mixture.taken.counts + mixture.known.counts)[new:] >= MIN_ROWS
    # Which new class a row belongs to was better judged before free clusters split the classes.
    odds = before[:, :new] + 1e-3 * shares[:, :new] + 1e-12
    shares[:, :new] = odds * (shares[:, :new].sum(axis=1) / odds.sum(axis=1).clip(1e-12))[:, None]
    gone = new + np.flatnonzero(~remains)
    mixture.known = Clusters(*(np.delete(part, gone, axis=0) for part in mixture.known))
    mixture.maximise(np.delete(shares, gone, axis=1))
    return remains


def stray_families(mixture: Mixture) -> list[np.ndarray]:
    """The free clusters, grouped where they seem to be parts of one unlabelled class."""
    free = mixture.means[mixture.n_new :], mixture.support[mixture.n_new :]
    n = len(free[0])
    if n < 2:
        return list(np.arange(n)[:, None])
    unlike = np.maximum(1 - likeness(*free, *free, mixture), 0)[np.triu_indices(n, 1)]
    codes = fcluster(linkage(unlike, "complete"), 1 - ALIKE, "distance") - 1
    return members_of(codes, codes.max() + 1)
