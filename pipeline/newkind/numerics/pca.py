"""Principal components of rows that are in memory."""

from typing import NamedTuple

import numpy as np

from newkind.numerics.device import CPU, Device
from newkind.numerics.eigen import orthonormal

POWER_STEPS = 4


class Components(NamedTuple):
    mean: np.ndarray  # (d,)
    variances: np.ndarray  # (r,), falling
    axes: np.ndarray  # (r, d)


def exact_components(x: np.ndarray) -> Components:
    """All components of a few rows, from their Gram matrix."""
    mean = x.mean(axis=0, dtype=np.float64)
    values, axes = _row_axes(x - mean)
    return Components(mean, values / max(len(x) - 1, 1), axes)


def leading_components(x: np.ndarray, rank: int, device: Device = CPU) -> Components:
    """At most `rank` components, by randomised subspace iteration, with no d x d matrix."""
    n, mean = len(x), x.mean(axis=0)
    x, size = x - mean, 1 + rank + rank // 2
    if n > 2 * size:
        rows = device.put(x)
        start = np.random.default_rng(0).standard_normal((x.shape[1], size), np.float32)
        basis = rows @ device.put(start)
        for _ in range(POWER_STEPS - 1):
            basis = orthonormal(rows @ (rows.T @ basis), device)
        x = device.get(basis.T @ rows)
    values, axes = _row_axes(x)
    return Components(mean, values[:rank] / max(n - 1, 1), axes[:rank])


def _row_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenpairs of x.T @ x that are not zero, largest first."""
    x = x.astype(np.float64)
    values, vectors = np.linalg.eigh(x @ x.T)
    real = np.flatnonzero(values > 1e-10 * values.max(initial=0))[::-1]  # the others are rounding
    return values[real], (vectors[:, real] / np.sqrt(values[real])).T @ x
