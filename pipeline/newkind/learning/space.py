"""The map from a row's views to the space in which the classes are modelled."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from newkind.arrays import blocks, read_rows
from newkind.numerics.device import Array, Device
from newkind.numerics.scaling import Scaler, column_moments
from newkind.numerics.whitening import Whitener

MEMORY_BYTES = 2**31  # a session's rows go to a temporary file when they would take more


class Space(NamedTuple):
    """Each view is scaled and, under adaptive, whitened and weighed. Then they are joined."""

    scalers: tuple[Scaler, ...]  # one per view
    whiteners: tuple[Whitener, ...]  # one per view, or none
    weights: np.ndarray  # each view's share of the squared distance

    @property
    def width(self) -> int:
        return sum(len(view.centre) for view in self.scalers) + len(self.whiteners)

    def transform(self, views: Iterable[Array], device: Device) -> Array:
        """(n, width) from one block of each view, on the device."""
        pieces = []
        for v, x in enumerate(views):
            x = self.scalers[v](x, device)
            if self.whiteners:
                whitener, gain = self.whiteners[v], float(self.weights[v]) ** 0.5
                x = whitener.polar(whitener.whiten(x, device), device, gain)
            pieces.append(x)
        return device.xp.concat(pieces, axis=1) if len(pieces) > 1 else pieces[0]

    def transform_all(
        self, views: dict[str, Any], device: Device, wanted: np.ndarray | None = None
    ) -> np.ndarray:
        """(n, width) from whole views. With the mask `wanted`, the other rows are left unset."""
        rows = allocate(count_rows(views), self.width)
        for part in blocks(len(rows)):
            if wanted is None or wanted[part].any():
                chosen = slice(None) if wanted is None else wanted[part]
                mapped = self.transform(read_views(views, part, device, chosen), device)
                rows[part][chosen] = device.get(mapped)
        return rows


def read_views(
    views: dict[str, Any], part: slice, device: Device, chosen: Any = slice(None)
) -> Iterator[Array]:
    """The `chosen` rows of one block of each view, on the device."""
    return (device.put(read_rows(name, view, part)[chosen]) for name, view in views.items())


def count_rows(views: dict[str, Any]) -> int:
    return next(iter(views.values())).shape[0]


def allocate(n_rows: int, width: int) -> np.ndarray:
    if 4 * n_rows * width <= MEMORY_BYTES:
        return np.empty((n_rows, width), np.float32)
    with TemporaryFile() as file:  # the mapping keeps it alive
        return np.memmap(file, np.float32, "w+", shape=(n_rows, width))


class Stacked:
    """Remembered rows above a view's, as one view that is read only where it is sliced."""

    def __init__(self, name: str, top: np.ndarray, view: Any) -> None:
        self.name, self.top, self.view = name, top, view
        self.shape = (len(top) + view.shape[0], top.shape[1])

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop = (max(end - len(self.top), 0) for end in (rows.start, rows.stop))
        if start == stop:
            return self.top[rows]
        return np.vstack([self.top[rows], read_rows(self.name, self.view, slice(start, stop))])


def gather(name: str, view: Any, index: np.ndarray) -> np.ndarray:
    """The rows at `index`, from a view that may only be sliced."""
    result, order = np.empty((len(index), view.shape[1]), np.float32), np.argsort(index)
    rising = index[order]
    for part in blocks(view.shape[0]):
        wanted = order[slice(*np.searchsorted(rising, [part.start, part.stop]))]
        if len(wanted):
            result[wanted] = read_rows(name, view, part)[index[wanted] - part.start]
    return result


def standardised(views: dict[str, Any]) -> tuple[Space, np.ndarray]:
    """The space of the k-PPCAs program, z-scores over the square root of d, and the rows in it."""
    widths = np.array([view.shape[1] for view in views.values()])
    rows, scalers = allocate(count_rows(views), widths.sum()), []
    for (name, view), own in zip(views.items(), np.split(rows, widths.cumsum(), 1), strict=False):
        for part in blocks(len(rows)):
            own[part] = read_rows(name, view, part)
        mean, spread = column_moments(own)
        scale = 1 / (np.where(spread > 0, spread, 1) * np.sqrt(widths.sum()))
        scalers.append(Scaler(mean.astype(np.float32), scale.astype(np.float32)))
        own -= scalers[-1].centre
        own *= scalers[-1].scale
    return Space(tuple(scalers), (), widths / widths.sum()), rows
