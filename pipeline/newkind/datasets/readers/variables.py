"""Telling which of a table file's variables are views, and which are labels, ids and splits."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from newkind.arrays import as_labels, as_views, blocks, read_rows
from newkind.datasets import vocabulary as words
from newkind.errors import NewkindError
from newkind.storage.sheets import heading, tidy

_ID_WORDS = ("id", "path", "ids", "paths", *words.ID_WORDS)
_GROUP_WORDS = (*words.GROUP_WORDS, "groups")


class Variables(NamedTuple):
    """The first fields of a `Table`."""

    views: dict[str, Any]
    names: list[str]
    labels: np.ndarray
    classes: list[str]
    is_test: np.ndarray
    groups: list[str]
    has_ids: bool


def is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biuf"


def interpret(variables: Mapping[str, Any]) -> Variables:
    """Sort named arrays into views and what is said of the rows. Labels are never a view."""
    _check_one_split(variables)
    matrices = {
        name.removeprefix("views/"): value
        for name, value in variables.items()
        if is_matrix(value) and (name.startswith("views/") or not _is_annotation(name, value))
    }
    if not matrices:
        raise NewkindError("it holds no view. Save each view as a numeric matrix.")
    others = {heading(name): value for name, value in variables.items() if name not in matrices}
    y = _labels(others, {size for matrix in matrices.values() for size in matrix.shape})
    views = as_views(_upright(matrices, None if y is None else len(y)))
    n_rows = next(iter(views.values())).shape[0]
    for name, view in views.items():
        for block in blocks(n_rows):
            read_rows(name, view, block)  # refuses NaN

    def column(*names: str) -> np.ndarray | None:
        name = next((name for name in names if name in others), None)
        return None if name is None else np.atleast_1d(np.squeeze(others[name]))

    def per_row(*names: str) -> np.ndarray | None:
        return column(*(name for name in names if np.size(others.get(name, ())) == n_rows))

    classes, labels = as_labels(np.full(n_rows, -1) if y is None else y, n_rows)
    class_names = column(*words.CLASS_NAMES_WORDS)
    if class_names is not None and classes.dtype.kind == "i":
        if classes.min() < 0 or classes.max() >= len(class_names):
            raise NewkindError("its labels do not index `class_names`. Number classes from 0.")
        classes = class_names[classes]
    ids = _texts(column("id", "path"), n_rows) or _texts(per_row(*_ID_WORDS), n_rows)
    names = ids or [str(row) for row in range(n_rows)]
    if len(set(names)) < n_rows or "" in names:
        raise NewkindError("its sample ids are not all distinct. Give each row an id of its own.")
    splits = _texts(column("split"), n_rows) or [""] * n_rows
    is_test = np.array([words.is_test_split(tidy(split), "`split`") for split in splits])
    groups = _texts(per_row(*_GROUP_WORDS), n_rows) or [""] * n_rows
    groups = ["" if group in words.MISSING else group for group in groups]
    class_texts = _texts(classes, len(classes))
    return Variables(views, names, labels, class_texts, is_test, groups, bool(ids))


def _check_one_split(variables: Mapping[str, Any]) -> None:
    """`X_train` and `X_test` of equal length would pass for two views of the same samples."""
    for name in variables:
        other = name.replace("train", "test").replace("Train", "Test")
        if other != name and other in variables and is_matrix(variables[name]):
            raise NewkindError(
                f"it holds {name} and {other} apart. Stack them into one matrix, likewise their "
                "labels, and add a variable `split` that says train or test for each row."
            )


def _is_annotation(name: str, matrix: Any) -> bool:
    if 1 in matrix.shape:
        about_rows = ("split", "index", "idx", "fold", *_GROUP_WORDS, *_ID_WORDS)
        return words.mentions_label(name) or heading(name) in about_rows
    return words.mentions_label(name) and bool(np.isin(_dense(matrix), (-1, 0, 1)).all())


def _dense(value: Any) -> np.ndarray:
    return value.toarray() if hasattr(value, "toarray") else np.asarray(value)


def _labels(others: Mapping[str, Any], lengths: set[int]) -> np.ndarray | None:
    """The best-named variable of labels, as a vector. `lengths` are the possible row counts."""
    named = [w for w in words.LABEL_WORDS if w in others] + [n for n in others if "onehot" in n]
    found = [np.atleast_1d(np.squeeze(_dense(others[name]))) for name in named]
    y = next((y for y in found if lengths & set(y.shape)), found[0] if found else None)
    if y is None:
        return None
    if y.ndim == 2:
        ones = (y if len(y) >= y.shape[1] else y.T) == 1
        if ones.sum(axis=1).max() != 1:
            raise NewkindError("its labels are a matrix, but not one-hot. Give one label per row.")
        return np.where(ones.any(axis=1), ones.argmax(axis=1), -1)
    if y.dtype.kind in "SUO" and isinstance(y[0], str | bytes):
        texts = map(tidy, _texts(y, len(y)))  # MATLAB pads the rows of a character matrix
        return np.array(["" if words.is_unlabelled(text) else text for text in texts])
    two_signs = y.dtype.kind in "if" and set(np.unique(y)) == {-1, 1}
    # A few labels of class 1 beside a larger pool are an ordinary session.
    if two_signs and np.sum(y == 1) >= min(np.sum(y == -1), 50):
        raise NewkindError(
            "its labels are -1 and +1, but -1 means unlabelled. Number two classes 0 and 1. "
            "If it has one class only, give that class another number."
        )
    return y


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
