"""Feature files: `features` (n, d) float32, text columns that name the rows, and a record."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import h5py
import numpy as np

from newkind.storage import container

VERSION = 1


def write_features(
    path: container.AnyPath,
    blocks: Iterable[np.ndarray],
    *,
    dimensions: int,
    columns: Mapping[str, Sequence[str]],
    record: dict[str, Any],
) -> None:
    """Stream `blocks` of rows to `path`. `record` says what made them."""
    (n_rows,) = {len(column) for column in columns.values()}
    with container.create(path, "features", VERSION, record) as file:
        for name, column in columns.items():
            text = np.array(column, dtype=h5py.string_dtype())
            file.create_dataset(name, data=text, track_times=False)
        features = file.create_dataset("features", (n_rows, dimensions), "f4", track_times=False)
        written = 0
        for block in blocks:
            features[written : written + len(block)] = block
            written += len(block)
        if written != n_rows:
            raise RuntimeError(f"{written} vectors were produced for {n_rows} rows")


class FeatureFile:
    """A feature file, whose vectors stay on disk until they are sliced."""

    def __init__(self, path: container.AnyPath) -> None:
        self._file, self.record = container.open_checked(path, "features", VERSION)
        self.features = self._file["features"]

    def column(self, name: str) -> np.ndarray:
        return self._file[name].asstr()[()]
