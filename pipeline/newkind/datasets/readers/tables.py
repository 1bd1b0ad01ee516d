"""Tables of precomputed views: HDF5, .npz, .mat, or a folder with one CSV per view."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from newkind.arrays import as_labels, as_views, blocks, read_rows
from newkind.datasets.readers.label_files import is_test_split
from newkind.datasets.readers.view_csv import read_view_csv
from newkind.errors import NewkindError, suggest
from newkind.storage.sheets import tidy

LABEL_FILE = "labels.csv"
LABEL_VARIABLES = ("label", "labels", "y", "truth", "gt", "gnd", "truelabel")


@dataclass(frozen=True)
class Table:
    views: dict[str, Any]  # (n, d) each, dense or sparse
    names: list[str]  # (n,) sample ids; row numbers where the file has none
    labels: np.ndarray  # (n,) indices into `classes`, -1 where unlabelled
    classes: list[str]
    is_test: np.ndarray  # (n,)
    has_ids: bool
    headings: dict[str, list[str]]  # of the views that have a header row

    def view(self, name: str) -> Any:
        if name not in self.views:
            raise NewkindError(
                f"The table has no view {name!r}. Correct `views` in params.yaml. "
                + suggest(name, self.views)
            )
        return self.views[name]

    def rows_of(self, names: Iterable[str], digests: Iterable[str]) -> np.ndarray:
        """Where these samples are, provided that they still have these content hashes."""
        row_of = {name: row for row, name in enumerate(self.names)}
        rows = np.array([row_of.get(name, 0) for name in names], int)
        if self.digests(rows) != list(digests):
            raise NewkindError("The table has changed since it was indexed. Run `dvc repro`.")
        return rows

    def record(self, name: str) -> dict[str, Any]:
        """What a feature file says of the view that it was copied from."""
        space = {"library": "table", "name": name, "dimensions": self.view(name).shape[1]}
        return {"backbone": space, "headings": self.headings.get(name, [])}

    def digests(self, rows: np.ndarray) -> list[str]:
        """Content hashes. Equal rows differ by their id, or by how many came before them."""
        hashes = [hashlib.sha256() for _ in self.names]
        for name, view in sorted(self.views.items()):
            for block in blocks(len(hashes)):
                for digest, vector in zip(hashes[block], read_rows(name, view, block), strict=True):
                    digest.update(vector.tobytes())
        seen: Counter[bytes] = Counter()
        for name, digest in zip(self.names, hashes, strict=True):
            values = digest.digest()
            seen[values] += 1
            digest.update((name if self.has_ids else str(seen[values])).encode())
        return [hashes[row].hexdigest() for row in rows]


def check_same_columns(
    first: dict[str, Any], later: dict[str, Any], view: str, session: str
) -> None:
    """Refuse a view whose `Table.record` shows other columns than an earlier one's."""
    widths = [record["backbone"]["dimensions"] for record in (later, first)]
    if widths[0] != widths[1]:
        raise NewkindError(
            f"The view {view!r} has {widths[0]} columns in session {session!r}, but {widths[1]} "
            "in an earlier one. Give it the same columns throughout."
        )
    for own, wanted in zip(later.get("headings", ()), first.get("headings", ()), strict=False):
        if own != wanted:
            raise NewkindError(
                f"In session {session!r}, the view {view!r} has the column {own!r} where an "
                f"earlier session has {wanted!r}. Give it the same columns, in the same order."
            )


def is_table_file(path: Path) -> bool:
    return path.suffix.lower() in _READERS and not path.is_dir()


def view_files(folder: Path, labels: Path | None = None) -> list[Path]:
    """The CSV files in `folder` that hold views, rather than labels."""
    return sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in (".csv", ".tsv")
        and not file.name.startswith((".", "~$"))
        and file.name.lower() != LABEL_FILE
        and not (labels and labels.exists() and file.samefile(labels))
    )


def read_table(path: Path, labels: Path | None = None) -> Table:
    """Read a table whole. `labels` names a label file that may lie among a folder's views."""
    if not path.exists():
        raise NewkindError(f"The table {path} does not exist. Put it back, or correct its path.")
    headings: dict[str, list[str]] = {}
    if path.is_dir():
        variables, headings = _read_csv_views(view_files(path, labels))
    else:
        try:
            variables = _READERS[path.suffix.lower()](path)
        except Exception as error:  # each library has its own errors for a broken file
            raise NewkindError(
                f"{path} cannot be read as a {path.suffix} file ({error}). "
                "Save it again, with numbers and text but no Python objects: y.astype(str)."
            ) from error
    try:
        return _table(variables, headings)
    except NewkindError as error:
        raise NewkindError(f"{path}: {error}") from error


def _read_hdf5(path: Path) -> dict[str, Any]:
    with h5py.File(path, "r") as file:
        items = [*file.items(), *file.get("views", {}).items()]
        return {name: item[()] for name, item in items if isinstance(item, h5py.Dataset)}


def _read_npz(path: Path) -> dict[str, Any]:
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def _read_mat(path: Path) -> dict[str, Any]:
    from pymatreader import read_mat

    variables = {}
    for name, value in sorted(read_mat(path).items()):
        cells = value if isinstance(value, list) else []
        if cells and name.lower() in LABEL_VARIABLES and np.ndim(cells[0]) == 1:
            variables[name] = cells[0]  # some collections repeat the labels once per view
        elif any(_is_matrix(cell) for cell in cells):
            # The reader drops the second axis of a view with one column.
            views = [cell[:, None] if np.ndim(cell) == 1 else cell for cell in cells]
            prefix = f"{name}_view" if "view1" in variables else "view"
            variables |= {f"{prefix}{i}": view for i, view in enumerate(views, start=1)}
        elif not name.startswith("__"):
            variables[name] = value
    return variables


_READERS = {".h5": _read_hdf5, ".hdf5": _read_hdf5, ".npz": _read_npz, ".mat": _read_mat}


def _read_csv_views(files: list[Path]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The files joined by sample id, in the first one's order, and their headings."""
    read = {file: read_view_csv(file) for file in files}
    names = read[files[0]].ids
    variables: dict[str, Any] = {"id": names}
    for file, (ids, values, _) in read.items():
        if unmatched := sorted(set(ids) ^ set(names)):
            raise NewkindError(
                f"{file} has {len(ids)} samples and {files[0]} has {len(names)}; "
                f"{unmatched[0]!r} is in only one of them. "
                "Give every view one row per sample, with the same ids in its first column."
            )
        row_of = {name: row for row, name in enumerate(ids)}
        variables[f"views/{file.stem}"] = values[[row_of[name] for name in names]]
    return variables, {file.stem: view.headings for file, view in read.items() if view.headings}


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biuf"


def _table(variables: Mapping[str, Any], headings: dict[str, list[str]]) -> Table:
    def column(*names: str) -> np.ndarray | None:
        found = {key.lower(): value for key, value in variables.items()}
        name = next((name for name in names if name in found), None)
        return None if name is None else np.atleast_1d(np.squeeze(found[name]))

    y = column(*LABEL_VARIABLES)
    matrices = {
        name.removeprefix("views/"): value
        for name, value in variables.items()
        if _is_matrix(value) and name.lower() not in (*LABEL_VARIABLES, "id")
    }
    if not matrices:
        raise NewkindError("it holds no view. Save each view as a numeric matrix.")
    views = as_views(_upright(matrices, None if y is None else len(y)))
    n_rows = next(iter(views.values())).shape[0]
    for name, view in views.items():
        for block in blocks(n_rows):
            read_rows(name, view, block)  # refuses NaN

    if y is not None and y.dtype.kind in "SU":  # MATLAB pads the rows of a character matrix
        y = np.array([tidy(label) for label in _texts(y, len(y))])
    classes, labels = as_labels(np.full(n_rows, -1) if y is None else y, n_rows)
    class_names = column("class_names")
    if class_names is not None and classes.dtype.kind == "i":
        if classes.min() < 0 or classes.max() >= len(class_names):
            raise NewkindError("its labels do not index `class_names`. Number classes from 0.")
        classes = class_names[classes]
    ids = _texts(column("id", "path"), n_rows)
    names = ids or [str(row) for row in range(n_rows)]
    if len(set(names)) < n_rows or "" in names:
        raise NewkindError("its sample ids are not all distinct. Give each row an id of its own.")
    splits = _texts(column("split"), n_rows) or [""] * n_rows
    is_test = np.array([is_test_split(split, "`split`") for split in splits])
    return Table(views, names, labels, _texts(classes, len(classes)), is_test, bool(ids), headings)


def _upright(matrices: dict[str, Any], n_rows: int | None) -> dict[str, Any]:
    """Samples as rows, where MATLAB users often have them as columns."""
    shapes = [matrix.shape for matrix in matrices.values()]
    if n_rows is None:
        shared = set.intersection(*(set(shape) for shape in shapes))
        n_rows = next((size for size in shapes[0] if size in shared), shapes[0][0])
    # A square view could lie either way, so it follows the others.
    oblong = [shape for shape in shapes if shape[0] != shape[1]]
    columns_are_samples = bool(oblong) and all(shape[1] == n_rows for shape in oblong)
    return {
        name: matrix.T
        if matrix.shape[1] == n_rows and (columns_are_samples or matrix.shape[0] != n_rows)
        else matrix
        for name, matrix in matrices.items()
    }


def _texts(values: np.ndarray | None, expected: int) -> list[str]:
    if values is None:
        return []
    if len(values) != expected:
        raise NewkindError(
            f"it has {expected} rows but {len(values)} ids or splits. Give one for each row."
        )
    return [v.decode() if isinstance(v, bytes) else str(v) for v in values.tolist()]
