"""Scoring each class's rows under fits that did not see them. The paper has no such step."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics.pairwise import euclidean_distances

from newkind.learning.calibration import KEPT_SCORES, Calibration, confidence_losses
from newkind.learning.ppca import PPCAs, Scorer
from newkind.learning.session import SessionData
from newkind.numerics.device import Device

TWINS = 0.65  # of a class's median squared distance; nearest neighbours below it leave together
FOLDS = 5


def calibrate_kppca(
    earlier: Calibration,
    models: PPCAs,
    rows: np.ndarray,
    session: SessionData,
    members: list[np.ndarray],
    fit: Callable[[int, np.ndarray], PPCAs],
    rng: np.random.Generator,
    device: Device,
) -> Calibration:
    """`earlier` with the session's classes added. `fit(k, index)` fits the k-th of them afresh."""
    scorer, added = Scorer(models, device), Calibration.empty(len(members))
    n_labels = np.sum(session.rows.codes[session.images()] >= 0) + len(earlier.held_out())
    for k, (place, labelled) in enumerate(zip(session.fitted, session.labelled, strict=True)):
        images, own = held_out(
            rows, members[k], labelled, session.original, partial(fit, k), rng, device
        )
        scores = scorer.all(rows, images)
        scores[:, place] = own
        added.scores[k, : len(images)] = scores.min(axis=1)
        added.losses[k] = confidence_losses(scores[np.isin(images, labelled)], place, n_labels)
    return session.merged(earlier, added)


def held_out(
    rows: np.ndarray,
    members: np.ndarray,
    labelled: np.ndarray,
    original: np.ndarray,
    fit: Callable[[np.ndarray], PPCAs],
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
