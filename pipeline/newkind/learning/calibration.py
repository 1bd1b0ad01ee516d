"""What rows held out of their own class say of the unknown threshold and the confidence."""

from typing import NamedTuple

import numpy as np

KEPT_SCORES = 40  # held-out scores per class
TEMPERATURES = np.geomspace(0.01, 1000, 61, dtype=np.float32)


class Calibration(NamedTuple):
    """What each class contributes. Later sessions add classes without any earlier row."""

    levels: np.ndarray  # (K,) the usual score of a class's rows, or 0 to judge all classes alike
    scores: np.ndarray  # (K, KEPT_SCORES) held-out rows' unknown scores, padded with NaN
    losses: np.ndarray  # (K, temperatures) log loss of held-out labelled rows' confidence

    @classmethod
    def empty(cls, size: int = 0) -> "Calibration":
        scores = np.full((size, KEPT_SCORES), np.nan)
        return cls(np.zeros(size), scores, np.zeros((size, len(TEMPERATURES))))

    def held_out(self) -> np.ndarray:
        """All classes' held-out unknown scores, without the padding."""
        return self.scores[~np.isnan(self.scores)]

    def temperature(self) -> float:
        """The one under which the held-out rows' confidence has the least log loss."""
        total = self.losses.sum(axis=0)
        return float(TEMPERATURES[total.argmin()]) if total.any() else 1.0


def probabilities(scores: np.ndarray, temperature: float | np.ndarray) -> np.ndarray:
    """A softmax with the tails of a Student distribution, since real classes have them too."""
    odds = 1 / (1 + (scores - scores.min(axis=-1, keepdims=True)) / (12 * temperature))
    odds = np.square(odds * odds * odds)  # (1 + s / 12)^-6: twelve degrees of freedom
    return odds / odds.sum(axis=-1, keepdims=True)


def confidence_losses(scores: np.ndarray, truth: int, n_labels: int) -> np.ndarray:
    """At each temperature, the log loss of the top probability as a forecast of being right.

    The targets are softened as in Platt scaling, so that a few labels that all came out right
    do not call for certainty.
    """
    doubt = 0.5 / (1 + n_labels)
    target = np.where(scores.argmin(axis=1) == truth, 1 - doubt, doubt)
    top = probabilities(scores, TEMPERATURES[:, None, None]).max(axis=-1).clip(1e-6, 1 - 1e-6)
    return -(target * np.log(top) + (1 - target) * np.log1p(-top)).sum(axis=1)
