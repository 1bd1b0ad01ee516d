"""The public estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from newkind.arrays import as_labels, as_views
from newkind.discovery import adaptive, iicmvncd
from newkind.discovery.grouping import Grouping
from newkind.discovery.settings import Settings
from newkind.discovery.summary import summarise
from newkind.errors import NewkindError
from newkind.params.estimator import checked


class Discoverer(BaseEstimator):
    """Groups the unlabelled rows into novel classes, guided by the labelled ones.

    Parameters
    ----------
    n_clusters : the number of novel classes, or "auto" to estimate it (possibly as 0).
    method : "adaptive", or the paper's "iicmvncd".
    lambda_1, lambda_2 : iicmvncd's weights on keeping labelled rows in their class, and
        unlabelled rows out of the known classes.
    weigh_views : whether iicmvncd learns alpha; without, the views keep equal weights.
    restarts, max_iter, tol : iicmvncd keeps the best of `restarts` runs, each of which ends after
        `max_iter` iterations or at a relative improvement below `tol`.
    random_state : the seed, or None for a fresh one.

    Attributes
    ----------
    labels_ : per unlabelled row, its novel cluster (0 is the largest) or -1.
    assignment_ : per unlabelled row, its index into `classes_`, or `len(classes_)` plus its novel
        cluster, or -1 for a row that belongs to neither.
    typicality_ : per unlabelled row, from 0 to 1; higher is more typical of its cluster.
    n_clusters_, clusters_ : the number of novel clusters, and a `Cluster` for each.
    classes_ : the known classes, sorted.
    view_weights_ : {view name: weight}, summing to 1.
    objective_ : iicmvncd's objective after each iteration; empty for adaptive.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        method: str = "adaptive",
        lambda_1: float = 1e5,
        lambda_2: float = 1e5,
        weigh_views: bool = True,
        restarts: int = 20,
        max_iter: int = 100,
        tol: float = 1e-5,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.weigh_views = weigh_views
        self.restarts = restarts
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def check_params(self) -> Settings:
        """Check every parameter's type and range, without data."""
        return checked(Settings, vars(self))

    def fit(self, views: Any, y: Any) -> Self:
        """Cluster the rows whose label is -1, None, NaN or ""."""
        settings = self.check_params()
        named = as_views(views)
        self.classes_, known = as_labels(y, next(iter(named.values())).shape[0])
        n_pool = int(np.sum(known < 0))
        count = None if settings.n_clusters == "auto" else settings.n_clusters
        if count is not None and count > n_pool:
            raise NewkindError(
                f"n_clusters is {count}, but only {n_pool} rows are unlabelled. "
                "Lower it, set it to 'auto', or label the rows to be clustered -1."
            )
        if n_pool:
            found = _discover(named, known, count, settings)
            self.assignment_ = _largest_first(found.assignment, len(self.classes_))
            self.typicality_, self.clusters_ = summarise(
                found.points, found.known, self.assignment_, self.classes_
            )
        else:
            found = Grouping(
                np.empty(0, np.int64), None, known, np.full(len(named), 1 / len(named))
            )
            self.assignment_, self.typicality_, self.clusters_ = found.assignment, np.empty(0), []
        self.labels_ = np.maximum(self.assignment_ - len(self.classes_), -1)
        self.n_clusters_ = len(self.clusters_)
        self.view_weights_ = dict(zip(named, found.view_weights.tolist(), strict=True))
        self.objective_ = found.objective
        return self

    def fit_predict(self, views: Any, y: Any) -> np.ndarray:
        """One cluster number per unlabelled row, in row order; -1 joins no novel cluster."""
        return self.fit(views, y).labels_


def _discover(
    views: dict[str, Any], known: np.ndarray, count: int | None, settings: Settings
) -> Grouping:
    rng = np.random.default_rng(settings.random_state)
    if settings.method == "adaptive":
        return adaptive.discover(views, known, count, rng)
    if count is None:
        found = adaptive.discover(views, known, count, rng)
        count = len(np.unique(found.assignment[found.assignment > known.max()]))
        if count == 0:
            return found
    return iicmvncd.discover(views, known, count, settings, rng)


def _largest_first(assignment: np.ndarray, n_known: int) -> np.ndarray:
    """Renumber the novel clusters by falling size, leaving no gaps."""
    novel = assignment >= n_known
    _, cluster, sizes = np.unique(assignment[novel], return_inverse=True, return_counts=True)
    renumbered = assignment.astype(np.int64)
    renumbered[novel] = n_known + np.argsort(np.argsort(-sizes, kind="stable"))[cluster]
    return renumbered
