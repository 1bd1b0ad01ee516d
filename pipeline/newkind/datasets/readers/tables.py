"""Tables of precomputed views: HDF5, .npz, .mat, or a folder with one CSV per view."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from newkind.arrays import blocks, read_rows
from newkind.datasets.groups import TWINS
from newkind.datasets.readers.variables import interpret, is_matrix
from newkind.datasets.readers.view_csv import read_view_csv
from newkind.datasets.vocabulary import LABEL_WORDS, plain_number
from newkind.errors import NewkindError, did_you_mean
from newkind.storage.sheets import heading


@dataclass(frozen=True)
class Table:
    """Views of the same samples, and what their file says of each sample."""

    views: dict[str, Any]  # (n, d) each, dense or sparse
    names: list[str]  # (n,) sample ids; row numbers where the file has none
    labels: np.ndarray  # (n,) indices into `classes`, -1 where unlabelled
    classes: list[str]
    is_test: np.ndarray  # (n,)
    groups: list[str]  # (n,), "" for none
    has_ids: bool
    headings: dict[str, list[str]]  # of the views that have a header row
    whole: bool = True  # False if only one of its views was read

    def view(self, name: str) -> Any:
        if name not in self.views:
            raise NewkindError(
                f"The table has no view {name!r}. Correct `views` in params.yaml. "
                + did_you_mean(name, self.views)
            )
        return self.views[name]

    def rows_of(self, names: Iterable[str], digests: Iterable[str]) -> np.ndarray:
        """Where these samples are, provided that they still have these content hashes."""
        row_of = {name: row for row, name in enumerate(self.names)}
        rows = np.array([row_of.get(name, -1) for name in names], int)
        if (rows < 0).any() or (self.whole and self.digests(rows) != list(digests)):
            raise NewkindError("The table has changed since it was indexed. Run `dvc repro`.")
        return rows

    def record(self, name: str) -> dict[str, Any]:
        """What a feature file says of the view that it was copied from."""
        space = {"library": "table", "name": name, "dimensions": self.view(name).shape[1]}
        return {"backbone": space, "headings": self.headings.get(name, [])}

    def digests(self, rows: np.ndarray) -> list[str]:
        """Content hashes. Equal rows differ by their id, or by how many came before them."""
        hashes = [digest.copy() for digest in self._hashes]
        seen: Counter[bytes] = Counter()
        for name, digest in zip(self.names, hashes, strict=True):
            values = digest.digest()
            seen[values] += 1
            digest.update((name if self.has_ids else str(seen[values])).encode())
        return [hashes[row].hexdigest() for row in rows]

    def twins(self) -> list[str]:
        """For each row, a name that it shares with the rows of equal values, whatever their ids."""
        return [TWINS + digest.hexdigest()[:16] for digest in self._hashes]

    @cached_property
    def _hashes(self) -> list[Any]:
        hashes = [hashlib.sha256() for _ in self.names]
        for name, view in sorted(self.views.items()):
            for block in blocks(len(hashes)):
                for digest, vector in zip(hashes[block], read_rows(name, view, block), strict=True):
                    digest.update(vector.tobytes())
        return hashes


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
        and file.stem.lower() != "labels"
        and not (labels and labels.exists() and file.samefile(labels))
    )


def read_table(path: Path, labels: Path | None = None, only: str | None = None) -> Table:
    """Read a table. `labels` names a label file that may lie among a folder's views.

    With `only`, a folder's other views are left unread, and the rows' hashes cannot be checked.
    """
    if not path.exists():
        raise NewkindError(f"The table {path} does not exist. Put it back, or correct its path.")
    headings: dict[str, list[str]] = {}
    whole = True
    if path.is_dir():
        files = view_files(path, labels)
        wanted = [file for file in files if file.stem == only] or files
        (variables, headings), whole = _read_csv_views(wanted), wanted == files
    else:
        try:
            variables = _READERS[path.suffix.lower()](path)
        except Exception as error:  # each library has its own errors for a broken file
            raise NewkindError(
                f"{path} cannot be read as a {path.suffix} file ({error}). "
                "Save it again, with numbers and text but no Python objects: y.astype(str)."
            ) from error
    try:
        return Table(**interpret(variables)._asdict(), headings=headings, whole=whole)
    except NewkindError as error:
        raise NewkindError(f"{path}: {error}") from error


def changed_since(path: Path, record: Path) -> bool:
    """Whether a table, or any file in its folder, was written after the file `record`."""
    files = [path, *path.iterdir()] if path.is_dir() else [path]
    return any(file.stat().st_mtime > record.stat().st_mtime for file in files if file.exists())


def id_spellings(ids: Sequence[str]) -> Callable[[str], str]:
    """A function from a name to the one id that it means: 1 is 001 after a spreadsheet."""
    counts = Counter(map(plain_number, ids))
    by_number = {plain_number(id_): id_ for id_ in ids if counts[plain_number(id_)] == 1}
    return lambda name: by_number.get(plain_number(name), name)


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
        if cells and heading(name) in LABEL_WORDS and np.ndim(cells[0]) == 1:
            variables[name] = cells[0]  # some collections repeat the labels once per view
        elif any(is_matrix(cell) for cell in cells):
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
    spelling = id_spellings(names)
    variables: dict[str, Any] = {"id": names}
    for file, (ids, values, _) in read.items():
        ids = [spelling(name) for name in ids]
        if unmatched := sorted(set(ids) ^ set(names)):
            raise NewkindError(
                f"{file} has {len(ids)} samples and {files[0]} has {len(names)}; "
                f"{unmatched[0]!r} is in only one of them. "
                "Give every view one row per sample, with the same ids in its first column."
            )
        row_of = {name: row for row, name in enumerate(ids)}
        variables[f"views/{file.stem}"] = values[[row_of[name] for name in names]]
    return variables, {file.stem: view.headings for file, view in read.items() if view.headings}
