"""Principal components of rows that are in memory."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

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
    """At most `rank` components, with no d x d matrix."""
    mean = x.mean(axis=0)
    values, axes = leading_axes(x - mean, rank, device)
    return Components(mean, values / max(len(x) - 1, 1), axes)


def leading_axes(x: Any, rank: int, device: Device = CPU) -> tuple[np.ndarray, np.ndarray]:
    """At most `rank` leading eigenpairs of x.T @ x, by randomised subspace iteration.

    The rows are not centred, so on the CPU `x` may be a sparse float32 matrix.
    """
    size = 1 + rank + rank // 2
    if x.shape[0] > 2 * size:
        rows = x if sparse.issparse(x) else device.put(x)
        start = np.random.default_rng(0).standard_normal((x.shape[1], size), np.float32)
        basis = rows @ device.put(start)
        for _ in range(POWER_STEPS - 1):
            basis = orthonormal(rows @ (rows.T @ basis), device)
        x = device.get(basis.T @ rows)
    values, axes = _row_axes(x.toarray() if sparse.issparse(x) else x)
    return values[:rank], axes[:rank]


def _row_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenpairs of x.T @ x that are not zero, largest first."""
    x = x.astype(np.float64)
    values, vectors = np.linalg.eigh(x @ x.T)
    real = np.flatnonzero(values > 1e-10 * values.max(initial=0))[::-1]  # the others are rounding
    return values[real], (vectors[:, real] / np.sqrt(values[real])).T @ x
