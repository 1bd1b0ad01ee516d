"""The forms in which callers hand over views and labels, brought to one form."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from newkind.errors import NewkindError

BLOCK_ROWS = 4096
# What astype(str) makes of each way to say "no label", and the word itself.
NO_LABEL = {"", "-1", "-1.0", "None", "nan", "<NA>", "unlabelled", "unlabeled"}
LARGEST = 1e15  # sums of the squares of larger values would overflow float32


def named_views(views: Any) -> dict[str, Any]:
    """One (n, d) matrix, a list of them or {name: matrix}. Unnamed ones become view1, view2..."""
    if isinstance(views, Mapping):
        return {str(name): view for name, view in views.items()}
    several = isinstance(views, list | tuple) and (not views or np.ndim(views[0]) != 1)
    return {f"view{i}": view for i, view in enumerate(views if several else [views], start=1)}


def as_views(views: Any) -> dict[str, Any]:
    """Name the views and check their shapes, without reading them.

    Arrays, sparse matrices and on-disk datasets are passed through; read them with `read_rows`.
    """
    named = {name: _as_matrix(name, view) for name, view in named_views(views).items()}
    if not named:
        raise NewkindError("No views were given. Pass an (n, d) array, a list or a dict of them.")
    if len({view.shape[0] for view in named.values()}) > 1:
        lengths = ", ".join(f"{name} has {view.shape[0]}" for name, view in named.items())
        raise NewkindError(
            f"The views differ in their number of rows: {lengths}. "
            "Give every view one row per sample, in the same order."
        )
    return named


def aligned(views: Any, *columns: Any) -> tuple[Any, list[Any]]:
    """`views` and per-row `columns`, with those that pandas indexes in the first one's order."""
    named = named_views(views)
    indexes = [item.index for item in (*named.values(), *columns) if hasattr(item, "loc")]

    def ordered(item: Any) -> Any:
        if not hasattr(item, "loc") or item.index.equals(first := indexes[0]):
            return item
        if len(item) != len(first):
            return item  # refused for its length, later
        if first.is_unique and item.index.is_unique and item.index.isin(first).all():
            return item.loc[first]
        raise NewkindError(
            "The data frames or series have different indexes, so their rows cannot be paired. "
            "Give them the same index or, to pair rows by position, pass .to_numpy()."
        )

    if len(indexes) < 2:
        return views, list(columns)
    named = {name: ordered(view) for name, view in named.items()}
    return named if isinstance(views, Mapping) else list(named.values()), [*map(ordered, columns)]


def _from_torch(values: Any) -> Any:
    """A tensor as an array, whatever its device, precision or gradient."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    return (values.float() if values.is_floating_point() else values).numpy()


def _as_matrix(name: str, view: Any) -> Any:
    view = _from_torch(view)
    if hasattr(view, "tocsr"):
        view = view.tocsr()
    elif hasattr(view, "to_numpy") or not hasattr(view, "shape") or _holds_objects(view):
        try:
            view = np.asarray(view, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise NewkindError(
                f"View {name!r} is not a table of numbers ({error}). Remove ids and text from it."
            ) from error
    if len(view.shape) != 2 or view.shape[1] == 0:
        raise NewkindError(
            f"View {name!r} has shape {tuple(view.shape)}. "
            "Give it one row per sample and at least one column."
        )
    return view


def _holds_objects(view: Any) -> bool:
    return isinstance(view, np.ndarray) and view.dtype.kind in "OSU"


def blocks(n_rows: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    """Consecutive slices that cover `n_rows` rows."""
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def read_rows(name: str, view: Any, rows: slice = slice(None)) -> np.ndarray:
    """Rows of a view as dense, finite float32. The result may share memory with the view."""
    block = view[rows]
    with np.errstate(over="ignore"):
        block = np.asarray(block.toarray() if hasattr(block, "toarray") else block, np.float32)
    if not -LARGEST <= block.min(initial=0) <= block.max(initial=0) <= LARGEST:
        row, column = np.argwhere(~(abs(block) <= LARGEST))[0]
        fault = (
            f"a value beyond {LARGEST:g}" if np.isfinite(block[row, column]) else "NaN or infinity"
        )
        raise NewkindError(
            f"View {name!r} holds {fault}, first at row {row + (rows.start or 0)}, column {column} "
            "(counted from 0). Fill in or drop missing values, and rescale huge ones."
        )
    return block


def as_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes (all integers or all strings) and each row's index into them.

    A row labelled -1, None, NaN or "" is unlabelled and gets the index -1.
    """
    y = _from_torch(y)
    if hasattr(y, "isna"):  # pandas has missing values of its own
        y = np.where(y.isna(), np.array(None), np.asarray(y, dtype=object))
    labels = y if isinstance(y, np.ndarray) else np.asarray(y, dtype=object)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise NewkindError(
            f"There are {n_rows} rows but the labels have shape {labels.shape}. "
            "Give one label per row, and -1 where a row has none."
        )
    values = labels.ravel().tolist()
    cleaned = {value: _clean_label(value) for value in set(values)}
    names = set(cleaned.values()) - {None}
    if len({type(name) for name in names}) > 1:
        raise NewkindError("The labels mix integers and strings. Use one kind for all classes.")
    classes = sorted(names)
    position = {name: i for i, name in enumerate(classes)}
    index = {value: position.get(name, -1) for value, name in cleaned.items()}
    return np.array(classes), np.fromiter((index[value] for value in values), np.int64, n_rows)


def _clean_label(value: Any) -> Any:
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        return None if value in NO_LABEL else str(value)
    if str(value) in NO_LABEL:
        return None
    if isinstance(value, Real) and float(value).is_integer():
        return int(value)  # type: ignore[call-overload]
    raise NewkindError(f"The label {value!r} is not a class. Use integers or strings.")
