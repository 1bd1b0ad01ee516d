"""Running averages of a class's rows, and the leading eigenvectors of their covariance."""

from math import log
from typing import NamedTuple

import numpy as np

from newkind.arrays import blocks
from newkind.learning.device import Array, Device

EXACT_SIZE = 96  # up to this size, a whole eigendecomposition is as quick as iterating
SPARE_AXES = 14  # iterated beside the wanted ones, whose convergence they speed up
TOLERANCE = 1e-3  # on each eigenpair's residual, relative to its eigenvalue
MAX_ROUNDS = 12
POWER_STEPS = 3
FRINGE = 0.4
MAX_GAIN = 1e5  # of one round's filter; more would drown the minor axes in float32 rounding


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
        self.first = device.put(np.zeros_like(origin))
        self.second = device.put(np.zeros((len(origin), len(origin)), np.float32))

    def cover(self, rows: np.ndarray, members: np.ndarray) -> None:
        """Make these the averages of `rows[members]`, reading only rows that join or leave."""
        joining = np.setdiff1d(members, self.members, assume_unique=True)
        leaving = np.setdiff1d(self.members, members, assume_unique=True)
        changed = np.concatenate([joining, leaving])
        signs = np.repeat([1, -1], [len(joining), len(leaving)])
        for part in blocks(len(changed)):
            x = self.device.put(rows[changed[part]]) - self.origin
            # Given one array twice, numpy computes only half of the symmetric product.
            signed = x * self.device.put(signs[part, None]) if len(leaving) else x
            self.first += self.device.xp.sum(signed, axis=0)
            self.second += signed.T @ x
        self.members = members

    def components(self, rank: int, start: np.ndarray | None = None) -> Components:
        """Equations (14) and (4)."""
        n = len(self.members)
        shift = self.first / n
        scatter = self.first[:, None] * -shift
        scatter += self.second
        values, axes = leading_eigenpairs(scatter, rank, start, self.device)
        return Components(self.device.get(self.origin + shift), values / max(n - 1, 1), axes)


def gram_components(x: np.ndarray) -> Components:
    """Equations (9) and (4) for a few rows, from their Gram matrix."""
    mean = x.mean(axis=0, dtype=np.float64)
    values, axes = _row_axes(x - mean)
    return Components(mean, values / max(len(x) - 1, 1), axes)


def _row_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenpairs of x.T @ x that are not zero, largest first."""
    x = x.astype(np.float64)
    values, vectors = np.linalg.eigh(x @ x.T)
    real = np.flatnonzero(values > 1e-10 * values.max(initial=0))[::-1]  # the others are rounding
    return values[real], (vectors[:, real] / np.sqrt(values[real])).T @ x


def leading_eigenpairs(
    matrix: Array, rank: int, start: np.ndarray | None, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    """At least `rank` eigenpairs, largest first, by Chebyshev-filtered subspace iteration.

    `start` holds the axes that an earlier call found for a similar matrix.
    """
    xp, width, size = device.xp, matrix.shape[0], rank + SPARE_AXES
    if width <= max(EXACT_SIZE, 2 * size):
        values, vectors = xp.linalg.eigh(matrix)
        return _falling(device.get(values), device.get(vectors))
    if start is None or len(start) != size:
        probe = np.random.default_rng(0).standard_normal((width, size), np.float32)
        basis = matrix @ device.put(probe)
    else:
        basis = device.put(start.T)
    for attempt in range(MAX_ROUNDS):
        if attempt or start is None or len(start) != size:
            basis = xp.linalg.qr(basis)[0]
        image = matrix @ basis
        values, rotation = xp.linalg.eigh(basis.T @ image)
        basis, image = basis @ rotation, image @ rotation
        errors = device.get(xp.linalg.vector_norm(image - basis * values, axis=0))
        found = device.get(values)
        rounding = 1e-5 * abs(found[-1])
        if np.all((errors <= TOLERANCE * found + rounding)[SPARE_AXES:]) or not rounding:
            break
        filtered = _chebyshev(matrix, basis, image, max(found[0], rounding), found[-1])
        basis = filtered
    else:
        values, basis = xp.linalg.eigh(matrix)
        found, basis = device.get(values)[-size:], basis[:, -size:]
    return _falling(found, device.get(basis))


def _chebyshev(matrix: Array, basis: Array, image: Array, low: float, high: float) -> Array:
    """Amplify the directions whose eigenvalues lie above `low`; `image` is matrix @ basis."""
    degree = int(np.clip(log(MAX_GAIN) / log(4 * max(high / low, 1)), 1, 5))
    scale = 2 / float(low)
    previous, current = basis, scale * image - basis
    for _ in range(degree - 1):
        previous, current = current, 2 * (scale * (matrix @ current) - current) - previous
    return current


def _falling(values: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(values[::-1], 0), np.ascontiguousarray(vectors.T[::-1])


def components(rows: np.ndarray, members: np.ndarray, rank: int, device: Device) -> Components:
    """The mean and at least `rank` principal components of `rows[members]`, if it has so many."""
    if len(members) <= EXACT_SIZE:
        return gram_components(rows[members])
    averages = RunningAverages(rows[members[0]], device)
    averages.cover(rows, members)
    return averages.components(rank)


def _fringe_weights(distances: np.ndarray) -> np.ndarray:
    """Mistakes are made at a class's fringe, so rows there have more say in its axes."""
    standard = (distances - distances.mean()) / (distances.std() + 1e-12)
    weights = np.exp(FRINGE * standard.clip(-2, 2))
    return weights / weights.mean()


def pooled_components(parts: list[tuple[Components, float]]) -> Components:
    """The components of several sets of rows together, from each one's components and size."""
    total = sum(n for _, n in parts)
    mean = np.sum([n / total * part.mean for part, n in parts], axis=0)
    factors = [
        np.sqrt(n / total) * np.vstack([np.sqrt(p.variances)[:, None] * p.axes, p.mean - mean])
        for p, n in parts
    ]
    return Components(mean, *_row_axes(np.vstack(factors)))


def sketched_components(x: np.ndarray, rank: int, device: Device) -> Components:
    """Approximate components, by subspace iteration on the rows, with no d x d matrix."""
    n, mean = len(x), x.mean(axis=0)
    x = x - mean
    x *= np.sqrt(_fringe_weights(np.vecdot(x, x)))[:, None]
    size, xp = rank + rank // 2, device.xp
    if len(x) > 2 * size:
        rows = device.put(x)
        basis = device.put(np.random.default_rng(0).standard_normal((len(x), size), np.float32))
        for _ in range(POWER_STEPS):
            basis = xp.linalg.qr(rows @ (rows.T @ basis))[0]
        x = device.get(basis.T @ rows)
    values, axes = _row_axes(x)
    return Components(mean, values / max(n - 1, 1), axes)
