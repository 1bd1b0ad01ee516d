"""How well unknowns are told from known classes, and how far confidence can be trusted."""

import numpy as np
from sklearn.metrics import roc_auc_score


def open_set_scores(
    is_novel: np.ndarray, score: np.ndarray, flagged: np.ndarray, right: np.ndarray
) -> dict[str, float]:
    """How well rows of novel classes are told from those of known ones.

    Parameters
    ----------
    is_novel : (n,) array of bool
        Whether the row's class was never learnt. At least one row is of a known class.
    score : (n,) array
        The unknown score; higher is less familiar.
    flagged : (n,) array of bool
        Whether the row is left unknown.
    right : (n,) array of bool
        Whether its best guess is right.

    Returns
    -------
    dict
        `known_kept`, the percentage of known rows that are not flagged. With novel rows, also
        `novel_flagged`; `auroc`, from 0 to 1; `fpr_at_95`, the percentage of novel rows that pass
        when 95% of the known ones do; and `accuracy`, which counts a known row that is right and
        not flagged, and a novel row that is flagged.

    Examples
    --------
    >>> is_novel, score = np.array([False, False, True]), np.array([0.1, 0.6, 0.9])
    >>> scores = open_set_scores(is_novel, score, score > 0.5, ~is_novel)
    >>> scores["known_kept"], scores["novel_flagged"], scores["auroc"]
    (50.0, 100.0, 1.0)
    """
    scores = {"known_kept": float(100 * np.mean(~flagged[~is_novel]))}
    if is_novel.any():
        passes = score[is_novel] <= np.quantile(score[~is_novel], 0.95)
        scores |= {
            "novel_flagged": float(100 * flagged[is_novel].mean()),
            "auroc": float(roc_auc_score(is_novel, score)),
            "fpr_at_95": float(100 * passes.mean()),
            "accuracy": float(100 * np.where(is_novel, flagged, right & ~flagged).mean()),
        }
    return scores


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 15) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in points.

    Parameters
    ----------
    confidence : (n,) array
        The probability given to each best guess.
    right : (n,) array of bool
        Whether that guess is right.
    bins : int
        The number of equal ranges of confidence, within each of which the two are compared.

    Examples
    --------
    >>> calibration_error(np.full(4, 0.75), np.array([True, True, False, False]))
    25.0
    """
    bin_of = np.minimum((confidence * bins).astype(int), bins - 1)
    gaps = np.bincount(bin_of, weights=confidence - right)
    return float(100 * np.abs(gaps).sum() / len(right))
