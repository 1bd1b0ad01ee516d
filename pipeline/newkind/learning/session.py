"""One session's input, checked and sorted into labelled rows and the pool."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from newkind.arrays import as_labels
from newkind.errors import NewkindError, suggest


class Session(NamedTuple):
    views: dict[str, Any]
    classes: list[Any]  # all that are known after this session, the earlier ones first
    fitted: np.ndarray  # places in `classes` of those to fit now
    labelled: list[np.ndarray]  # the rows of each of those
    pool: np.ndarray
    original: np.ndarray  # for each row, the first row that shows the same image
    unused: dict[Any, int]  # labelled images of frozen classes
    names: list[np.ndarray]  # per view, a text vector for each class to fit (or zeros)

    @property
    def frozen(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.classes)), self.fitted)

    def originals(self, index: np.ndarray) -> np.ndarray:
        return index[self.original[index] == index]


def prepare(
    views: dict[str, Any],
    y: Any,
    known: list[Any],
    groups: Any,
    refit: Iterable[Any],
    name_features: Mapping[str, Mapping[Any, Any]] | None,
) -> Session:
    n_rows = next(iter(views.values())).shape[0]
    present, codes = as_labels(y, n_rows)
    rows_of = dict(zip(present.tolist(), members_of(codes, len(present)), strict=True))
    if not known and not rows_of:
        raise NewkindError("The first session has no labelled row. Label at least one class.")
    if len({isinstance(name, str) for name in [*known, *rows_of]}) > 1:
        raise NewkindError(
            f"Earlier classes look like {known[0]!r} and this session's like {present[0].item()!r}."
            " Use integers throughout, or strings throughout."
        )
    refit = [refit] if np.isscalar(refit) else list(refit)
    for name in refit:
        if name not in known:
            remedy = suggest(name, map(str, known)) if known else "No class has been learnt yet."
            raise NewkindError(f"refit names {name!r}, which is not an earlier class. {remedy}")
        if name not in rows_of:
            raise NewkindError(f"refit names {name!r}, but this session labels no row with it.")

    original = _originals(groups, codes)
    frozen = set(known) - set(refit)
    classes = list(dict.fromkeys([*known, *rows_of]))
    fitted = {i: name for i, name in enumerate(classes) if name not in frozen}
    return Session(
        views,
        classes,
        np.array(list(fitted), int),
        [rows_of[name] for name in fitted.values()],
        np.flatnonzero(codes < 0),
        original,
        {name: len(set(original[rows])) for name, rows in rows_of.items() if name in frozen},
        _name_vectors(name_features or {}, views, list(fitted.values())),
    )


def members_of(codes: np.ndarray, size: int) -> list[np.ndarray]:
    """For each code from 0 to `size` - 1, the places that hold it."""
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(size + 1))
    return [order[bounds[k] : bounds[k + 1]] for k in range(size)]


def _originals(groups: Any, codes: np.ndarray) -> np.ndarray:
    original = np.arange(len(codes))
    if groups is None:
        return original
    if np.shape(groups) != codes.shape:
        raise NewkindError(
            f"There are {len(codes)} rows but groups has shape {np.shape(groups)}. "
            "Give one id per row."
        )
    first: dict[Any, int] = {}
    labelled = np.flatnonzero(codes >= 0)
    keys = zip(np.asarray(groups)[labelled].tolist(), codes[labelled].tolist(), strict=True)
    original[labelled] = [
        first.setdefault(key, row) for key, row in zip(keys, labelled.tolist(), strict=True)
    ]
    return original


def _name_vectors(
    name_features: Mapping[str, Mapping[Any, Any]], views: dict[str, Any], classes: list[Any]
) -> list[np.ndarray]:
    vectors = {view: np.zeros((len(classes), x.shape[1]), np.float32) for view, x in views.items()}
    for view, by_class in name_features.items():
        if view not in views:
            raise NewkindError(
                f"name_features has no view {view!r} to go with. {suggest(view, views)}"
            )
        for row, name in zip(vectors[view], classes, strict=True):
            vector = np.asarray(by_class.get(name, row), np.float32)
            if vector.shape != row.shape or not np.isfinite(vector).all():
                raise NewkindError(
                    f"name_features[{view!r}][{name!r}] is not {len(row)} finite numbers. "
                    "Embed the names with that view's own text tower."
                )
            row[:] = vector
    return list(vectors.values())
