"""Finding bursts and near-copies, so that no image vouches for its twin.

Three kinds of evidence link two images, and a burst is whatever is linked together:

- they are near-copies: much nearer to each other than either is to the rest of its class;
- they were taken seconds apart, and look alike;
- one follows the other in a folder where files are far more like the next than like later ones.

Every distance is judged against others in the same data, so no threshold depends on the backbone.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from newkind.arrays import as_views, blocks, read_rows
from newkind.numerics.neighbours import nearest_neighbours

COPY = 0.5  # of the usual distance
ALIKE = 1.25  # of the usual distance
SECONDS = 10
LATER = range(3, 11)  # places along a folder, at which files show how alike mere neighbours are
LONGEST = 20  # frames linked by time or order, lest a steady stream of photos become one burst
NEIGHBOURS, CLASSMATES = 10, 30  # the distance to the last of these is a row's usual one
FEWEST_DIMENSIONS = 32  # with fewer, unrelated rows often fall close together
SKETCH = 128  # dimensions in which neighbours are sought; their distances are then exact


def find_bursts(
    views: Any,
    labels: np.ndarray | None = None,
    folders: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> np.ndarray:
    """Number the rows so that the frames of a burst, and near-copies, share their number.

    Parameters
    ----------
    views : (n, d) array, or a list or dict of them
        The images' vectors, in the order of their file names.
    labels : (n,) array of str, optional
        "" where there is none. They keep a class of few images from passing for one burst.
    folders : (n,) array, optional
        Only rows of one folder, and of one label, can follow each other.
    times : (n,) array of float, optional
        Capture times in seconds, NaN where unknown.

    Returns
    -------
    (n,) array of int, counted from 0. An image that is in no burst has a number of its own.

    Examples
    --------
    >>> photos = np.random.default_rng(0).normal(size=(30, 64))
    >>> bursts = find_bursts(np.vstack([photos, photos[:1] + 0.01]))
    >>> int(bursts[-1]), len(set(bursts))
    (0, 30)
    """
    x = _joined(as_views(views))
    n = len(x)
    if n < 2 or x.shape[1] < FEWEST_DIMENSIONS:
        return np.arange(n)
    labels = np.full(n, "") if labels is None else np.asarray(labels)
    times = np.full(n, np.nan) if times is None else np.asarray(times, float)
    runs = pd.DataFrame({"folder": 0 if folders is None else folders, "label": labels})
    runs = runs.groupby(["folder", "label"]).ngroup().to_numpy()

    near, distances = _neighbours(x, min(NEIGHBOURS, n // 2 + 1))
    usual = _usual_distances(x, labels, distances.max(axis=1))
    bursts = DisjointSet(range(n))
    for a, b in _following(x, runs, times, usual):
        if bursts.subset_size(a) + bursts.subset_size(b) <= LONGEST:
            bursts.merge(a, b)
    for a, place in np.argwhere(distances <= COPY * np.minimum(usual[:, None], usual[near])):
        bursts.merge(a, near[a, place])
    return pd.factorize(np.array([bursts[row] for row in range(n)]))[0]


def _joined(views: dict[str, Any]) -> np.ndarray:
    """The views side by side, each with a total variance of 1."""
    parts = [read_rows(name, view) for name, view in views.items()]
    if not len(parts[0]):
        return parts[0]
    centred = (part - part.mean(axis=0) for part in parts)
    return np.hstack([part / (np.sqrt(np.vecdot(part, part).mean()) or 1) for part in centred])


def _between(x: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The distance from row a[i] to row b[i]."""
    gaps = (x[a[part]] - x[b[part]] for part in blocks(len(a), 256))
    return np.sqrt(np.concatenate([np.empty(0), *(np.vecdot(gap, gap) for gap in gaps)]))


def _neighbours(x: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `k` nearest others, and their distances: (n, k) each."""
    sketch = x
    if len(x) > x.shape[1] > SKETCH:
        sketch = x @ np.random.default_rng(0).standard_normal((x.shape[1], SKETCH), np.float32)
    near = nearest_neighbours(sketch, k)[0]
    return near, np.column_stack([_between(x, np.arange(len(x)), column) for column in near.T])


def _usual_distances(x: np.ndarray, labels: np.ndarray, among_all: np.ndarray) -> np.ndarray:
    """How far each row is from images that are merely of its kind: beyond the reach of a burst."""
    usual = among_all.copy()
    for label, rows in pd.Series(labels).groupby(labels).indices.items():
        if label != "" and len(rows) > 1:
            k = min(CLASSMATES, len(rows) // 2 + 1)
            usual[rows] = np.sqrt(nearest_neighbours(x[rows], k)[1][:, -1])
    return usual


def _following(x: np.ndarray, runs: np.ndarray, times: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The (m, 2) pairs of successive frames, by time or else by place, the most alike first."""
    order = np.lexsort((times, runs))
    runs, n = runs[order], len(order)
    a, b = order[:-1], order[1:]
    step = _between(x, a, b)

    # Each step's rank among the distances from its two frames to those a little further along.
    nearer, compared = np.zeros(n - 1), np.zeros(n - 1)
    for lag in LATER:
        same_run = runs[lag:] == runs[:-lag]
        far = np.where(same_run, _between(x, order[:-lag], order[lag:]), np.nan)
        gap = np.full(n - 1 - len(far), np.nan)
        for other in (np.concatenate([far, gap]), np.concatenate([gap, far])):
            nearer += other <= step
            compared += ~np.isnan(other)
    chance = (nearer + 1) / (compared + 1)  # of so low a rank, were the files shuffled

    seconds, successive = times[b] - times[a], runs[1:] == runs[:-1]
    by_time = (seconds <= SECONDS) & (step <= ALIKE * np.minimum(usual[a], usual[b]))
    open_ = successive & (compared > 0) & ~(seconds > SECONDS)
    by_place = open_ & (chance <= _telling_chance(chance[open_]))
    linked = np.flatnonzero(successive & by_time | by_place)
    return np.column_stack([a, b])[linked[np.argsort(step[linked], kind="stable")]]


def _telling_chance(chances: np.ndarray) -> float:
    """The level below which steps are twice as common as shuffled files would make them; or 0.

    Below it, a step is thus likelier to lie within a burst than not.
    """
    levels = np.sort(chances)
    excess = np.arange(1, len(levels) + 1) - 2 * len(levels) * levels
    # The square root of the count bounds what luck does to such a running total.
    return levels[excess.argmax()] if excess.max(initial=0) > np.sqrt(len(levels)) else 0.0
