"""The frozen map from a row's views to the space in which the classes are modelled."""

from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from newkind.arrays import blocks, read_rows
from newkind.learning.device import Array, Device

MEMORY_BYTES = 2**31  # a session's rows go to a temporary file when they would take more


class Space(NamedTuple):
    widths: np.ndarray  # (V,) columns of each view
    weights: np.ndarray  # (V,) each view's share
    centre: np.ndarray  # (d,)
    scale: np.ndarray  # (d,)

    def embed(self, views: dict[str, Any], part: slice, device: Device) -> Array:
        x = device.put(side_by_side(views, part)) - device.put(self.centre)
        x *= device.put(self.scale)
        return x

    def embed_all(self, views: dict[str, Any], device: Device) -> np.ndarray:
        rows = allocate(count_rows(views), len(self.centre))
        for part in blocks(len(rows)):
            rows[part] = device.get(self.embed(views, part, device))
        return rows


def count_rows(views: dict[str, Any]) -> int:
    return next(iter(views.values())).shape[0]


def side_by_side(views: dict[str, Any], part: slice) -> np.ndarray:
    return np.concatenate([read_rows(name, view, part) for name, view in views.items()], axis=1)


def allocate(n_rows: int, width: int) -> np.ndarray:
    if 4 * n_rows * width <= MEMORY_BYTES:
        return np.empty((n_rows, width), np.float32)
    with TemporaryFile() as file:  # the mapping keeps it alive
        return np.memmap(file, np.float32, "w+", shape=(n_rows, width))


def column_moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, which is exactly 0 for a constant one."""
    origin = rows[0].astype(np.float64)
    first, second = np.zeros((2, len(origin)))
    for part in blocks(len(rows), 256):
        x = rows[part] - origin
        first += x.sum(axis=0)
        second += np.einsum("nd,nd->d", x, x)
    shift = first / len(rows)
    return origin + shift, np.sqrt(np.maximum(second / len(rows) - shift**2, 0))


def standardised(views: dict[str, Any]) -> tuple[Space, np.ndarray]:
    """The space of the k-PPCAs program, z-scores over the square root of d, and the rows in it."""
    widths = np.array([view.shape[1] for view in views.values()])
    rows = allocate(count_rows(views), widths.sum())
    for part in blocks(len(rows)):
        rows[part] = side_by_side(views, part)
    mean, spread = column_moments(rows)
    scale = 1 / (np.where(spread > 0, spread, 1) * np.sqrt(len(mean)))  # constants stay as they are
    space = Space(widths, widths / widths.sum(), mean.astype(np.float32), scale.astype(np.float32))
    rows -= space.centre
    rows *= space.scale
    return space, rows
