"""The public estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from newkind.arrays import aligned, as_labels, as_views
from newkind.discovery import adaptive, iicmvncd
from newkind.discovery.grouping import Grouping, Kind, RowFacts
from newkind.discovery.settings import DiscoverySettings
from newkind.discovery.summary import summarise
from newkind.errors import NewkindError
from newkind.numerics.louvain import compact
from newkind.params.estimator import checked


class Discoverer(BaseEstimator):
    """Groups the unlabelled rows into novel classes, guided by the labelled ones.

    Parameters
    ----------
    n_clusters : int or "auto", default "auto"
        The number of novel classes. "auto" estimates it, possibly as 0.
    method : "adaptive" or "iicmvncd", default "adaptive"
        Our method, or the published one, which takes every unlabelled row for novel.
    lambda_1, lambda_2 : float, default 1e5
        iicmvncd's weights on keeping labelled rows in their class, and on keeping unlabelled rows
        out of the known classes.
    weigh_views : bool, default True
        Whether iicmvncd learns a weight for each view. Otherwise the weights stay equal.
    restarts : int, default 20
        iicmvncd keeps the best of this many runs.
    max_iter : int, default 100
        The most iterations in a run of iicmvncd.
    tol : float, default 1e-5
        A run of iicmvncd ends when its objective improves by less than this share.
    random_state : int or None, default 0
        The seed, or None for a fresh one.

    Attributes
    ----------
    labels_ : ndarray of shape (n_unlabelled,)
        Each unlabelled row's novel cluster, or -1. Cluster 0 is the largest.
    assignment_ : ndarray of shape (n_unlabelled,)
        Its index into `classes_`, or `len(classes_)` plus its novel cluster, or -1 for a row that
        belongs to neither.
    typicality_ : ndarray of shape (n_unlabelled,)
        1 at the centre of a row's group, 0.5 at the usual distance, and 0 for a row in no group.
    n_clusters_ : int
        The number of novel clusters.
    clusters_ : list of Cluster
        A description of each.
    more_of_labels_ : ndarray of shape (n_unlabelled,)
        Like `labels_`, for the groups that are probably a known class in new conditions.
    more_of_ : list of Cluster
        A description of each such group. Its `nearest_known` names the class.
    like_dismissed_ : ndarray of shape (n_unlabelled,)
        Whether a row is dismissed, or is more of a kind that was.
    classes_ : ndarray of shape (n_classes,)
        The known classes, sorted.
    view_weights_ : dict
        Each view's weight, by name. The weights sum to 1.
    objective_ : ndarray of shape (n_iterations,)
        iicmvncd's objective after each iteration. Empty for adaptive.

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

    def check_params(self) -> DiscoverySettings:
        """Check every parameter's type and range, without data.

        Returns
        -------
        DiscoverySettings
            The checked values. A bad one raises a `NewkindError` that names it.

        Examples
        --------
        >>> Discoverer(3).check_params().n_clusters
        3
        """
        return checked(DiscoverySettings, vars(self))

    def fit(
        self, views: Any, y: Any, *, groups: Any = None, dismissed: Any = None, unknown: Any = None
    ) -> Self:
        """Cluster the unlabelled rows.

        Parameters
        ----------
        views : array of shape (n, d), or a list or dict of them
            Each may also be a sparse matrix, a data frame or an HDF5 dataset.
        y : array of shape (n,)
            Integers or strings, with -1, None, NaN or "" where a row has no label. No row needs
            one.
        groups : array of shape (n,), optional
            Rows that share a value and look alike are a burst, and count as one sighting. None,
            NaN or "" is no group.
        dismissed : array of shape (n,), optional
            True for unlabelled rows that a person does not want. They and their like join no
            cluster.
        unknown : array of shape (n,), optional
            The `is_unknown` flags of a classifier that has learnt these classes. Giving them says
            that the unlabelled rows may be mostly of known classes.

        Returns
        -------
        self

        Notes
        -----
        iicmvncd, as published, uses none of the last three parameters.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> x = np.repeat(rng.normal(size=(4, 20)), 30, axis=0) + 0.3 * rng.normal(size=(120, 20))
        >>> y = ["fox"] * 30 + ["owl"] * 30 + [None] * 60
        >>> model = Discoverer().fit(x, y, dismissed=np.arange(120) >= 100)
        >>> model.n_clusters_, int(model.like_dismissed_.sum())
        (1, 30)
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
        """Call `fit`, and return `labels_`.

        Parameters
        ----------
        views, y, rows : arrays
            As for `fit`, whose keywords `rows` holds.

        Returns
        -------
        ndarray of shape (n_unlabelled,)
            For each unlabelled row, in order, its novel cluster or -1.

        Examples
        --------
        >>> x = np.repeat(8 * np.eye(2, 10), [12, 8], axis=0)
        >>> x += np.random.default_rng(0).normal(size=x.shape)
        >>> Discoverer(2).fit_predict(x, [None] * 20)
        array([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1])
        """
        return self.fit(views, y, **rows).labels_


def _checked_rows(known: np.ndarray, groups: Any, dismissed: Any, unknown: Any) -> RowFacts:
    for name, values in {"groups": groups, "dismissed": dismissed, "unknown": unknown}.items():
        if values is not None and np.shape(values) != known.shape:
            raise NewkindError(
                f"There are {len(known)} rows but `{name}` has shape {np.shape(values)}. "
                "Give it one value per row, labelled or not."
            )
    bursts = pd.Series("" if groups is None else list(groups), range(len(known)), object)
    return RowFacts(
        known,
        pd.factorize(bursts.mask(bursts == ""))[0],
        np.asarray(False if dismissed is None else dismissed, bool) & (known < 0),
        None if unknown is None else np.asarray(unknown, bool),
    )


def _discover(
    views: dict[str, Any], rows: RowFacts, count: int | None, settings: DiscoverySettings
) -> Grouping:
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
