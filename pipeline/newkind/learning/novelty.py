"""The unknown score, and its threshold."""

from typing import NamedTuple

import numpy as np

from newkind.learning.calibration import Calibration, HeldOut
from newkind.learning.ppca import Bank, Scorer
from newkind.numerics.device import Device

NEVER = 1e30  # the threshold while no row could be held out; finite, so that JSON can hold it
# Stray clusters also claim a few known rows, which cannot be counted, since earlier classes' rows
# are gone. This share of the false alarms that `keep` allows is left for them.
RESERVED = 1 / 3
TIE = 0.95  # at this `keep`, a row is flagged as soon as a stray cluster fits it better
OVERLAP = 0.07  # a stray cluster that claims more of a class than this is taken to be that class


class Strays(NamedTuple):
    """Clusters of pool rows that belong to no class."""

    bank: Bank
    counts: np.ndarray  # (S,) rows in each


def without_labelled(
    strays: Strays, rows: np.ndarray, tested: list[HeldOut], device: Device
) -> Strays:
    """Forget the clusters that have become classes, or they would flag those classes' rows."""
    scorer, remains = Scorer(strays.bank, device), np.ones(strays.bank.size, bool)
    for held in tested:
        remains &= np.mean(scorer.all(rows, held.rows) < held.scores[:, None], axis=0) <= OVERLAP
    return Strays(strays.bank.take(remains), strays.counts[remains])


def unknown_scores(
    scores: np.ndarray, stray_scores: np.ndarray, levels: np.ndarray, tie: float
) -> np.ndarray:
    """The worse of two signs: a poor fit for the best class, and a better one for a stray."""
    best = scores.argmin(axis=1)
    lowest = scores[np.arange(len(best)), best].astype(np.float64)
    claim = lowest - stray_scores.min(axis=1, initial=np.inf)
    return np.maximum(lowest - levels[best], claim + tie)


def threshold(calibration: Calibration, strays: Strays, keep: float, unset: float = NEVER) -> float:
    """The unknown score below which `keep` of the known rows fall."""
    scores = calibration.scores[~np.isnan(calibration.scores)]
    share = keep + (1 - keep) * RESERVED if strays.bank.size else keep
    return float(np.quantile(scores, share, method="weibull")) if len(scores) else unset


def tie_score(calibration: Calibration, strays: Strays) -> float:
    return threshold(calibration, strays, TIE, unset=0)
