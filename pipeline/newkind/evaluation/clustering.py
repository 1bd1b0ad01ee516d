"""How well clusters recover classes. A row in cluster -1 is in no cluster, and counts as wrong."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix


def matched(truth: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Whether each row is right under the best one-to-one match of clusters to classes."""
    classes, class_of = np.unique(truth, return_inverse=True)
    counts = np.zeros((clusters.max(initial=-1) + 1, len(classes)), np.int64)
    np.add.at(counts, (clusters[clusters >= 0], class_of[clusters >= 0]), 1)
    match = np.full(len(counts) + 1, -1)  # the extra, last entry serves cluster -1
    rows, columns = linear_sum_assignment(counts, maximize=True)
    match[rows] = columns
    return match[clusters] == class_of


def clustering_accuracy(truth: np.ndarray, clusters: np.ndarray) -> float:
    return float(100 * matched(truth, clusters).mean())


def clustering_scores(truth: np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    """ACC, NMI, purity and ARI. For NMI and ARI, the rows in no cluster form one group."""
    counts = contingency_matrix(truth, clusters)[:, np.unique(clusters) >= 0]
    return {
        "accuracy": clustering_accuracy(truth, clusters),
        "nmi": float(100 * normalized_mutual_info_score(truth, clusters)),
        "purity": float(100 * counts.max(axis=0).sum() / len(truth)),
        "ari": float(100 * adjusted_rand_score(truth, clusters)),
    }


def gcd_scores(truth: np.ndarray, assignment: np.ndarray, is_old: np.ndarray) -> dict[str, float]:
    """Generalised category discovery: all, old and new accuracy from one Hungarian match."""
    right = matched(truth, assignment)
    parts = {"all": right, "old": right[is_old], "new": right[~is_old]}
    return {name: float(100 * part.mean()) for name, part in parts.items() if len(part)}
