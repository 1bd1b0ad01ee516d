"""Views as finite float32 matrices in memory."""

from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from newkind.arrays import blocks, read_rows

SPARSE_BELOW = 0.1


def read_view(name: str, view: Any, order: np.ndarray) -> Any:
    """A float32 copy of the distinct rows that `order` lists. Every row is checked.

    The copy is sparse if it is mostly zeros, whichever way the view is stored.
    """
    if sparse.issparse(view):
        copy = _read_sparse(name, view)[order]
        return copy if copy.nnz < SPARSE_BELOW * prod(copy.shape) else copy.toarray()
    copy, place = np.empty((len(order), view.shape[1]), np.float32), np.full(view.shape[0], -1)
    place[order] = np.arange(len(order))
    for rows in blocks(len(place)):
        kept = place[rows] >= 0
        copy[place[rows][kept]] = read_rows(name, view, rows)[kept]
    return sparse.csr_array(copy) if np.count_nonzero(copy) < SPARSE_BELOW * copy.size else copy


def _read_sparse(name: str, view: Any) -> sparse.csr_array:
    with np.errstate(over="ignore"):
        matrix = sparse.csr_array(view, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    for entry in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        read_rows(name, matrix, slice(row, row + 1))  # raises, naming the row and the column
    return matrix


def standardise(view: Any) -> Any:
    """Columns of unit variance, with the constant ones zeroed. A dense view is changed in place.

    A sparse view is not centred, which alters no distance between its rows.
    """
    if sparse.issparse(view):
        exact = view.astype(np.float64)
        variance = exact.power(2).mean(axis=0) - exact.mean(axis=0) ** 2
        varies = (view.max(axis=0).toarray() > view.min(axis=0).toarray()) & (variance > 0)
        scale = varies / np.sqrt(np.where(varies, variance, 1))
        return (exact @ sparse.diags_array(scale)).astype(np.float32)
    view -= view[0].copy()  # makes a constant column exactly zero
    view -= view.mean(axis=0, dtype=np.float64).astype(np.float32)
    deviation = np.sqrt(np.einsum("nd,nd->d", view, view, dtype=np.float64) / len(view))
    view /= np.where(deviation > 0, deviation, 1).astype(np.float32)
    return view
