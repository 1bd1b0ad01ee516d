"""A classifier's unknowns, judged again in the company of the whole pool."""

from typing import Any

import numpy as np

from newkind.discovery.discoverer import Discoverer

FLAGGED_SHARE = 0.1  # twice the rate at which known images are flagged by default


def settle_unknowns(views: Any, y: Any, flagged: np.ndarray) -> np.ndarray:
    """Which unlabelled rows are worth clustering, given those that a classifier has `flagged`.

    A class with few labels can absorb part of a novel one, and can miss a variety of its own.
    So a novel community with enough flagged rows counts whole, and flagged rows that mix with a
    known class do not count.
    """
    if not flagged.any():
        return flagged
    survey = Discoverer().fit(views, y)
    novel = survey.labels_ >= 0
    known = (survey.assignment_ >= 0) & ~novel
    groups = survey.labels_ + 1
    suspect = np.bincount(groups, flagged) >= FLAGGED_SHARE * np.bincount(groups)
    return (novel & suspect[groups]) | (flagged & ~known)
