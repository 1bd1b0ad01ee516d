"""The unknown threshold and the softmax temperature, from rows held out of their own class."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from newkind.learning.device import Device
from newkind.learning.ppca import Bank, Scorer

FOLDS = 5
KEPT_SCORES = 40  # held-out scores per class
TEMPERATURES = np.geomspace(0.01, 1000, 41, dtype=np.float32)


class Calibration(NamedTuple):
    """What each class contributes. Later sessions add classes without any earlier row."""

    scores: np.ndarray  # (K, KEPT_SCORES) unknown scores of held-out rows, padded with NaN
    losses: np.ndarray  # (K, temperatures) log loss of held-out labelled rows' confidence

    @classmethod
    def empty(cls, size: int = 0) -> "Calibration":
        return cls(np.full((size, KEPT_SCORES), np.nan), np.zeros((size, len(TEMPERATURES))))

    def threshold(self, keep: float) -> float | None:
        """The score below which `keep` of the known rows fall, if any row could be held out."""
        scores = self.scores[np.isfinite(self.scores)]
        return float(np.quantile(scores, keep, method="weibull")) if len(scores) else None

    def temperature(self) -> float:
        total = self.losses.sum(axis=0)
        return float(TEMPERATURES[total.argmin()]) if total.any() else 1.0


def held_out(
    rows: np.ndarray,
    members: np.ndarray,
    original: np.ndarray,
    fit: Callable[[np.ndarray], Bank],
    rng: np.random.Generator,
    device: Device,
) -> tuple[np.ndarray, np.ndarray]:
    """Some of a class's images, and their scores under fits that saw no crop of them."""
    images = rng.permutation(members[original[members] == members])
    if len(images) < 2:
        return images[:0], np.zeros(0)
    fold_size = min(-(-len(images) // FOLDS), KEPT_SCORES)
    images = images[:KEPT_SCORES]
    scores = [
        Scorer(fit(members[~np.isin(original[members], fold)]), device).all(rows, fold)[:, 0]
        for fold in np.split(images, range(fold_size, len(images), fold_size))
    ]
    return images, np.concatenate(scores)


def probabilities(scores: np.ndarray, temperature: float | np.ndarray) -> np.ndarray:
    return softmax(scores / (-2 * temperature), axis=-1)


def confidence_losses(scores: np.ndarray, truth: int, doubt: float) -> np.ndarray:
    """At each temperature, the log loss of the top probability as a forecast of being right.

    The targets are softened by `doubt`, as in Platt scaling, so that a few rows that all came out
    right do not call for certainty.
    """
    target = np.where(scores.argmin(axis=1) == truth, 1 - doubt, doubt)
    rivals = np.sort(scores.astype(np.float64), axis=1)[:, :32]  # the rest add next to nothing
    top = probabilities(rivals, TEMPERATURES[:, None, None])[..., 0].clip(1e-12, 1 - 1e-12)
    return -(target * np.log(top) + (1 - target) * np.log1p(-top)).sum(axis=1)
