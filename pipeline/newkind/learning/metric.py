"""Learning the adaptive method's space from the first session."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics.pairwise import euclidean_distances

from newkind.learning.calibration import FOLDS, folds
from newkind.learning.mixture import clusters_of
from newkind.learning.session import Session
from newkind.learning.space import Space, gather
from newkind.numerics.device import Device
from newkind.numerics.scaling import common_scale
from newkind.numerics.whitening import Sphere, whitening

ROWS_PER_COLUMN, MIN_ROWS, MAX_CELLS = 40, 4096, 2**25  # the size of the sample
MIN_SHRINKAGE, SHRINKAGE_PER_COLUMN = 0.02, 0.6  # of the whitener; the second is divided by rows
STRESS = 0.4  # how much the span of the class means is stretched
PLENTY = 16  # with this many rows per column, a whitener hardly flatters the rows that it saw
ROUNDS = 2
FIRST_SHRINKAGE = 3  # of the total covariance, by which the pool is whitened in the first round
WEIGHING_ROWS = 2000

# Takes a space, rows in it, the labelled rows of each class and the pool. Returns rows by cluster.
Grouping = Callable[[Space, np.ndarray, list[np.ndarray], np.ndarray], list[np.ndarray]]


class Metric(NamedTuple):
    space: Space
    spread: float  # mean squared distance from a row to its class's mean
    sample: np.ndarray
    rows: np.ndarray  # the sample in the space, each row under a whitener that did not see it


def learn_metric(
    session: Session, grouping: Grouping, rng: np.random.Generator, device: Device
) -> Metric:
    sample, labelled, pool = _sample(session, rng)
    views = [gather(name, view, sample) for name, view in session.views.items()]
    columns = tuple(common_scale(x) for x in views)
    views = [scale(x, Device("cpu")) for scale, x in zip(columns, views, strict=True)]

    def weighed(
        fits: list[tuple[Sphere, np.ndarray]], groups: list[np.ndarray], fold: np.ndarray
    ) -> tuple[Space, np.ndarray]:
        spheres, pieces = zip(*fits, strict=True)
        weights = view_weights(pieces, labelled, groups[: len(labelled)], fold)
        rows = np.hstack([x * float(w) ** 0.5 for x, w in zip(pieces, weights, strict=True)])
        return Space(columns, spheres, weights), rows

    def folded(groups: list[np.ndarray]) -> np.ndarray:
        fold = np.zeros(len(sample), int)
        for k, index in enumerate(groups):
            alike = np.hstack([x[index] / x.shape[1] ** 0.5 for x in views])
            fold[index] = (folds(alike, rng) + k) % FOLDS
        return fold

    groups = labelled
    if len(pool):  # few labels cannot show how a class varies, so the pool is sorted to find out
        fits = [_mapped(x, whitening(x, FIRST_SHRINKAGE, device), device) for x in views]
        space, rows = weighed(fits, groups, folded(groups))
    for _ in range(ROUNDS if len(pool) else 1):
        if len(pool):
            groups = grouping(space, rows, labelled, pool)
        fold = folded(groups)
        space, rows = weighed([_within(x, groups, fold, device) for x in views], groups, fold)
    residuals, freedom = _residuals(rows, groups)
    spread = (np.vecdot(residuals, residuals).sum() + 0.5) / (freedom + 1)  # rows have length 1
    return Metric(space, float(spread), sample, rows)


def _sample(
    session: Session, rng: np.random.Generator
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """Sorted row numbers, and the places among them of each class's labels and of the pool."""
    width = max(view.shape[1] for view in session.views.values())
    size = min(max(ROWS_PER_COLUMN * width, MIN_ROWS), MAX_CELLS // width)
    each = max(size // len(session.labelled), 2)
    labelled = [rng.permutation(session.originals(index))[:each] for index in session.labelled]
    pool = rng.permutation(session.pool)[: max(size - sum(map(len, labelled)), 0)]
    sample = np.sort(np.concatenate([*labelled, pool]))
    return sample, [np.searchsorted(sample, i) for i in labelled], np.searchsorted(sample, pool)


def _residuals(x: np.ndarray, groups: list[np.ndarray]) -> tuple[np.ndarray, int]:
    """Rows less their group's mean, and the degrees of freedom in them."""
    pieces = [x[index] - x[index].mean(axis=0) for index in groups if len(index) > 1]
    return np.concatenate([x[:0], *pieces]), sum(len(piece) - 1 for piece in pieces)


def _mapped(x: np.ndarray, sphere: Sphere, device: Device) -> tuple[Sphere, np.ndarray]:
    whitened = device.get(sphere.whiten(device.put(x), device))
    sphere = sphere.sized(whitened)
    return sphere, sphere.polar(whitened, Device("cpu"))


def _within(
    x: np.ndarray, groups: list[np.ndarray], fold: np.ndarray, device: Device
) -> tuple[Sphere, np.ndarray]:
    """The whitener of the groups' pooled covariance, and `x` as it would map unseen rows."""
    freedom = max(sum(len(index) - 1 for index in groups if len(index)), 1)
    shrinkage = MIN_SHRINKAGE + SHRINKAGE_PER_COLUMN * x.shape[1] / freedom

    def fit(groups: list[np.ndarray]) -> Sphere:
        sphere = whitening(_residuals(x, groups)[0], shrinkage, device)
        return sphere.stressed(clusters_of(x, groups).means, STRESS)

    sphere = fit(groups)
    if sum(map(len, groups)) >= PLENTY * x.shape[1]:
        return _mapped(x, sphere, device)
    whitened = np.empty_like(x)
    for f in range(FOLDS):
        unseen, blind = device.put(x[fold == f]), fit([index[fold[index] != f] for index in groups])
        whitened[fold == f] = device.get(blind.whiten(unseen, device))
    sphere = sphere.sized(whitened)
    return sphere, sphere.polar(whitened, Device("cpu"))


def view_weights(
    views: tuple[np.ndarray, ...],
    labelled: list[np.ndarray],
    groups: list[np.ndarray],
    fold: np.ndarray,
) -> np.ndarray:
    """The weights under which left-out labelled rows are likeliest, held gently near equal."""
    each = -(-WEIGHING_ROWS // len(labelled))
    tested = [index[: each * (len(g) > 1)] for index, g in zip(labelled, groups, strict=True)]
    truth = np.repeat(np.arange(len(tested)), [len(index) for index in tested])
    if len(views) == 1 or len(labelled) == 1 or not len(truth):
        return np.full(len(views), 1 / len(views))
    distances = np.stack([_left_out(x, np.concatenate(tested), truth, groups, fold) for x in views])
    own = np.arange(len(truth)), truth
    distances /= np.sqrt(np.square(distances).mean()) + 1e-12

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        logits = log_softmax(-np.tensordot(np.exp(logs), distances, 1), axis=1)
        errors = np.exp(logits)
        errors[own] -= 1
        pull = logs - logs.mean()
        value = -logits[own].sum() + pull @ pull + np.exp(logs).sum() / 10
        slope = np.exp(logs) * (0.1 - np.tensordot(distances, errors, 2)) + 2 * pull
        return value, slope

    logs = minimize(loss, np.zeros(len(views)), jac=True, bounds=[(-12, 8)] * len(views)).x
    return np.exp(logs) / np.exp(logs).sum()


def _left_out(
    x: np.ndarray, index: np.ndarray, truth: np.ndarray, groups: list[np.ndarray], fold: np.ndarray
) -> np.ndarray:
    """How much farther each row is from each class than from its own, fitted without its fold."""
    distances, support = np.empty((2, len(index), len(groups)))
    for f in range(FOLDS):
        held = fold[index] == f
        rest = clusters_of(x, [g if len(g) == 1 else g[fold[g] != f] for g in groups])
        distances[held] = euclidean_distances(x[index], rest.means, squared=True)[held]
        support[held] = rest.counts
    own = np.arange(len(truth)), truth
    spread = np.mean(distances[own] / (1 + 1 / support[own]))
    distances -= spread / support  # a mean of few rows is far from every row
    return distances - distances[own][:, None]
