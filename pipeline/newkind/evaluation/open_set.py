"""How well unknowns are told from known classes, and how far confidence can be trusted."""

import numpy as np
from sklearn.metrics import roc_auc_score


def open_set_scores(
    is_novel: np.ndarray, score: np.ndarray, flagged: np.ndarray, right: np.ndarray
) -> dict[str, float]:
    """Scores for test rows, of which at least one is of a known class.

    `fpr_at_95` is the share of novel rows that pass when 95% of the known ones do. `accuracy`
    counts a known row that is right and not flagged, and a novel row that is flagged.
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
    """Expected calibration error: the mean gap between confidence and accuracy in equal bins."""
    bin_of = np.minimum((confidence * bins).astype(int), bins - 1)
    gaps = np.bincount(bin_of, weights=confidence - right)
    return float(100 * np.abs(gaps).sum() / len(right))
