"""What the known classes teach about each view: its scaling, its metric and its weight."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from newkind.discovery.graph import nearest
from newkind.discovery.grouping import group_means, squared_norms
from newkind.discovery.reading import standardise

Rows = np.ndarray | slice
ALL = slice(None)

DIMENSIONS = 256
SHRINKAGE = 0.1
FOLDS = 8
PROBES = 1000  # labelled rows on which a view is scored


def natural_scale(view: Any) -> Any:
    """Counts and histograms take square roots, with rare columns stressed, at unit length."""
    if view.min() < 0:
        return view if sparse.issparse(view) else view - view.mean(axis=0)
    rarity = 1 + np.log((view.shape[0] + 1) / ((view > 0).sum(axis=0) + 1))
    scaled = normalize(view**0.5 * np.sqrt(rarity, dtype=np.float32), copy=False)
    return scaled if sparse.issparse(view) else scaled - scaled.mean(axis=0)


def principal_components(view: Any, sample: np.ndarray) -> np.ndarray:
    """Every row's coordinates along the leading axes of the rows in `sample`."""
    fitted = view[sample]
    if sparse.issparse(view) or view.shape[1] > 4 * DIMENSIONS:
        axes = randomized_svd(fitted, min(DIMENSIONS, *fitted.shape), n_iter=4, random_state=0)[2].T
    else:
        axes = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1][:, : min(DIMENSIONS, len(sample))]
    return view @ np.ascontiguousarray(axes)


def whitening(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The map under which rows of one known class differ about equally in every direction."""
    labelled, d = known >= 0, points.shape[1]
    points, known = points[labelled], known[labelled]
    residuals = (points - group_means(points, known, known.max(initial=0) + 1)[known]).astype(float)
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    if variances.sum() <= 1e-10 * np.sum(points**2):  # single or identical shots show no spread
        return np.eye(d, dtype=np.float32)
    # The fewer rows per dimension, the less the estimate is trusted.
    shrinkage = SHRINKAGE + d / (len(known) - len(np.unique(known)))
    scales = np.sqrt((1 + shrinkage) / (variances.clip(0) / variances.mean() + shrinkage))
    return ((axes * scales) @ axes.T).astype(np.float32)


def whiten(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Whitened rows, each labelled one by a map that was fitted without it.

    Otherwise labelled rows would look tidier than unlabelled rows of the same class.
    """
    points = points - points.mean(axis=0)
    mapped = points @ whitening(points, known)
    folds = np.where(known >= 0, np.argsort(np.argsort(known, kind="stable")) % FOLDS, -1)
    for fold in np.unique(folds[folds >= 0]):
        held = folds == fold
        mapped[held] = points[held] @ whitening(points, np.where(held, -1, known))
    return mapped


def on_sphere(points: np.ndarray, reference: Rows = ALL) -> np.ndarray:
    """Unit vectors about the centre of the `reference` rows, with their faint axes damped.

    A constant extra coordinate keeps the radius, which matters in few dimensions and not in many.
    """
    points = points - points[reference].mean(axis=0)
    variances, axes = np.linalg.eigh(points[reference].T @ points[reference])
    variances = variances.clip(0)
    if not variances.any():
        return np.zeros((len(points), points.shape[1] + 1), np.float32)
    points = points @ (axes * variances / (variances + np.median(variances) + 1e-9 * variances[-1]))
    height = np.sqrt(squared_norms(points[reference]).mean()) * 3 / points.shape[1]
    return normalize(np.column_stack([points, np.full(len(points), height, np.float32)]))


def held_out_purity(points: np.ndarray, known: np.ndarray) -> float:
    """How far above chance a labelled row's neighbours share its class, from 0 to 1.

    Each half of the classes is scored under the metric of the other half. A score within three
    standard errors of luck is 0. Whitening sets the rows that it was fitted on apart even in pure
    noise, so luck is judged among the other rows alone.
    """
    sizes = np.bincount(known[known >= 0], minlength=1)
    rows = np.flatnonzero((known >= 0) & (sizes[known] > 1))
    rows = rows[:: len(rows) // PROBES + 1]
    if not len(rows):
        return 0.0
    count = min(10, len(points) - 1)
    mates = sizes[known[rows]] - 1
    tries, (hits, draws, odds) = np.minimum(count, mates), np.zeros((3, len(rows)))
    for half in np.unique(known[rows] % 2):
        held = known[rows] % 2 == half
        fitted = np.where(known % 2 == half, -1, known)
        mapped = on_sphere(points @ whitening(points, fitted))
        neighbours, _ = nearest(mapped[rows[held]], mapped, count, rows[held])
        tried = np.arange(count) < tries[held, None]
        hits[held] = np.sum(tried & (known[neighbours] == known[rows[held], None]), axis=1)
        draws[held] = np.sum(tried & (fitted[neighbours] < 0), axis=1)
        odds[held] = mates[held] / (np.sum(fitted < 0) - 1)
    error = np.sqrt(2 * draws @ (odds * (1 - odds)) + 1)  # neighbours come in pairs
    if hits.sum() - draws @ odds <= 3 * error:
        return 0.0
    chance = mates / (len(points) - 1)
    return float(max(hits.sum() - tries @ chance, 0) / (tries @ (1 - chance)))


@dataclass(frozen=True)
class Space:
    """Every row in each view's learnt metric."""

    views: list[np.ndarray]
    weights: np.ndarray  # each view's share of a squared distance

    def parts(self, rows: Rows, reference: Rows = ALL) -> list[np.ndarray]:
        """Weighted unit vectors of `rows` per useful view; `reference` indexes into `rows`."""
        return [
            on_sphere(view[rows], reference) * np.sqrt(weight, dtype=np.float32)
            for view, weight in zip(self.views, self.weights, strict=True)
            if weight
        ]

    def gaps(self, others: np.ndarray) -> np.ndarray:
        """Each row's squared distance to its row in `others`, before the step to unit vectors."""
        gaps = [
            squared_norms(view - view[others]) / (squared_norms(view).mean() or 1)
            for view in self.views
        ]
        return self.weights @ gaps


def learn_space(views: Iterable[Any], known: np.ndarray, sample: np.ndarray) -> Space:
    """Fit on the rows in `sample`. Dense views are overwritten."""
    mapped, purities = [], []
    for view in views:
        options = [principal_components(f(view), sample) for f in (natural_scale, standardise)]
        scores = [held_out_purity(points[sample], known[sample]) for points in options]
        points = options[int(np.argmax(scores))]
        mapped.append(whiten(points, known))
        purities.append(max(scores))
    weights = np.square(purities) if any(purities) else np.ones(len(mapped))
    return Space(mapped, weights / weights.sum())
