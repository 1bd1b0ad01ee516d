"""The unknown score, and its threshold."""

from typing import NamedTuple

import numpy as np

from newkind.learning.calibration import KEPT_SCORES, Calibration
from newkind.learning.device import Device
from newkind.learning.ppca import Bank, Scorer

NEVER = 1e30  # the threshold while no row could be held out; finite, so that JSON can hold it
TIE = 0.95  # a row that a stray cluster fits as well as any class ranks at this share of known rows


class Strays(NamedTuple):
    """Clusters of pool rows that belong to no class."""

    bank: Bank
    counts: np.ndarray  # (S,) rows in each
    claims: np.ndarray  # (K, KEPT_SCORES) how much better these fit simulated rows of each class


def unknown_scores(
    scores: np.ndarray, stray_scores: np.ndarray, levels: np.ndarray, tie: float
) -> np.ndarray:
    """The worse of two signs: a poor fit for the best class, and a better one for a stray."""
    best = scores.argmin(axis=1)
    lowest = scores[np.arange(len(best)), best].astype(np.float64)
    claim = lowest - stray_scores.min(axis=1, initial=np.inf)
    return np.maximum(lowest - levels[best], claim + tie)


def _quantile(scores: np.ndarray, share: float, default: float) -> float:
    scores = scores[~np.isnan(scores)]
    return float(np.quantile(scores, share, method="weibull")) if len(scores) else default


def tie_score(calibration: Calibration) -> float:
    return _quantile(calibration.scores, TIE, default=0)


def threshold(calibration: Calibration, strays: Strays, keep: float) -> float:
    """The unknown score below which `keep` of the known rows fall."""
    scores = calibration.scores
    if strays.bank.size:
        scores = np.maximum(scores, strays.claims + tie_score(calibration))
    return _quantile(scores, keep, default=NEVER)


def stray_claims(
    bank: Bank, strays: Bank, calibration: Calibration, rng: np.random.Generator, device: Device
) -> np.ndarray:
    """How far stray clusters reach into each class. Its rows are gone, so its model stands in."""
    if not strays.size:
        return np.zeros((0, KEPT_SCORES), np.float32)
    scorer, width = Scorer(strays, device), bank.means.shape[1]
    white = rng.standard_normal((KEPT_SCORES, width + bank.loadings.shape[1]), np.float32)
    claims = np.empty((bank.size, KEPT_SCORES), np.float32)
    for k in range(bank.size):
        variances, axes = bank.shape_of(k)
        residual = max(calibration.levels[k] - bank.offsets[k], 0) * bank.noise[k] / width
        x = bank.means[k] + residual**0.5 * white[:, :width]
        x = device.put(x + (white[:, width:] * np.sqrt(variances)) @ axes)
        claims[k] = Scorer(bank.take([k]), device)(x)[:, 0] - scorer(x).min(axis=1)
    return claims
