"""Scoring labelled rows under fits that did not see their fold. Guesses are never tested on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from newkind.learning import tuned
from newkind.learning.calibration import KEPT_SCORES, Calibration, confidence_losses
from newkind.learning.novelty import Background, background_gain
from newkind.learning.ppca import PPCAs, Scorer
from newkind.learning.session import members_of
from newkind.numerics.device import Device


class HeldOut(NamedTuple):
    """Labelled rows, scored by their own class as it would be without their fold."""

    rows: np.ndarray  # (n, d)
    codes: np.ndarray  # (n,)
    scores: np.ndarray  # (n, K)


def held_out_labels(
    rows: np.ndarray,
    members: list[np.ndarray],
    labelled: np.ndarray,
    fold: np.ndarray,
    fit: Callable[[int, np.ndarray], PPCAs],
    scorer: Scorer,
) -> HeldOut:
    """Up to KEPT_SCORES labels of each class. `fit(k, index)` fits the k-th class afresh."""
    tested, codes, own = [np.zeros(0, int)], [], [np.zeros(0, np.float32)]
    for k, index in enumerate(members):
        copies = np.ptp(rows[index[:KEPT_SCORES]], axis=0).max() < 1e-5
        if copies or not np.ptp(fold[index]):
            continue
        labels = index[labelled[index]]
        labels = labels[np.argsort(fold[labels], kind="stable")][:KEPT_SCORES]  # in few folds
        for f in np.unique(fold[labels]):
            blind = Scorer(fit(k, index[fold[index] != f]), scorer.device)
            tested.append(labels[fold[labels] == f])
            own.append(blind.all(rows, tested[-1])[:, 0])
        codes += [k] * len(labels)
    held = rows[np.concatenate(tested)]
    scores = scorer.all(held)
    scores[np.arange(len(held)), np.array(codes, int)] = np.concatenate(own)
    return HeldOut(held, np.array(codes, int), scores)


def class_levels(
    scores: np.ndarray, codes: np.ndarray, size: int, earlier: Calibration
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean held-out score, shrunk toward all classes'; and the rows' misfits.

    A row's misfit is measured from the level that its class would have without it.
    """
    counts, sums = np.bincount(codes, None, size), np.bincount(codes, scores, size)
    means = np.append(earlier.levels, sums[counts > 0] / counts[counts > 0])
    sums = sums + tuned.LEVEL_PRIOR * (means.mean() if len(means) else 0)
    counts = counts + tuned.LEVEL_PRIOR
    return sums / counts, scores - (sums[codes] - scores) / (counts[codes] - 1)


def calibrate_adaptive(
    held: HeldOut,
    levels: np.ndarray,
    misfits: np.ndarray,
    earlier: Calibration,
    background: Background,
    device: Device,
) -> Calibration:
    """Each fitted class's held-out unknown scores and confidence losses, after `class_levels`."""
    size, n_labels = len(levels), len(held.codes) + len(earlier.held_out())
    added = Calibration.empty(size)._replace(levels=levels)
    lowest = held.scores.min(axis=1, keepdims=True)
    others = Scorer(background.models, device).all(held.rows)
    unknown = misfits + background_gain(lowest, others, background.slopes)
    if n_labels:  # a quantile of few scores is unsure, and a false alarm is the likelier harm
        unknown += tuned.CAUTION * np.sqrt(np.append(misfits, earlier.held_out()).var() / n_labels)
    for k, index in enumerate(members_of(held.codes, size)):
        added.scores[k, : len(index)] = unknown[index]
        added.losses[k] = confidence_losses(held.scores[index], k, n_labels)
    return added
