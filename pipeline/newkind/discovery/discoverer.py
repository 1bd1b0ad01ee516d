"""The public estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from newkind.arrays import aligned, as_labels, as_views
from newkind.discovery import adaptive, iicmvncd
from newkind.discovery.grouping import Grouping, Kind, Rows
from newkind.discovery.settings import Settings
from newkind.discovery.summary import summarise
from newkind.errors import NewkindError
from newkind.numerics.louvain import compact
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
    more_of_labels_, more_of_ : like `labels_` and `clusters_`, for the groups that are probably a
        known class in new conditions. Each one's `nearest_known` names that class.
    like_dismissed_ : per unlabelled row, whether it is dismissed or more of a kind that was.
    classes_ : the known classes, sorted.
    view_weights_ : {view name: weight}, summing to 1.
    objective_ : iicmvncd's objective after each iteration; empty for adaptive.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = np.repeat(rng.normal(size=(4, 20)), 30, axis=0) + 0.3 * rng.normal(size=(120, 20))
    >>> model = Discoverer().fit(x, ["fox"] * 30 + ["owl"] * 30 + [None] * 60)
    >>> [cluster.size for cluster in model.clusters_]
    [30, 30]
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

    def fit(
        self, views: Any, y: Any, *, groups: Any = None, dismissed: Any = None, unknown: Any = None
    ) -> Self:
        """Cluster the unlabelled rows.

        Parameters
        ----------
        views : (n, d) array, sparse matrix or HDF5 dataset, or a list or dict of them
        y : (n,) integers or strings
            -1, None, NaN or "" where a row has no label. No row needs one.
        groups : (n,) names or numbers, optional
            Rows that share one and look alike are a burst, and count as one sighting. None, NaN or
            "" is no group.
        dismissed : (n,) booleans, optional
            Unlabelled rows that a person does not want. They and their like join no cluster.
        unknown : (n,) booleans, optional
            A classifier's `is_unknown` of the rows, if one has learnt these classes. Only what is
            new to it and to the labels is then clustered.

        iicmvncd, as published, uses none of the last three.
        """
        settings = self.check_params()
        views, (y, groups, dismissed, unknown) = aligned(views, y, groups, dismissed, unknown)
        named = as_views(views)
        n_rows = next(iter(named.values())).shape[0]
        self.classes_, known = as_labels(y, n_rows)
        rows = _checked_rows(known, groups, dismissed, unknown)
        n_known, n_pool = len(self.classes_), int(np.sum(known < 0))
        count = None if settings.n_clusters == "auto" else settings.n_clusters
        if count is not None and count > n_pool:
            raise NewkindError(
                f"n_clusters is {count}, but only {n_pool} rows are unlabelled. "
                "Lower it, set it to 'auto', or label the rows to be clustered -1."
            )
        equal = np.full(len(named), 1 / len(named))
        found = Grouping.of_rows(np.empty(0, np.int64), None, known, equal)
        if n_pool:
            found = _discover(named, rows, count, settings)

        novel = _largest_first(found.assignment - n_known, found.point_of)
        more_of = np.where(found.kind == Kind.MORE_OF, found.assignment, -1)
        more_of = _largest_first(more_of, found.point_of)
        self.n_clusters_ = int(novel.max(initial=-1)) + 1
        offers = np.where(more_of >= 0, self.n_clusters_ + more_of, novel)
        self.typicality_, offered = summarise(found, offers, self.classes_)
        self.clusters_, self.more_of_ = offered[: self.n_clusters_], offered[self.n_clusters_ :]
        self.labels_, self.more_of_labels_ = novel[found.point_of], more_of[found.point_of]
        self.assignment_ = np.where(novel >= 0, n_known + novel, found.assignment)[found.point_of]
        self.like_dismissed_ = (found.kind == Kind.DISMISSED)[found.point_of]
        self.view_weights_ = dict(zip(named, found.view_weights.tolist(), strict=True))
        self.objective_ = found.objective
        return self

    def fit_predict(self, views: Any, y: Any, **rows: Any) -> np.ndarray:
        """`fit`, then `labels_`: for each unlabelled row, in order, its novel cluster or -1."""
        return self.fit(views, y, **rows).labels_


def _checked_rows(known: np.ndarray, groups: Any, dismissed: Any, unknown: Any) -> Rows:
    for name, values in {"groups": groups, "dismissed": dismissed, "unknown": unknown}.items():
        if values is not None and np.shape(values) != known.shape:
            raise NewkindError(
                f"There are {len(known)} rows but `{name}` has shape {np.shape(values)}. "
                "Give it one value per row, labelled or not."
            )
    bursts = pd.Series("" if groups is None else list(groups), range(len(known)), object)
    return Rows(
        known,
        pd.factorize(bursts.mask(bursts == ""))[0],
        np.asarray(False if dismissed is None else dismissed, bool) & (known < 0),
        None if unknown is None else np.asarray(unknown, bool),
    )


def _discover(views: dict[str, Any], rows: Rows, count: int | None, settings: Settings) -> Grouping:
    if settings.method == "adaptive" or count is None:
        seed = int(np.random.default_rng(settings.random_state).integers(2**31))
        found = adaptive.discover(views, rows, count, seed)
        count = len(np.unique(found.assignment[found.assignment > rows.known.max()]))
        if settings.method == "adaptive" or count == 0:
            return found
    rng = np.random.default_rng(settings.random_state)
    return iicmvncd.discover(views, rows.known, count, settings, rng)


def _largest_first(groups: np.ndarray, point_of: np.ndarray) -> np.ndarray:
    """Number the points' groups by their falling number of rows. Any below 0 becomes -1."""
    groups = compact(np.maximum(groups, -1))
    sizes = np.bincount(groups[point_of] + 1, minlength=1)[1:]
    return np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)[groups]
