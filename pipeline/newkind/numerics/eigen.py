"""The eigenvectors of a covariance: all, or the leading ones without decomposing all of it."""

from collections.abc import Callable
from functools import cache
from math import log

import numpy as np
from scipy import linalg
from threadpoolctl import ThreadpoolController

from newkind.numerics.device import Array, Device

EXACT_SIZE = 96  # up to this size, a whole eigendecomposition is as quick as iterating
SPARE_AXES = 14  # iterated beside the wanted ones, whose convergence they speed up
TOLERANCE = 2e-3  # on each eigenpair's residual, relative to its eigenvalue
MAX_ROUNDS = 12
MAX_GAIN = 1e6  # of one round's filter; more would drown the minor axes in float32 rounding

Operator = Callable[[Array], Array]  # multiplies by a symmetric matrix with no negative eigenvalue

_thread_pools = cache(ThreadpoolController)


def all_eigenpairs(matrix: Array, device: Device) -> tuple[np.ndarray, np.ndarray]:
    """The rising eigenvalues of a symmetric float32 matrix, and their vectors as columns."""
    if device.xp is not np:
        values, vectors = map(device.get, device.xp.linalg.eigh(matrix))
        return values, vectors
    # numpy would work in double precision, at half the speed. scipy has a BLAS of its own, whose
    # threads would compete with numpy's.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return linalg.eigh(matrix, driver="evd")


def orthonormal(columns: Array, device: Device) -> Array:
    """A basis of the columns' span, from their Gram matrix: several times quicker than QR."""
    xp = device.xp
    columns = xp.astype(columns, xp.float64)
    gram = columns.T @ columns
    scale = (xp.linalg.diagonal(gram) + 1e-100) ** -0.5
    values, vectors = xp.linalg.eigh(gram * scale * scale[:, None])
    # Dependent columns come out as zeros, not as amplified rounding.
    factors = (values > 1e-13) / xp.sqrt(abs(values) + 1e-100)
    return xp.astype(columns @ (scale[:, None] * vectors * factors), xp.float32)


def leading_eigenpairs(
    times: Operator, width: int, rank: int, start: np.ndarray | None, device: Device
) -> tuple[np.ndarray, np.ndarray]:
    """At least `rank` eigenvalues, falling, and their vectors as rows.

    This is subspace iteration with a Chebyshev filter. `start` holds the vectors that an earlier
    call found for a similar matrix.
    """
    xp, size = device.xp, rank + SPARE_AXES
    basis = None if start is None else device.put(start.T)
    for _ in range(MAX_ROUNDS if width > max(EXACT_SIZE, 2 * size) else 0):
        if basis is None:
            probe = np.random.default_rng(0).standard_normal((width, size), np.float32)
            basis = orthonormal(times(device.put(probe)), device)
        image = times(basis)
        values, rotation = xp.linalg.eigh(basis.T @ image)
        basis, image = basis @ rotation, image @ rotation
        found = device.get(values)
        rounding = 1e-5 * abs(found[-1])
        if found[0] <= rounding:  # of low rank, or too steep a spectrum for float32
            break
        errors = device.get(xp.linalg.vector_norm(image - basis * values, axis=0))
        if np.all((errors <= TOLERANCE * found + rounding)[SPARE_AXES:]):
            return _falling(found, device.get(basis))
        basis = orthonormal(_chebyshev(times, basis, image, found[0], found[-1]), device)
    values, vectors = map(device.get, xp.linalg.eigh(times(device.put(np.eye(width)))))
    return _falling(values[-size:], vectors[:, -size:])


def _chebyshev(times: Operator, basis: Array, image: Array, low: float, high: float) -> Array:
    """Amplify the directions whose eigenvalues lie above `low`; `image` is `times(basis)`."""
    degree = min(max(int(log(MAX_GAIN) / log(4 * high / low)), 1), 6)
    scale = 2 / float(low)
    previous, current = basis, scale * image - basis
    for _ in range(degree - 1):
        previous, current = current, 2 * (scale * times(current) - current) - previous
    return current


def _falling(values: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(values[::-1], 0), np.ascontiguousarray(vectors.T[::-1])
