"""The unknown threshold and the softmax temperature, from rows held out of their own class."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics.pairwise import euclidean_distances

from newkind.learning.ppca import Bank, Scorer, placed
from newkind.learning.session import Session
from newkind.numerics.device import Device

TWINS = 0.65  # of a class's median squared distance; nearest neighbours below it leave together
FOLDS = 5
KEPT_SCORES = 40  # held-out scores per class
LEVEL_PRIOR = 4  # rows' worth of trust that a class is as tight as the others
TEMPERATURES = np.geomspace(0.01, 1000, 61, dtype=np.float32)


class Calibration(NamedTuple):
    """What each class contributes. Later sessions add classes without any earlier row."""

    levels: np.ndarray  # (K,) the usual score of a class's rows, or 0 to judge all classes alike
    scores: np.ndarray  # (K, KEPT_SCORES) held-out rows' scores above that level, padded with NaN
    losses: np.ndarray  # (K, temperatures) log loss of held-out labelled rows' confidence

    @classmethod
    def empty(cls, size: int = 0) -> "Calibration":
        scores = np.full((size, KEPT_SCORES), np.nan)
        return cls(np.zeros(size), scores, np.zeros((size, len(TEMPERATURES))))

    def temperature(self) -> float:
        total = self.losses.sum(axis=0)
        return float(TEMPERATURES[total.argmin()]) if total.any() else 1.0


class HeldOut(NamedTuple):
    rows: np.ndarray
    scores: np.ndarray


def calibrate(
    earlier: Calibration,
    bank: Bank,
    rows: np.ndarray,
    session: Session,
    members: list[np.ndarray],
    fit: Callable[[int, np.ndarray], Bank],
    rng: np.random.Generator,
    device: Device,
    relative: bool = False,
) -> tuple[Calibration, list[HeldOut]]:
    """`earlier` with the session's classes added, and the rows of each that were held out.

    `fit(k, index)` fits the k-th of them afresh. With `relative`, each class gets its own level.
    """
    tested = []
    scorer, added = Scorer(bank, device), Calibration.empty(len(members))
    labels = sum(len(session.originals(index)) for index in session.labelled)
    doubt = 0.5 / (1 + labels + np.isfinite(earlier.scores).sum())
    for k, place in enumerate(session.fitted):
        images, own = held_out(
            rows, members[k], session.labelled[k], session.original, partial(fit, k), rng, device
        )
        scores = scorer.all(rows, images)
        scores[:, place] = own
        added.scores[k, : len(images)] = scores.min(axis=1)
        tested.append(HeldOut(images, scores.min(axis=1)))
        sure = np.isin(images, session.labelled[k])
        added.losses[k] = confidence_losses(scores[sure], place, doubt)
    if relative:
        added = _levelled(added, earlier.levels)
    return placed(earlier, added, session.fitted), tested


def _levelled(added: Calibration, earlier: np.ndarray) -> Calibration:
    """With each class's mean score as its level, drawn toward the level of all classes."""
    counts, sums = np.isfinite(added.scores).sum(axis=1), np.nansum(added.scores, axis=1)
    means = np.append(earlier, sums[counts > 0] / counts[counts > 0])
    sums += LEVEL_PRIOR * (means.mean() if len(means) else 0)
    counts += LEVEL_PRIOR
    without_each = (sums[:, None] - added.scores) / (counts[:, None] - 1)
    return Calibration(sums / counts, added.scores - without_each, added.losses)


def held_out(
    rows: np.ndarray,
    members: np.ndarray,
    labelled: np.ndarray,
    original: np.ndarray,
    fit: Callable[[np.ndarray], Bank],
    rng: np.random.Generator,
    device: Device,
) -> tuple[np.ndarray, np.ndarray]:
    """Some of a class's images, and their scores under fits that saw no crop of them."""
    images = members[original[members] == members]
    if np.ptp(rows[images[:KEPT_SCORES]], axis=0).max() < 1e-5:  # one row, or copies of it
        return images[:0], np.zeros(0)
    images = rng.permutation(images)
    images = images[np.argsort(~np.isin(images, labelled), kind="stable")]  # labelled ones first
    plenty = len(images) >= FOLDS * KEPT_SCORES
    fold = np.arange(len(images)) >= KEPT_SCORES if plenty else folds(rows[images], rng)
    tested, scores = images[:KEPT_SCORES], np.empty(min(len(images), KEPT_SCORES))
    for f in np.unique(fold[:KEPT_SCORES]):
        blind = fit(members[~np.isin(original[members], images[fold == f])])
        held = fold[:KEPT_SCORES] == f
        scores[held] = Scorer(blind, device).all(rows, tested[held])[:, 0]
    return tested, scores


def folds(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fold for each of one class's rows. Two rows or more never all share one.

    A small class's rows stay with their close neighbours. They are often photos of one object
    on one occasion, and would vouch for each other as no later photo can.
    """
    family = np.arange(len(x))
    if 2 * FOLDS <= len(x) < FOLDS * KEPT_SCORES:
        distances = euclidean_distances(x, squared=True)
        np.fill_diagonal(distances, np.inf)
        nearest = distances == distances.min(axis=1, keepdims=True)
        links = csr_array(nearest & (distances < TWINS * np.median(distances)))
        found = connected_components(links, directed=False)[1]
        if 2 * np.bincount(found).max() <= len(x):
            family = found
    return rng.permutation(family.max(initial=-1) + 1)[family] % FOLDS


def probabilities(scores: np.ndarray, temperature: float | np.ndarray) -> np.ndarray:
    """A softmax with the tails of a Student distribution, since real classes have them too."""
    odds = 1 / (1 + (scores - scores.min(axis=-1, keepdims=True)) / (12 * temperature))
    odds = np.square(odds * odds * odds)
    return odds / odds.sum(axis=-1, keepdims=True)


def confidence_losses(scores: np.ndarray, truth: int, doubt: float) -> np.ndarray:
    """At each temperature, the log loss of the top probability as a forecast of being right.

    The targets are softened by `doubt`, as in Platt scaling, so that a few rows that all came out
    right do not call for certainty.
    """
    target = np.where(scores.argmin(axis=1) == truth, 1 - doubt, doubt)
    top = probabilities(scores, TEMPERATURES[:, None, None]).max(axis=-1).clip(1e-6, 1 - 1e-6)
    return -(target * np.log(top) + (1 - target) * np.log1p(-top)).sum(axis=1)
