"""Class names as a prior, trusted only as far as the labelled rows bear them out."""

from typing import NamedTuple

import numpy as np

from newkind.learning.ppca import Bank
from newkind.learning.space import Space
from newkind.numerics.device import Device

TRUST = 0.5  # a name and the rows that it attracts are not independent evidence


class Vocabulary(NamedTuple):
    """Sums over all names so far. What names have in common says nothing of a class."""

    sums: np.ndarray  # (V, widest view)
    counts: np.ndarray  # (V,)

    @classmethod
    def empty(cls, widths: list[int]) -> "Vocabulary":
        return cls(np.zeros((len(widths), max(widths))), np.zeros(len(widths)))

    def extended(self, names: list[np.ndarray]) -> tuple["Vocabulary", list[np.ndarray]]:
        """With these text vectors counted in, and how each differs from the average name."""
        sums, counts, differences = self.sums.copy(), self.counts.copy(), []
        for v, vectors in enumerate(names):
            units, width = unit(vectors), vectors.shape[1]
            named = np.count_nonzero(units, axis=1) > 0
            sums[v, :width] += units.sum(axis=0)
            counts[v] += named.sum()
            difference = (units - sums[v, :width] / max(counts[v], 1)) * named[:, None]
            differences.append(np.where(abs(difference) > 1e-6, difference, 0))
        return Vocabulary(sums, counts), differences


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-30)


def directions(differences: list[np.ndarray], space: Space) -> np.ndarray:
    """(K, d) unit vectors along which a mapped row's similarity to each name grows."""
    pieces = []
    for vectors, columns, sphere in zip(differences, space.columns, space.spheres, strict=True):
        pulled = vectors / columns.scale
        if vectors.any():
            whitener = sphere.whiten(np.eye(vectors.shape[1], dtype=np.float32), Device("cpu"))
            pulled = np.linalg.solve(whitener, pulled.T).T
        pieces.append(np.pad(unit(pulled), ((0, 0), (0, 1))))
    return unit(np.hstack(pieces)).astype(np.float32)


def name_hints(toward: np.ndarray, rows: np.ndarray, labelled: list[np.ndarray]) -> Bank:
    """Each class's log-odds from its name, as `x . means - offsets`.

    That is the linear discriminant along `toward`. The gap between a class and the others is
    measured on the labelled rows, and two standard errors are taken off it.
    """
    hints = Bank.empty(0, rows.shape[1], len(labelled))
    named = np.flatnonzero(toward.any(axis=1))
    if len(named) < 2:
        return hints
    along = [rows[labelled[k]] @ toward[named].T for k in named]
    means = np.array([block.mean(axis=0) for block in along])  # (class, name)
    own = means.diagonal()
    others = (means.sum(axis=0) - own) / (len(named) - 1)
    variance = np.mean([np.square(np.delete(x - others, k, 1)).mean() for k, x in enumerate(along)])
    gap = max(float(np.mean(own - others) - 2 * np.sqrt(variance / len(named))), 0)
    slope = TRUST * gap / max(variance, gap**2 / 16, 1e-12)
    hints.means[named], hints.offsets[named] = slope * toward[named], slope * (others + gap / 2)
    return hints
