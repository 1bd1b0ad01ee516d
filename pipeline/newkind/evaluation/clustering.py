"""How well clusters recover classes. A row in cluster -1 is in no cluster, and counts as wrong."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix


def _right_under_best_match(truth: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Whether each row is right under the best one-to-one match of clusters to classes."""
    classes, class_of = np.unique(truth, return_inverse=True)
    counts = np.zeros((clusters.max(initial=-1) + 1, len(classes)), np.int64)
    np.add.at(counts, (clusters[clusters >= 0], class_of[clusters >= 0]), 1)
    match = np.full(len(counts) + 1, -1)  # the extra, last entry serves cluster -1
    rows, columns = linear_sum_assignment(counts, maximize=True)
    match[rows] = columns
    return match[clusters] == class_of


def clustering_accuracy(truth: np.ndarray, clusters: np.ndarray) -> float:
    """The percentage that is right under the best one-to-one match of clusters to classes.

    Parameters
    ----------
    truth : (n,) array
        Each row's class.
    clusters : (n,) array of int
        Each row's cluster, or -1 for none.

    Examples
    --------
    >>> clustering_accuracy(np.array(list("aabb")), np.array([1, 1, 0, -1]))
    75.0
    """
    return float(100 * _right_under_best_match(truth, clusters).mean())


def clustering_scores(truth: np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    """The four usual scores of a clustering, in percent.

    Parameters
    ----------
    truth, clusters : (n,) arrays
        As for `clustering_accuracy`.

    Returns
    -------
    dict
        `accuracy` as in `clustering_accuracy`; `nmi`, the normalised mutual information; `purity`,
        the share of rows that are of their cluster's commonest class; and `ari`, the adjusted Rand
        index. For `nmi` and `ari`, the rows in no cluster form one more cluster.

    Examples
    --------
    >>> scores = clustering_scores(np.array(list("aabb")), np.array([0, 1, 2, 2]))
    >>> scores["accuracy"], scores["purity"]
    (75.0, 100.0)
    """
    counts = contingency_matrix(truth, clusters)[:, np.unique(clusters) >= 0]
    return {
        "accuracy": clustering_accuracy(truth, clusters),
        "nmi": float(100 * normalized_mutual_info_score(truth, clusters)),
        "purity": float(100 * counts.max(axis=0).sum() / len(truth)),
        "ari": float(100 * adjusted_rand_score(truth, clusters)),
    }


def gcd_scores(truth: np.ndarray, assignment: np.ndarray, is_old: np.ndarray) -> dict[str, float]:
    """The accuracies of generalised category discovery, in percent, from one Hungarian match.

    Parameters
    ----------
    truth : (n,) array
        Each row's class.
    assignment : (n,) array of int
        The known class or the cluster to which each row went, or -1 for none.
    is_old : (n,) array of bool
        Whether the row's class has labels.

    Returns
    -------
    dict
        `all`, `old` and `new`. One that has no rows is left out.

    Examples
    --------
    >>> gcd_scores(np.array(list("aabb")), np.array([0, 0, 1, 0]), np.arange(4) < 2)
    {'all': 75.0, 'old': 100.0, 'new': 50.0}
    """
    right = _right_under_best_match(truth, assignment)
    parts = {"all": right, "old": right[is_old], "new": right[~is_old]}
    return {name: float(100 * part.mean()) for name, part in parts.items() if len(part)}
