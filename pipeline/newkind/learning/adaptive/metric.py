"""The adaptive method's space: each view whitened by its within-class covariance, then weighed."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from newkind.learning import tuned
from newkind.learning.adaptive.classes import class_means
from newkind.learning.adaptive.sample import Sample
from newkind.learning.space import Space
from newkind.numerics.device import CPU, Device
from newkind.numerics.scaling import Scaler
from newkind.numerics.whitening import Whitener, fit_whitener


def learn_space(
    scalers: tuple[Scaler, ...],
    views: list[np.ndarray],
    codes: np.ndarray,
    sample: Sample,
    device: Device,
) -> tuple[Space, np.ndarray]:
    """The space, and the scaled `views` in it, each row under a whitener that did not see it."""
    whiteners, pieces = zip(*(_whitened(x, codes, sample, device) for x in views), strict=True)
    weights = view_weights(pieces, codes, sample.labelled, sample.fold)
    rows = np.hstack([x * float(w) ** 0.5 for x, w in zip(pieces, weights, strict=True)])
    return Space(scalers, whiteners, weights), rows


def _whitened(
    x: np.ndarray, codes: np.ndarray, sample: Sample, device: Device
) -> tuple[Whitener, np.ndarray]:
    """The whitener of the pooled within-class covariance, and `x` as it would map unseen rows."""
    size, width, fold = codes.max() + 1, x.shape[1], sample.fold
    degrees_of_freedom = max(np.sum(codes >= 0) - size, 1)
    shrinkage = tuned.SHRINKAGE * width / degrees_of_freedom

    def without(f: int) -> Whitener:
        seen = np.where(fold == f, -1, codes)
        means = class_means(x, seen, size)
        used = np.flatnonzero((seen >= 0) & (means.support[seen] > 1))
        whitener = fit_whitener(x[used] - means.values[seen[used]], shrinkage, device)
        return whitener.stretched(means.values, tuned.STRETCH)

    whitener, whitened = without(-1), np.empty_like(x)
    plenty = len(np.unique(sample.groups[codes >= 0])) > tuned.PLENTY * width
    for f in np.unique(fold):
        blind = whitener if plenty else without(f)
        whitened[fold == f] = device.get(blind.whiten(device.put(x[fold == f]), device))
    whitener = whitener.sized(whitened)
    return whitener, whitener.polar(whitened, CPU)


def view_weights(
    views: tuple[np.ndarray, ...], codes: np.ndarray, labelled: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """The weights under which held-out labels are likeliest, held gently near equal."""
    size = codes.max() + 1
    seen = np.zeros((size, tuned.FOLDS), bool)
    seen[codes[codes >= 0], fold[codes >= 0]] = True
    tested = np.flatnonzero(labelled & (seen.sum(axis=1) > 1)[codes])
    tested = tested[:: 1 + 4 * len(tested) // tuned.SAMPLE_ROWS]
    if len(views) == 1 or size == 1 or not len(tested):
        return np.full(len(views), 1 / len(views))
    own = np.arange(len(tested)), codes[tested]
    distances = np.stack([_held_out(x, tested, codes, fold, seen) for x in views])
    distances /= np.sqrt(np.square(distances).mean()) + 1e-12

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        logits = log_softmax(-np.tensordot(np.exp(logs), distances, 1), axis=1)
        errors = np.exp(logits)
        errors[own] -= 1
        # One penalty pulls toward equal weights; the other keeps them finite if no label errs.
        pull = logs - logs.mean()
        value = -logits[own].sum() + pull @ pull + np.exp(logs).sum() / 10
        slope = np.exp(logs) * (0.1 - np.tensordot(distances, errors, 2)) + 2 * pull
        return value, slope

    logs = minimize(loss, np.zeros(len(views)), jac=True, bounds=[(-12, 8)] * len(views)).x
    return np.exp(logs) / np.exp(logs).sum()


def _held_out(
    x: np.ndarray, tested: np.ndarray, codes: np.ndarray, fold: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """How much farther each row is from each class than from its own, fitted without its fold."""
    distances, support = np.empty((2, len(tested), len(seen)))
    for f in np.unique(fold[tested]):
        held, gone = fold[tested] == f, (fold == f) & (seen.sum(axis=1) > 1)[codes]
        rest = class_means(x, np.where(gone, -1, codes), len(seen))
        distances[held] = np.vecdot(rest.values, rest.values) - 2 * x[tested[held]] @ rest.values.T
        support[held] = rest.support
    own = np.arange(len(tested)), codes[tested]
    spread = np.mean((np.vecdot(x, x)[tested] + distances[own]) / (1 + 1 / support[own]))
    distances -= spread / support  # a mean of few rows is far from every row
    return distances - distances[own][:, None]
