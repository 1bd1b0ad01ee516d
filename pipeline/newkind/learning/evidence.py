"""Signs that a cluster of pool rows is, or is not, part of a class."""

import numpy as np

from newkind.learning.mixture import Clusters, Mixture
from newkind.numerics.whitening import roundness

FAR = 4  # means this many spreads apart, in squared distance, are unrelated
DOUBT = 0.37  # the margin on a likeness, per unit of a mean's relative noise
SAME = 0.96  # the likeness at which pool rows are taken for a well-known frozen class
COHESION = 0.5
MAX_MISSING = 4

Estimates = tuple[np.ndarray, np.ndarray | float]  # means, and the rows behind each


def _origin(mixture: Mixture) -> np.ndarray:
    """The middle of all classes so far, which a small first session misses by a long way."""
    new, sizes = mixture.n_new, mixture.taken.counts
    weights = sizes / (1 + sizes.max(initial=0))
    weights[:new] = 1
    total = weights @ mixture.means + mixture.frozen[0].sum(axis=0)
    return total / (weights.sum() + len(mixture.frozen[1]) + 2)  # two more votes for the old middle


def likeness(a: Estimates, b: Estimates, mixture: Mixture) -> np.ndarray:
    """For all pairs of means, about 1 for the same class and 0 or less for unrelated ones.

    On a sphere it is their cosine, corrected for sampling noise. Means that lie far apart for
    the spread of a class are unlike at any angle, and in a narrow space only that counts.
    """
    origin = _origin(mixture)
    a, b = (a[0] - origin, a[1]), (b[0] - origin, b[1])
    a2, b2 = (np.vecdot(m, m) - mixture.spread / np.maximum(n, 1e-3) for m, n in (a, b))
    products = a[0] @ b[0].T
    near = 1 - (a2[:, None] - 2 * products + b2) / (FAR * mixture.spread)
    floor = mixture.between / 2
    cosines = products / np.sqrt(np.outer(np.maximum(a2, floor), np.maximum(b2, floor)))
    return near - roundness(mixture.x.shape[1]) * np.maximum(near - cosines, 0)


def doubt(support: np.ndarray, mixture: Mixture) -> np.ndarray:
    """How far below 1 a mean of so few rows may be in likeness to its own class."""
    return DOUBT * np.sqrt(mixture.spread / mixture.between / (support - 0.8))


def may_be_frozen(mixture: Mixture, before: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """(free, frozen): whether a cluster, with the likenesses `alike`, may belong to a class.

    It must look like the class itself, or be a small part of the rows that the class had `before`,
    which as a whole did.
    """
    same = np.minimum(SAME, 1 - doubt(mixture.frozen[1], mixture))
    old = before[:, before.shape[1] - 1 - len(same) : -1]
    whole = Clusters(old.T @ mixture.x, old.sum(axis=0))
    present = likeness((whole.means, whole.counts), mixture.frozen, mixture).diagonal() > same
    small = 2 * mixture.taken.counts[mixture.n_new :, None] < whole.counts
    return (alike >= same) | (present & small)


def missing_labels(mixture: Mixture, codes: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(free, new): the labels that a cluster would hold as part of a class, less those it does.

    `neighbours` are the components that own the neighbours of the labelled rows.
    """
    new = mixture.n_new
    labels, sizes = mixture.known.counts[:new], mixture.taken.counts
    near = np.zeros((new, mixture.shares.shape[1]))
    np.add.at(near, (codes[:, None], neighbours), 1)
    seen = (near / near.sum(axis=1, keepdims=True))[:, new : mixture.n_moving].T
    expected = sizes[new:, None] / (sizes[new:, None] + sizes[:new] + labels)
    return np.clip(labels * (expected - seen), 0, MAX_MISSING)


def is_cohesive(owner: np.ndarray, places: np.ndarray, n_labelled: int, size: int) -> np.ndarray:
    """For each component, whether most edges of its pool rows that could stay inside it do."""
    own = owner[n_labelled:]
    inside = np.bincount(own, (owner[places[n_labelled:]] == own[:, None]).sum(axis=1), size)
    reach = (np.bincount(owner, minlength=size) - 1).clip(1, places.shape[1])
    return (inside / np.maximum(np.bincount(own, minlength=size) * reach, 1))[:size] > COHESION
