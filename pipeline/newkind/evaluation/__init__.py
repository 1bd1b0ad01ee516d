"""Scores from arrays of truth and predictions. All are in percent, except AUROC (0 to 1)."""

from newkind.evaluation.clustering import clustering_accuracy, clustering_scores, gcd_scores
from newkind.evaluation.incremental import accuracy, incremental_scores
from newkind.evaluation.open_set import calibration_error, open_set_scores
from newkind.evaluation.outcomes import outcome_shares, share_interval

__all__ = [
    "accuracy",
    "calibration_error",
    "clustering_accuracy",
    "clustering_scores",
    "gcd_scores",
    "incremental_scores",
    "open_set_scores",
    "outcome_shares",
    "share_interval",
]
