"""What the known classes teach about each view: its scaling, its metric and its weight."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from newkind.discovery.grouping import group_means, squared_norms
from newkind.discovery.reading import standardise
from newkind.numerics.device import CPU
from newkind.numerics.neighbours import nearest_neighbours
from newkind.numerics.pca import leading_axes
from newkind.numerics.whitening import fit_whitener

DIMENSIONS = 256
SHRINKAGE = 0.1  # the least share of the mean variance that whitening adds to each axis
PROBES = 1000  # labelled rows on which a view is scored
Z_SCORE_GAIN = 1.06  # z-scores are taken only if they raise a view's purity by this factor
WILD = 10  # a cell is an error if it lies this many times its column's range outside it


class JoinedViews(NamedTuple):
    """The rows in the learnt metric."""

    points: np.ndarray  # (n, d) unit vectors: the useful views side by side
    edges: np.ndarray  # the columns at which one view ends and the next begins
    weights: np.ndarray  # each view's share of a squared distance


def join_views(views: Iterable[Any], known: np.ndarray, sample: np.ndarray) -> JoinedViews:
    """Fit on the rows in `sample`; `known` is each row's class or -1. The views are overwritten."""
    mapped, purities = [], []
    for view in views:
        tame_wild_cells(view.data[:, None] if sparse.issparse(view) else view)
        options = [principal_components(f(view), sample) for f in (natural_scale, standardise)]
        scores = [held_out_purity(points[sample], known[sample]) for points in options]
        choice = int(scores[1] > Z_SCORE_GAIN * scores[0])
        mapped.append(on_sphere(whiten(options[choice], known)))
        purities.append(scores[choice])
    weights = np.square(purities) if any(purities) else np.ones(len(mapped))
    weights /= weights.sum()
    parts = [part * w**0.5 for part, w in zip(mapped, weights.tolist(), strict=True) if w]
    edges = np.cumsum([part.shape[1] for part in parts])[:-1]
    return JoinedViews(np.hstack(parts), edges, weights)


def tame_wild_cells(view: np.ndarray) -> None:
    """Replace cells like 9999, far outside the middle 98% of their column, by its median."""
    if view.size:
        low, median, high = np.quantile(
            view[:: len(view) // 5000 + 1], [0.01, 0.5, 0.99], axis=0, method="nearest"
        )
        slack = WILD * np.maximum(high - low, np.median(high - low) or np.inf)
        np.copyto(view, median, where=(view < low - slack) | (view > high + slack))


def natural_scale(view: Any) -> Any:
    """Counts and histograms take square roots, with rare columns stressed, at unit length."""
    if view.min() < 0:
        return view
    rarity = 1 + np.log((view.shape[0] + 1) / ((view > 0).sum(axis=0) + 1))
    return normalize(view**0.5 * np.sqrt(rarity, dtype=np.float32), copy=False)


def principal_components(view: Any, sample: np.ndarray) -> np.ndarray:
    """Every row's centred coordinates along the leading axes of the rows in `sample`."""
    if not sparse.issparse(view):  # centring would fill a sparse view
        fitted = view[sample]
        view = (view - fitted.mean(axis=0)) / (np.ptp(fitted) or 1)  # rounding is then harmless
    axes = leading_axes(view[sample], DIMENSIONS)[1].astype(np.float32)
    points = view @ axes.T if len(axes) else np.zeros((view.shape[0], 1), np.float32)
    points -= points.mean(axis=0)
    return points / (points.std() or 1)


def whiten(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`points` under the map that makes the known classes round.

    Each labelled row is mapped as if it had been left out, by a rank-one update along its own
    residual. Otherwise labelled rows would look tidier than unlabelled ones of the same class.
    """
    rows = np.flatnonzero(known >= 0)
    degrees_of_freedom, width = len(rows) - len(np.unique(known[rows])), points.shape[1]
    residuals = points[rows] - group_means(points, known)[known[rows]]
    if not degrees_of_freedom or not residuals.any():
        return points
    # The fewer rows there are for each dimension, the less their covariance is trusted.
    shrinkage = SHRINKAGE + width / degrees_of_freedom
    whitener = fit_whitener(residuals, shrinkage, CPU)
    mapped, own = whitener.whiten(points, CPU), whitener.whiten(residuals, CPU)
    leverage = squared_norms(own) * width / (shrinkage * squared_norms(residuals).sum())
    stretch = (1 - np.minimum(leverage, 0.9)) ** -0.5 - 1
    own = normalize(own)
    mapped[rows] += own * (stretch * np.vecdot(own, mapped[rows]))[:, None]
    return mapped


def on_sphere(points: np.ndarray) -> np.ndarray:
    """Unit vectors about the rows' centre, with their faint axes damped.

    A constant extra coordinate keeps the radius, which matters in few dimensions and not in many.
    """
    points = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(points.T @ points)
    variances = variances.clip(0)
    points = points @ (axes * variances / (variances + np.median(variances) + 1e-9))
    height = np.sqrt(squared_norms(points).mean()) * 3 / points.shape[1] + 1e-4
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
    if not len(rows) or not points.any():
        return 0.0
    count = min(10, len(points) - 1)
    mates = sizes[known[rows]] - 1
    tries, (hits, draws, odds) = np.minimum(count, mates), np.zeros((3, len(rows)))
    for half in np.unique(known[rows] % 2):
        held = known[rows] % 2 == half
        fitted = np.where(known % 2 == half, -1, known)
        mapped = on_sphere(whiten(points, fitted))
        neighbours = nearest_neighbours(mapped, count + 1, mapped[rows[held]])[0][:, 1:]
        tried = np.arange(count) < tries[held, None]
        hits[held] = np.sum(tried & (known[neighbours] == known[rows[held], None]), axis=1)
        draws[held] = np.sum(tried & (fitted[neighbours] < 0), axis=1)
        odds[held] = mates[held] / (np.sum(fitted < 0) - 1)
    error = np.sqrt(2 * draws @ (odds * (1 - odds)) + 1)  # neighbours come in pairs
    if hits.sum() - draws @ odds <= 3 * error:
        return 0.0
    chance = mates / (len(points) - 1)
    return float(max(hits.sum() - tries @ chance, 0) / (tries @ (1 - chance)))
