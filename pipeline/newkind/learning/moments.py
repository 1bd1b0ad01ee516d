"""A class's mean and principal components: from running averages, or straight from its rows."""

from typing import NamedTuple

import numpy as np

from newkind.arrays import blocks
from newkind.numerics.device import Array, Device
from newkind.numerics.eigen import leading_eigenpairs, orthonormal

POWER_STEPS = 3
FRINGE = 0.4  # the log of a row's weight, per standard deviation of its squared distance


class Components(NamedTuple):
    mean: np.ndarray  # (d,)
    variances: np.ndarray  # (r,), falling
    axes: np.ndarray  # (r, d)


class RunningAverages:
    """Equations (13) and (15) as sums, about an origin in the class so that float32 suffices."""

    def __init__(self, origin: np.ndarray, device: Device) -> None:
        self.device = device
        self.origin = device.put(origin)
        self.members = np.zeros(0, int)
        self.first: Array = 0
        self.second: Array = 0

    def cover(self, rows: np.ndarray, members: np.ndarray) -> None:
        """Make these the averages of `rows[members]`, reading only rows that join or leave."""
        joining = np.setdiff1d(members, self.members, assume_unique=True)
        leaving = np.setdiff1d(self.members, members, assume_unique=True)
        changed = np.concatenate([joining, leaving])
        signs = np.repeat([1, -1], [len(joining), len(leaving)])
        for part in blocks(len(changed)):
            x = self.device.put(rows[changed[part]])
            x -= self.origin
            # Given one array twice, numpy computes only half of the symmetric product.
            signed = x * self.device.put(signs[part, None]) if len(self.members) else x
            self.first += self.device.xp.sum(signed, axis=0)
            self.second += signed.T @ x
        self.members = members

    def components(self, rank: int, start: np.ndarray | None = None) -> Components:
        """Equations (14) and (4)."""
        n = len(self.members)
        shift = self.first / n

        def scatter(v: Array) -> Array:
            return self.second @ v - self.first[:, None] * (shift @ v)

        values, axes = leading_eigenpairs(scatter, len(shift), rank, start, self.device)
        return Components(self.device.get(self.origin + shift), values / max(n - 1, 1), axes)


def gram_components(x: np.ndarray) -> Components:
    """Equations (9) and (4) for a few rows, from their Gram matrix."""
    mean = x.mean(axis=0, dtype=np.float64)
    values, axes = _row_axes(x - mean)
    return Components(mean, values / max(len(x) - 1, 1), axes)


def sketched_components(x: np.ndarray, rank: int, device: Device) -> Components:
    """Approximate components, by subspace iteration on the rows, with no d x d matrix."""
    n, mean = len(x), x.mean(axis=0)
    x = x - mean
    x *= np.sqrt(_fringe_weights(np.vecdot(x, x)))[:, None]
    size = 1 + rank + rank // 2
    if n > 2 * size:
        rows = device.put(x)
        basis = device.put(np.random.default_rng(0).standard_normal((n, size), np.float32))
        for _ in range(POWER_STEPS):
            basis = orthonormal(rows @ (rows.T @ basis), device)
        x = device.get(basis.T @ rows)
    values, axes = _row_axes(x)
    return Components(mean, values / max(n - 1, 1), axes)


def pooled_components(parts: list[tuple[Components, float]]) -> Components:
    """The components of several sets of rows together, from each one's components and size."""
    total = sum(n for _, n in parts)
    mean = np.sum([n / total * part.mean for part, n in parts], axis=0)
    factors = [
        np.sqrt(n / total) * np.vstack([np.sqrt(p.variances)[:, None] * p.axes, p.mean - mean])
        for p, n in parts
    ]
    return Components(mean, *_row_axes(np.vstack(factors)))


def _fringe_weights(distances: np.ndarray) -> np.ndarray:
    """Mistakes are made at a class's fringe, so rows there have more say in its axes."""
    standard = (distances - distances.mean()) / (distances.std() + 1e-12)
    weights = np.exp(FRINGE * standard.clip(-2, 2))
    return weights / weights.mean()


def _row_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenpairs of x.T @ x that are not zero, largest first."""
    x = x.astype(np.float64)
    values, vectors = np.linalg.eigh(x @ x.T)
    real = np.flatnonzero(values > 1e-10 * values.max(initial=0))[::-1]  # the others are rounding
    return values[real], (vectors[:, real] / np.sqrt(values[real])).T @ x
