"""Checking one session's input, and joining it to what the classifier remembers."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from newkind.arrays import as_labels
from newkind.errors import NewkindError, did_you_mean
from newkind.learning.inputs import check_same_kind
from newkind.learning.memory import Memory, content_keys, hashed
from newkind.learning.session import POOL, UNUSED, SessionData
from newkind.learning.space import Stacked, count_rows


def take_in(
    views: dict[str, Any],
    y: Any,
    known: list[Any],
    memory: Memory,
    *,
    ids: Any,
    groups: Any,
    refit: Iterable[Any],
    rejected: Iterable[tuple[Any, Any]],
    forget: Iterable[Any],
    crops_by_group: bool,
) -> SessionData:
    """The `known` classes that have no label in `memory` are frozen, unless `refit` names them."""
    n_rows, refit, forget = count_rows(views), _listed(refit), _listed(forget)
    labels, codes = as_labels(y, n_rows)
    present = labels.tolist()
    _check_classes(y, present, known, refit)
    classes = sorted({*known, *present})
    place = {name: k for k, name in enumerate(classes)}

    def places(names: list[Any]) -> np.ndarray:
        return np.array([place[name] for name in names], int)

    from_known = np.append(places(known), POOL)  # which a code of -1 finds
    old = memory._replace(
        codes=from_known[memory.codes], rejected_codes=from_known[memory.rejected_codes]
    )
    keys = content_keys(views) if ids is None else hashed(_per_row("ids", ids, n_rows))
    rejected = [(id_, name) for id_, name in rejected if name in place]
    new = Memory(
        views=views,
        keys=keys,
        groups=keys if groups is None else _group_keys(groups, keys),
        sessions=np.full(n_rows, memory.sessions.max(initial=-1) + 1),
        codes=np.append(places(present), POOL)[codes],
        rejected_keys=hashed(id_ for id_, _ in rejected),
        rejected_codes=places([name for _, name in rejected]),
    )
    image = new.keys if ids is not None else new.groups if crops_by_group else None
    own_originals = _originals(image, new.codes, unique=ids is not None)
    original = np.append(np.arange(len(old.keys)), len(old.keys) + own_originals)
    rows = _joined(old, new, hashed(forget), places(refit))
    frozen = np.setdiff1d(places(known), np.append(old.codes, places(refit)))
    return _with_frozen(rows, original, classes, known, frozen)


def _joined(old: Memory, new: Memory, forgotten: np.ndarray, refitted: np.ndarray) -> Memory:
    """The old rows, then the new. The latest word on a row stands, and the others go unused."""
    replaced = np.isin(old.keys, np.append(new.keys[new.codes >= 0], forgotten))
    stays = ~replaced & ~np.isin(old.codes, refitted)
    repeated = np.isin(new.keys, old.keys[stays])
    keys = np.append(old.keys, new.keys)
    codes = np.append(np.where(stays, old.codes, UNUSED), np.where(repeated, UNUSED, new.codes))

    # A label lifts an earlier rejection, and a rejection lifts a label.
    rejections = _pairs(old.rejected_keys, old.rejected_codes)
    if rejections:
        rejections -= _pairs(new.keys, new.codes)
    rejections |= _pairs(new.rejected_keys, new.rejected_codes)
    rejected_keys = np.array([key for key, _ in sorted(rejections)], np.uint64)
    for row in np.flatnonzero(np.isin(keys, rejected_keys)):
        if (keys[row].item(), codes[row]) in rejections:
            codes[row] = POOL

    stacked = {name: Stacked(name, top, new.views[name]) for name, top in old.views.items()}
    return Memory(
        views=stacked or new.views,
        keys=keys,
        groups=np.append(old.groups, new.groups),
        sessions=np.append(old.sessions, new.sessions),
        codes=codes,
        rejected_keys=rejected_keys,
        rejected_codes=np.array([code for _, code in sorted(rejections)], int),
    )


def _with_frozen(
    rows: Memory, original: np.ndarray, classes: list[Any], known: list[Any], frozen: np.ndarray
) -> SessionData:
    """Set the labels of `frozen` classes aside, and drop other classes that have no label left."""
    is_image = original == np.arange(len(original))
    counts = np.bincount(rows.codes[is_image & (rows.codes >= 0)], minlength=len(classes))
    codes = np.where(np.isin(rows.codes, frozen), UNUSED, rows.codes)
    remain = np.union1d(frozen, codes[codes >= 0])
    if not len(remain):
        raise NewkindError("The sessions so far have no labelled row. Label at least one class.")
    renumbered = np.append(np.cumsum(np.isin(np.arange(len(classes)), remain)) - 1, [UNUSED, POOL])
    applies = np.isin(rows.rejected_codes, remain)
    before = {name: k for k, name in enumerate(known)}
    return SessionData(
        rows=rows._replace(
            codes=renumbered[codes],
            rejected_keys=rows.rejected_keys[applies],
            rejected_codes=renumbered[rows.rejected_codes[applies]],
        ),
        classes=[classes[k] for k in remain],
        earlier=np.array([before.get(classes[k], -1) for k in remain]),
        fitted=np.flatnonzero(~np.isin(remain, frozen)),
        original=original,
        unused={classes[k]: int(counts[k]) for k in frozen if counts[k]},
    )


def _pairs(keys: np.ndarray, codes: np.ndarray) -> set[tuple[int, int]]:
    return set(zip(keys.tolist(), codes.tolist(), strict=True))


def _listed(values: Any) -> list[Any]:
    """A lone name as a list of one, and not as its letters."""
    return [values] if np.isscalar(values) else list(values)


def _check_classes(y: Any, present: list[Any], known: list[Any], refit: list[Any]) -> None:
    """Refuse classes of the session, or of `refit`, that do not suit the earlier ones."""
    if not known and present == [1] and {"-1", "-1.0"} & set(map(str, np.asarray(y, object).flat)):
        raise NewkindError(
            "The labels are -1 and 1, but -1 means unlabelled, so one class would be learnt. For "
            "two classes, use 0 and 1. For one class and unlabelled rows, mark those with None."
        )
    check_same_kind(known, present)
    for name in refit:
        if name not in known:
            remedy = (
                did_you_mean(name, map(str, known)) if known else "No class has been learnt yet."
            )
            raise NewkindError(f"refit names {name!r}, which is not an earlier class. {remedy}")
        if name not in present:
            raise NewkindError(f"refit names {name!r}, but this session labels no row with it.")


def _per_row(name: str, values: Any, n_rows: int) -> list[Any]:
    if np.shape(values) != (n_rows,):
        raise NewkindError(
            f"There are {n_rows} rows but {name} has shape {np.shape(values)}. Give one id per row."
        )
    return np.asarray(values, object).tolist()


def _group_keys(groups: Any, keys: np.ndarray) -> np.ndarray:
    """A row with no group is a group of its own."""
    names = [str(name) for name in _per_row("groups", groups, len(keys))]
    return np.where(np.isin(names, ["", "None", "nan", "<NA>"]), keys, hashed(names))


def _originals(image: np.ndarray | None, codes: np.ndarray, unique: bool) -> np.ndarray:
    """For each row, the first with its image and label.

    With `unique`, `image` holds ids, and each has one label. Groups join labelled rows only.
    """
    if image is None:
        return np.arange(len(codes))
    pairs = np.rec.fromarrays([image, codes])
    _, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
    if unique and len(twice := first[1:][image[first[1:]] == image[first[:-1]]]):
        raise NewkindError(
            f"Row {twice[0]} (counted from 0) has the id of another row, but not its label. "
            "Give rows the same id only if they are an image and its crops."
        )
    return np.where(unique | (codes >= 0), first[inverse], np.arange(len(codes)))


def name_vectors(
    name_features: Mapping[str, Mapping[Any, Any]],
    earlier: tuple[np.ndarray, ...],
    session: SessionData,
) -> tuple[np.ndarray, ...]:
    """Per view, (K, d) text vectors of the classes: as now given, as given earlier, or zeros."""
    views = session.rows.views
    vectors = {
        view: np.pad(old, ((0, 1), (0, 0)))[session.earlier]
        for view, old in zip(views, earlier, strict=True)
    }
    for view, by_class in name_features.items():
        if view not in views:
            raise NewkindError(
                f"name_features has no view {view!r} to go with. {did_you_mean(view, views)}"
            )
        for row, name in zip(vectors[view], session.classes, strict=True):
            vector = np.asarray(by_class.get(name, row), np.float32)
            if vector.shape != row.shape or not np.isfinite(vector).all():
                raise NewkindError(
                    f"name_features[{view!r}][{name!r}] is not {len(row)} finite numbers. "
                    "Embed the names with that view's own text tower."
                )
            row[:] = vector
    return tuple(vectors.values())
