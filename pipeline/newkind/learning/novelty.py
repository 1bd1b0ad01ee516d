"""Known or new? The unknown score and its threshold, for learning, discovery and prediction."""

from typing import NamedTuple

import numpy as np

from newkind.learning import tuned
from newkind.learning.calibration import Calibration
from newkind.learning.ppca import PPCAs
from newkind.numerics.louvain import membership

NEVER = 1e30  # the threshold while no row could be held out; finite, so that JSON can hold it


class Background(NamedTuple):
    """Components for the clusters of unlabelled rows that belong to no class."""

    models: PPCAs
    slopes: np.ndarray  # (B,) the unknown score that each adds, per unit by which it fits better
    frozen: np.ndarray  # (B,) whether those rows are forgotten, so that it cannot be found again

    @classmethod
    def empty(cls, width: int) -> "Background":
        return cls(PPCAs.empty(0, width), np.zeros(0, np.float32), np.zeros(0, bool))

    def take(self, index: np.ndarray) -> "Background":
        return Background(self.models.take(index), self.slopes[index], self.frozen[index])


def unknown_scores(
    scores: np.ndarray, levels: np.ndarray, background_scores: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """How much worse than usual a row fits its best class, plus what the background gains.

    `scores` is (n, K) and `background_scores` (n, B). Lower scores are better fits.
    """
    lowest = scores.min(axis=1, keepdims=True)
    misfit = lowest[:, 0] - levels[scores.argmin(axis=1)]
    return misfit + background_gain(lowest, background_scores, slopes)


def background_gain(
    lowest: np.ndarray, background_scores: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """(n,) how much better some background component fits than the best class, if it does.

    `lowest` is (n, 1), each row's score under its best class.
    """
    if not len(slopes):
        return np.zeros(len(lowest), np.float32)
    return np.maximum(((lowest - background_scores) * slopes).max(axis=1), 0)


def label_coverage(
    community: np.ndarray, labelled: np.ndarray, best: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per community: the labels that it holds over those expected, and that expected number.

    The arguments are (n,): each row's community, whether it has a label, and its likeliest class.
    A community is expected to be labelled as densely as the class that most of it goes to, so the
    ratio is near 1 in a known class and near 0 in a new one. A few rows prove little, so one is
    added to both counts.
    """
    votes = membership(community) @ membership(best).T
    rates = np.bincount(best, labelled) / np.bincount(best).clip(1)
    expected = np.bincount(community) * rates[votes.argmax(axis=1)]
    return (np.bincount(community, labelled) + 1) / (expected + 1), expected


def threshold(calibration: Calibration, n_background: int, keep: float) -> float:
    """The unknown score below which `keep` of the known rows fall.

    Background components lie away from the labels, so held-out labels understate the false alarms
    that they raise. A share of the allowance is left for those.
    """
    scores = calibration.held_out()
    share = keep + (1 - keep) * tuned.RESERVED if n_background else keep
    return float(np.quantile(scores, share, method="weibull")) if len(scores) else NEVER
