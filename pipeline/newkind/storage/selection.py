"""Looking samples up by content hash in the feature files of several sessions and views."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from newkind.arrays import BLOCK_ROWS
from newkind.errors import NewkindError
from newkind.storage import layout
from newkind.storage.features import FeatureFile


class Rows:
    """Chosen rows of several files as one matrix, which is read only where it is sliced."""

    def __init__(self, files: Sequence[FeatureFile], file: np.ndarray, position: np.ndarray):
        self._files, self._file, self._position = files, file, position
        self.shape = (len(position), files[0].features.shape[1])

    def __getitem__(self, rows: slice) -> np.ndarray:
        file, position = self._file[rows], self._position[rows]
        result = np.empty((len(position), self.shape[1]), np.float32)
        # HDF5 reads a span far faster than a list of rows, so read nearby rows as one span.
        ends = np.flatnonzero(np.diff(file) | np.diff(position // BLOCK_ROWS)) + 1
        for run in np.split(np.arange(len(position)), ends) if len(position) else ():
            first, last = position[run[0]], position[run[-1]]
            span = self._files[file[run[0]]].features[first : last + 1]
            result[run] = span[position[run] - first]
        return result


class FeatureStore:
    def __init__(self, sessions: Sequence[str], views: Sequence[str]) -> None:
        opened = {v: [FeatureFile(layout.features(s, v)) for s in sessions] for v in views}
        self._files = {v: [f for f in files if len(f.features)] for v, files in opened.items()}
        self.records = {view: files[-1].record for view, files in self._files.items()}
        places = []
        for number, files in enumerate(zip(*self._files.values(), strict=True)):
            ids = files[0].column("id")
            if any(not np.array_equal(file.column("id"), ids) for file in files[1:]):
                raise _out_of_date()
            place = {"crop": files[0].column("crop").astype(int), "position": np.arange(len(ids))}
            places.append(
                pd.DataFrame({"id": pd.Series(ids, dtype=object), "file": number, **place})
            )
        self._places = pd.concat(places).drop_duplicates(["id", "crop"])

    def select(
        self, samples: pd.DataFrame, crops: bool = False
    ) -> tuple[pd.DataFrame, dict[str, Rows]]:
        """`samples` in storage order, and their views. With `crops`, labelled ones bring theirs."""
        rows = self._places.merge(samples, on="id")
        if (rows.crop == 0).sum() != len(samples):
            raise _out_of_date()
        rows = rows[(rows.crop == 0) | (rows.label != "" if crops else False)]
        file, position = rows.file.to_numpy(), rows.position.to_numpy()
        views = {view: Rows(files, file, position) for view, files in self._files.items()}
        return rows[samples.columns].reset_index(drop=True), views


def _out_of_date() -> NewkindError:
    return NewkindError("The feature files do not match the manifests. Run `dvc repro`.")
