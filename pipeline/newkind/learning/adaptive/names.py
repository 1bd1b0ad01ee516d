"""Class names as a prior, trusted only as far as the labelled rows bear them out."""

import numpy as np

from newkind.learning.ppca import PPCAs
from newkind.learning.space import Space
from newkind.numerics.device import CPU


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-30)


def directions(names: tuple[np.ndarray, ...], space: Space) -> np.ndarray:
    """(K, d) unit vectors along which a mapped row's similarity to each name grows."""
    pieces = []
    for vectors, scaler, whitener in zip(names, space.scalers, space.whiteners, strict=True):
        # What names have in common says nothing of a class.
        units, named = unit(vectors), vectors.any(axis=1, keepdims=True)
        differences = (units - units.sum(axis=0) / max(named.sum(), 1)) * named
        pulled = np.where(abs(differences) > 1e-6, differences, 0) / scaler.scale
        if pulled.any():
            matrix = whitener.whiten(np.eye(vectors.shape[1], dtype=np.float32), CPU)
            pulled = np.linalg.solve(matrix, pulled.T).T
        pieces.append(np.pad(unit(pulled), ((0, 0), (0, 1))))
    return unit(np.hstack(pieces)).astype(np.float32)


def name_hints(toward: np.ndarray, rows: np.ndarray, labelled: list[np.ndarray]) -> PPCAs:
    """Each class's log-odds from its name, as `x . means - offsets`.

    That is the linear discriminant along `toward`. The gap between a class and the others is
    measured on the labelled rows, and two standard errors are taken off it.
    """
    hints = PPCAs.empty(0, rows.shape[1], len(labelled))
    named = np.flatnonzero(toward.any(axis=1))
    if len(named) < 2:
        return hints
    along = [rows[labelled[k]] @ toward[named].T for k in named]
    means = np.array([block.mean(axis=0) for block in along])  # (class, name)
    own = means.diagonal()
    others = (means.sum(axis=0) - own) / (len(named) - 1)
    variance = np.mean([np.square(np.delete(x - others, k, 1)).mean() for k, x in enumerate(along)])
    gap = max(float(np.mean(own - others) - 2 * np.sqrt(variance / len(named))), 0)
    slope = gap / max(variance, gap**2 / 16, 1e-12)  # as if the gap were at most 4 deviations
    hints.means[named], hints.offsets[named] = slope * toward[named], slope * (others + gap / 2)
    return hints
