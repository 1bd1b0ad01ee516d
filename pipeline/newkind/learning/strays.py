"""Finding clusters in a pool, and telling strays from mere parts of a known class."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from newkind.learning.evidence import doubt, is_cohesive, likeness, may_be_frozen, missing_labels
from newkind.learning.mixture import Clusters, Mixture
from newkind.learning.ppca import Scorer
from newkind.learning.session import members_of

MAX_FREE = 24  # clusters tried in a session, and one more for every two new classes
MIN_GAIN = 20  # the log-likelihood that a cluster must add to be tried
MIN_ROWS = 4
# A cluster's kinship with a class is their likeness, plus graph links between them, less a closer
# likeness to a frozen class, less the labels that it lacks. The weights are rounded from a logistic
# regression on clusters of CIFAR-100 and grocery features.
LINK_WEIGHT, RIVAL_WEIGHT, LABEL_WEIGHT = 2, 3, 1 / 3
KINSHIP = 0.8  # a cluster with more than this for a class is part of it
MIN_DOUBT = 0.2, 0.5  # before a class is disowned, when new classes hold half the pool, or 90%
LEAK = 0.05  # of the other rows, the most that a class which is absent from a pool attracts
ALIKE = 0.7  # stray clusters this alike are modelled as one


def add_free_clusters(
    mixture: Mixture, nodes: np.ndarray, places: np.ndarray, rng: np.random.Generator
) -> None:
    """Greedily add the neighbourhoods that explain the pool best.

    `places` is the neighbour graph over `nodes`, of which the last are the mixture's rows.
    """
    n, size = len(mixture.x), places.shape[1] + 1
    limit = MAX_FREE + mixture.n_new // 2
    tried = len(nodes) - n + rng.permutation(n)[: min(8 * limit, 4 * limit + 128)]
    means = (nodes[tried] + nodes[places[tried]].sum(axis=1)) / size
    rivals = min(2 * (limit + mixture.n_new), 1 + mixture.shares.shape[1])
    weights = np.full(len(tried), max(size, n / rivals))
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

    shares = mixture.shares * (owner < 0)[:, None]
    mixture.extend(shares, owner[:, None] == np.arange(added))


def dissolve_familiar(
    mixture: Mixture, before: np.ndarray, places: np.ndarray, codes: np.ndarray
) -> None:
    """Give back the free clusters that are parts of known classes, and drop the loose ones.

    `before` holds the shares from before the free clusters were added, and `codes` the classes of
    the graph's labelled rows.
    """
    new, moving, shares = mixture.n_new, mixture.n_moving, mixture.shares.copy()
    owner = np.append(codes, shares.argmax(axis=1))
    links = np.zeros((shares.shape[1],) * 2)
    np.add.at(links, (owner[:, None], owner[places]), 1)
    sizes = np.bincount(owner, minlength=moving)[new:moving]
    cohesive = is_cohesive(owner, places, len(codes), moving)[new:]
    edges = places.shape[1] * np.maximum(sizes, MIN_ROWS)[:, None]
    links += links.T

    free = mixture.means[new:], mixture.support[new:]
    to_frozen = likeness(free, mixture.frozen, mixture)
    barred = ~may_be_frozen(mixture, before, to_frozen)
    rival = to_frozen.max(axis=1, initial=-np.inf)[:, None]
    missing = missing_labels(mixture, codes, owner[places[: len(codes)]])

    classes = np.r_[:new, moving : moving + len(mixture.frozen[1])]
    taken = Clusters(mixture.taken.sums.copy(), mixture.taken.counts.copy())
    remains = np.ones(moving - new, bool)
    while remains.any():
        means, support = mixture.anchored(taken, taken.counts)
        alike = np.hstack([likeness(free, (means[:new], support[:new]), mixture), to_frozen])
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

    # Which new class a row belongs to was better judged before free clusters split the classes.
    odds = before[:, :new] + 1e-3 * shares[:, :new] + 1e-12
    shares[:, :new] = odds * (shares[:, :new].sum(axis=1) / odds.sum(axis=1).clip(1e-12))[:, None]
    remains &= (mixture.origins >= 0) | (cohesive & (sizes >= MIN_ROWS))
    mixture.drop(shares, np.flatnonzero(~remains))


def disown_impostors(mixture: Mixture) -> None:
    """Free the pool rows of a class whose labels do not lie among them.

    A class that is absent from the pool settles on whatever is nearest there.
    """
    new, shares = mixture.n_new, mixture.shares.copy()
    taken = mixture.taken.means[:new], mixture.taken.counts[:new]
    labels = mixture.known.means[:new], mixture.known.counts[:new]
    # Where the new classes account for the whole pool, it is less likely that one is absent.
    least = np.interp(taken[1].sum() / len(shares), [0.5, 0.9], MIN_DOUBT)
    margin = np.maximum(doubt(labels[1], mixture), least)
    unlike = likeness(taken, labels, mixture).diagonal() < 1 - margin
    impostors = np.flatnonzero(unlike & (taken[1] >= MIN_ROWS))
    freed = shares[:, impostors]
    shares[:, impostors] = 0
    mixture.extend(shares, freed)


def absent_classes(mixture: Mixture, places: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The new classes that hold only a scatter of rows, no more than others would leak to them."""
    new, owner = mixture.n_new, np.append(codes, mixture.shares.argmax(axis=1))
    sizes = mixture.taken.counts[:new]
    few = sizes < LEAK * (len(mixture.x) - sizes.sum())
    return np.flatnonzero(few & ~is_cohesive(owner, places, len(codes), new))


def stray_families(mixture: Mixture) -> list[np.ndarray]:
    """The free clusters, grouped where they seem to be parts of one unlabelled class."""
    free = mixture.means[mixture.n_new :], mixture.support[mixture.n_new :]
    n = len(free[0])
    if n < 2:
        return list(np.arange(n)[:, None])
    unlike = np.maximum(1 - likeness(free, free, mixture), 0)[np.triu_indices(n, 1)]
    codes = fcluster(linkage(unlike, "complete"), 1 - ALIKE, "distance") - 1
    return members_of(codes, codes.max() + 1)
