"""What `predict` does with images of known classes, and how sure one can be of that."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

DOUBT = 3  # groups that are assumed to err as one, since a few may all look fine by luck


def outcome_shares(
    guessed_right: np.ndarray, unknown: np.ndarray, groups: np.ndarray
) -> dict[str, float]:
    """The percentages labelled rightly, labelled wrongly and left unknown, which add up to 100.

    Parameters
    ----------
    guessed_right : (n,) array of bool
        Whether the row's best guess is right.
    unknown : (n,) array of bool
        Whether it is left unknown, whatever its best guess.
    groups : (n,) array
        The burst or site of each row. Rows of one group count as less than independent.

    Returns
    -------
    dict
        `right`, `wrong` and `unknown`, each with its 95% interval as `right_low`, `right_high` and
        so on.

    Examples
    --------
    >>> rows = np.arange(100)
    >>> shares = outcome_shares(rows >= 10, rows >= 95, rows)
    >>> shares["right"], shares["wrong"], shares["unknown"]
    (85.0, 10.0, 5.0)
    """
    shares: dict[str, float] = {}
    outcomes = {
        "right": guessed_right & ~unknown,
        "wrong": ~guessed_right & ~unknown,
        "unknown": unknown,
    }
    for name, hits in outcomes.items():
        low, high = share_interval(hits, groups)
        shares |= {name: float(100 * hits.mean()), f"{name}_low": low, f"{name}_high": high}
    return shares


def share_interval(hits: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Wilson's 95% interval in percent, for as many independent rows as the groups are worth.

    Parameters
    ----------
    hits : (n,) array of bool
        The rows whose share is wanted.
    groups : (n,) array
        The burst or site of each row. Rows of one group count as less than independent.

    Examples
    --------
    >>> [round(end) for end in share_interval(np.arange(100) < 90, np.arange(100))]
    [83, 94]
    >>> [round(end) for end in share_interval(np.arange(100) < 90, np.arange(100) // 5)]
    [70, 97]
    """
    group = pd.factorize(groups)[0]
    sizes, n, p, z = np.bincount(group), len(hits), hits.mean(), ndtri(0.975)
    # How many rows are worth one independent row: from 1, up to a whole group if its rows agree.
    effect = np.square(sizes).sum() / n
    if 0 < p < 1:
        seen = np.square(np.bincount(group, hits - p)).sum() / (n * p * (1 - p))
        effect = max(1, (len(sizes) * seen + DOUBT * effect) / (len(sizes) + DOUBT))
    worth = n / effect
    centre = (p + z**2 / (2 * worth)) / (1 + z**2 / worth)
    half = z * np.sqrt(p * (1 - p) / worth + (z / (2 * worth)) ** 2) / (1 + z**2 / worth)
    return float(100 * max(centre - half, 0)), float(100 * min(centre + half, 1))
