"""A classifier light enough to refit after every label: class means in a whitened space.

It steers what a person is asked. What is shipped is `IncrementalClassifier`, which takes seconds.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from newkind.arrays import blocks, read_rows
from newkind.discovery.grouping import group_means
from newkind.numerics.device import CPU
from newkind.numerics.pca import leading_components
from newkind.numerics.scaling import common_scale
from newkind.numerics.whitening import fit_whitener

DIMENSIONS = 128  # for each view
SAMPLE = 4000  # rows from which axes, means and the whitener are estimated
ROUNDS = 2
SHRINKAGE = 0.5
TEMPERATURE = 0.15


class Sketch(NamedTuple):
    """What the labels so far say of every row."""

    rows: np.ndarray  # (n, d) unit vectors, in which the classes are round
    similarities: np.ndarray  # (n, K) to each class's mean
    labels: np.ndarray  # (K,) how many each class has

    def probabilities(self, rows: Any = slice(None)) -> np.ndarray:
        """Rough ones, good for ranking."""
        return softmax(self.similarities[rows] / TEMPERATURE, axis=1)


def principal_points(views: dict[str, Any]) -> np.ndarray:
    """(n, d) unit vectors that hold each view's leading components. No label enters them."""
    parts = []
    for name, view in views.items():
        n_rows = view.shape[0]
        chosen = np.isin(np.arange(n_rows), sample_of(np.arange(n_rows), SAMPLE))
        sample = np.vstack([read_rows(name, view, part)[chosen[part]] for part in blocks(n_rows)])
        scale = common_scale(sample)
        axes = leading_components(scale(sample, CPU), DIMENSIONS).axes.astype(np.float32)
        x = np.vstack([scale(read_rows(name, view, b), CPU) @ axes.T for b in blocks(n_rows)])
        parts.append(_on_sphere(x))
    return normalize(np.hstack(parts))


def fit_sketch(points: np.ndarray, codes: np.ndarray) -> Sketch:
    """Self-train on `principal_points`, whose `codes` count the classes from 0, or are -1."""
    size = codes.max(initial=-1) + 1
    if not size:
        return Sketch(points, np.empty((len(points), 0), np.float32), np.empty(0, int))
    labelled = np.flatnonzero(codes >= 0)
    used = np.append(labelled, sample_of(np.flatnonzero(codes < 0), SAMPLE))
    x, known = points[used], codes[used]
    guessed, rows = known, x
    for _ in range(ROUNDS):
        similarities = rows @ _centres(rows, known, guessed, size).T
        guessed = np.where(known >= 0, known, similarities.argmax(axis=1))
        residuals = x - group_means(x, guessed, size)[guessed]
        whitener = fit_whitener(sample_of(residuals, SAMPLE), SHRINKAGE, CPU)
        rows = normalize(whitener.whiten(x, CPU))
    means = _centres(rows, known, guessed, size)
    rows = normalize(whitener.whiten(points, CPU), copy=False)
    return Sketch(rows, rows @ means.T, np.bincount(codes[labelled]))


def sample_of(rows: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of the rows, always the same ones, in their order."""
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:limit])]


def _on_sphere(x: np.ndarray) -> np.ndarray:
    """Directions from a centre that leans toward the outlying rows.

    A class that makes up most of the pile surrounds the mean, and from there looks like noise.
    """
    lengths = np.vecdot(x, x)
    if not (usual := np.median(lengths) or lengths.mean()):
        return np.zeros((len(x), 1), np.float32)
    x = x - np.average(x, axis=0, weights=np.minimum(lengths / usual, 4) ** 2)
    # A constant column keeps the radius, which matters in few dimensions and not in many.
    height = 2 * np.sqrt(usual) / x.shape[1]
    return normalize(np.pad(x, ((0, 0), (0, 1)), constant_values=height))


def _centres(rows: np.ndarray, known: np.ndarray, guessed: np.ndarray, size: int) -> np.ndarray:
    """A class's labels weigh as much as all its guesses, which may be of a class not yet named."""
    return normalize(group_means(rows, known, size) + group_means(rows, guessed, size))
