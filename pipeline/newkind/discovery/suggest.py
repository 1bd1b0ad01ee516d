"""Which unlabelled rows to label next."""

from typing import Any

import numpy as np

from newkind.arrays import as_labels, as_views
from newkind.discovery.sketch import Sketch, fit_sketch, principal_points, sample_of
from newkind.errors import NewkindError

CANDIDATES = 3000
WIDTH = 0.3


def suggest(views: Any, y: Any, n: int) -> np.ndarray:
    """The numbers of the `n` unlabelled rows whose labels would teach most, best first."""
    named = as_views(views)
    _, codes = as_labels(y, next(iter(named.values())).shape[0])
    if n < 0:
        raise NewkindError(f"n is {n!r}. Ask for a whole number of rows, 0 or more.")
    sketch = fit_sketch(principal_points(named), codes)
    return herd(sketch, np.flatnonzero(codes < 0), np.flatnonzero(codes >= 0), n)


def herd(sketch: Sketch, pool: np.ndarray, asked: np.ndarray, n: int) -> np.ndarray:
    """Pick `n` of the rows in `pool`, each to bring the pool nearest to a row that is `asked`."""
    pool = sample_of(pool, max(CANDIDATES, n))
    x = sketch.rows[pool]
    kernel = np.exp((x @ x.T - 1) / WIDTH)
    covered = np.exp(((x @ sketch.rows[asked].T).max(axis=1, initial=-1) - 1) / WIDTH)
    picks: list[int] = []
    for _ in range(min(n, len(pool))):
        gains = np.maximum(kernel - covered, 0).sum(axis=1)
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        covered = np.maximum(covered, kernel[picks[-1]])
    return pool[picks]
