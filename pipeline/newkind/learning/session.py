"""One session's input, checked and joined to what the classifier remembers."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from newkind.arrays import as_labels
from newkind.errors import NewkindError, did_you_mean
from newkind.learning.memory import Memory, content_keys, hashed
from newkind.learning.space import Stacked, count_rows

POOL, UNUSED = -1, -2  # the codes of rows that belong to no class being fitted


class SessionData(NamedTuple):
    """All the rows in hand: the remembered ones, then the session's own."""

    rows: Memory  # its codes are places in `classes`
    classes: list[Any]  # all that are known after this session, sorted
    earlier: np.ndarray  # (K,) each one's place among the earlier classes, or -1
    fitted: np.ndarray  # places in `classes` of those to fit now; the others are frozen
    original: np.ndarray  # for each row, the first row that shows the same image
    unused: dict[Any, int]  # labelled images of frozen classes
    names: tuple[np.ndarray, ...] = ()  # per view, (K, d) text vectors, or zeros

    @property
    def frozen(self) -> np.ndarray:
        """The frozen classes' places among the earlier ones."""
        return np.delete(self.earlier, self.fitted)

    @property
    def labelled(self) -> list[np.ndarray]:
        members = members_of(self.rows.codes, len(self.classes))
        return [members[k] for k in self.fitted]

    def images(self) -> np.ndarray:
        """The rows to learn from, without crops, in an order that does not follow the input's."""
        order = np.lexsort((self.rows.codes, self.rows.keys))
        return order[(self.original[order] == order) & (self.rows.codes[order] != UNUSED)]

    def fitted_first(self, codes: np.ndarray) -> np.ndarray:
        """Places in `classes` as places in a list of the fitted classes, then the frozen ones."""
        order = np.append(self.fitted, np.delete(np.arange(len(self.classes)), self.fitted))
        return np.append(np.argsort(order), [UNUSED, POOL])[codes]

    def merged(self, earlier: Any, fitted: Any) -> Any:
        """A tuple of per-class arrays for `classes`, from the earlier and the fitted classes'."""
        order = self.fitted_first(np.arange(len(self.classes)))
        pairs = zip(fitted, earlier, strict=True)
        return type(fitted)(*(np.concatenate([a, b[self.frozen]])[order] for a, b in pairs))

    def rejections(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places in `rows`, and a class that each is not of, counted with the fitted ones first."""
        keys = self.rows.keys[rows]
        order = np.argsort(keys)
        found = np.isin(self.rows.rejected_keys, keys)
        places = order[np.searchsorted(keys[order], self.rows.rejected_keys[found])]
        return places, self.fitted_first(self.rows.rejected_codes[found])


def prepare(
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
    """The earlier classes that have no label in `memory` are frozen, unless `refit` names them."""
    n_rows = count_rows(views)
    present, codes = as_labels(y, n_rows)
    if not known and present.tolist() == [1] and "-1" in map(_whole, np.asarray(y, object).flat):
        raise NewkindError(
            "The labels are -1 and 1, but -1 means unlabelled, so one class would be learnt. For "
            "two classes, use 0 and 1. For one class and unlabelled rows, mark those with None."
        )
    refit = _checked_classes(present.tolist(), known, refit)
    names = sorted({*known, *present.tolist()})
    place = {name: k for k, name in enumerate(names)}
    codes = np.array([*(place[name] for name in present.tolist()), POOL])[codes]
    from_known = np.array([*(place[name] for name in known), POOL])
    old_codes, refitted = from_known[memory.codes], [place[name] for name in refit]

    own_keys = content_keys(views) if ids is None else hashed(_per_row("ids", ids, n_rows))
    own_groups = own_keys if groups is None else _group_keys(groups, own_keys)
    image = own_keys if ids is not None else own_groups if crops_by_group else None
    original = _originals(image, codes, unique=ids is not None)

    # The latest word on a row stands: a label lifts a rejection, and a rejection lifts a label.
    said = set(zip(memory.rejected_keys.tolist(), from_known[memory.rejected_codes], strict=True))
    said -= set(zip(own_keys.tolist(), codes.tolist(), strict=True)) if said else set()
    said |= {(hashed([id_]).item(), place[name]) for id_, name in rejected if name in place}
    replaced = np.isin(memory.keys, np.append(own_keys[codes >= 0], hashed(forget)))
    stays = ~replaced & ~np.isin(old_codes, refitted)
    repeated = np.isin(own_keys, memory.keys[stays])
    keys = np.append(memory.keys, own_keys)
    codes = np.append(np.where(stays, old_codes, UNUSED), np.where(repeated, UNUSED, codes))
    for row in np.flatnonzero(np.isin(keys, np.array([key for key, _ in said], np.uint64))):
        codes[row] = POOL if (keys[row].item(), codes[row]) in said else codes[row]
    original = np.append(np.arange(len(old_codes)), len(old_codes) + original)

    frozen = np.setdiff1d(from_known[:-1], np.append(old_codes, refitted))
    images = original == np.arange(len(codes))
    counts = np.bincount(codes[images & (codes >= 0)], minlength=len(names))
    codes[np.isin(codes, frozen)] = UNUSED
    remain = np.union1d(frozen, codes[codes >= 0])  # a class goes with its last label
    if not len(remain):
        raise NewkindError("The sessions so far have no labelled row. Label at least one class.")
    renumbered = np.append(np.cumsum(np.isin(np.arange(len(names)), remain)) - 1, [UNUSED, POOL])
    pairs = np.array(sorted(pair for pair in said if pair[1] in remain), object).reshape(-1, 2)
    if memory.views:
        views = {name: Stacked(name, memory.views[name], view) for name, view in views.items()}
    rows = Memory(
        views,
        keys,
        np.append(memory.groups, own_groups),
        np.append(memory.sessions, np.full(n_rows, memory.sessions.max(initial=-1) + 1)),
        renumbered[codes],
        pairs[:, 0].astype(np.uint64),
        renumbered[pairs[:, 1].astype(int)],
    )
    before = {name: k for k, name in enumerate(known)}
    return SessionData(
        rows,
        [names[k] for k in remain],
        np.array([before.get(names[k], -1) for k in remain]),
        np.flatnonzero(~np.isin(remain, frozen)),
        original,
        {names[k]: int(counts[k]) for k in frozen if counts[k]},
    )


def members_of(codes: np.ndarray, size: int) -> list[np.ndarray]:
    """For each code from 0 to `size` - 1, the places that hold it."""
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(size + 1))
    return [order[bounds[k] : bounds[k + 1]] for k in range(size)]


def _checked_classes(present: list[Any], known: list[Any], refit: Any) -> list[Any]:
    """`refit` as a list, once it and the session's classes are seen to suit the earlier ones."""
    if len({isinstance(name, str) for name in [*known, *present]}) > 1:
        raise NewkindError(
            f"Earlier classes look like {known[0]!r} and this session's like {present[0]!r}."
            " Use integers throughout, or strings throughout."
        )
    refit = [refit] if np.isscalar(refit) else list(refit)
    for name in refit:
        if name not in known:
            remedy = (
                did_you_mean(name, map(str, known)) if known else "No class has been learnt yet."
            )
            raise NewkindError(f"refit names {name!r}, which is not an earlier class. {remedy}")
        if name not in present:
            raise NewkindError(f"refit names {name!r}, but this session labels no row with it.")
    return refit


def _whole(label: Any) -> str:
    return str(label).removesuffix(".0")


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
