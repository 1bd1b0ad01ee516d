"""The rows that the classifier remembers between sessions, and their names."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from newkind.arrays import blocks, read_rows
from newkind.learning import tuned
from newkind.learning.space import count_rows, gather


class Memory(NamedTuple):
    """Remembered rows, in the order of their keys, and what a person said of them."""

    views: dict[str, Any]  # as given; empty while the vectors are kept elsewhere
    keys: np.ndarray  # (n,) the hash of each row's id
    groups: np.ndarray  # (n,) the hash of its group
    sessions: np.ndarray  # (n,) the number of the session that brought it
    codes: np.ndarray  # (n,) the place of its label among the classes, or -1
    rejected_keys: np.ndarray  # (r,) rows that are not of...
    rejected_codes: np.ndarray  # (r,) ...these classes

    @classmethod
    def empty(cls) -> "Memory":
        keys, codes = np.zeros(0, np.uint64), np.zeros(0, int)
        return cls({}, keys, keys, codes, codes, keys, codes)

    def bounded(self, usable: np.ndarray) -> "Memory":
        """With only as many of the `usable` rows as the bounds allow, read into memory."""
        size = scaled_bound(tuned.MEMORY_ROWS, len(np.unique(self.codes[self.codes >= 0])))
        kept = first_rows(self.codes, usable, size, size)
        views = {name: gather(name, view, kept) for name, view in self.views.items()}
        per_row = ("keys", "groups", "sessions", "codes")
        return self._replace(views=views, **{name: getattr(self, name)[kept] for name in per_row})


def scaled_bound(rows: int, n_classes: int) -> int:
    """A bound on rows, raised in proportion where there are many classes."""
    return rows * max(n_classes, tuned.MANY_CLASSES) // tuned.MANY_CLASSES


def first_rows(codes: np.ndarray, rows: np.ndarray, n_labelled: int, n_pool: int) -> np.ndarray:
    """The first of `rows` that are unlabelled, and of each class; small classes stay whole.

    Where `rows` are in the order of a hash, that is a uniform sample, whenever each row came.
    """
    codes = codes[rows]
    order = np.argsort(codes, kind="stable")
    turn = np.empty(len(rows), int)
    turn[order] = np.arange(len(rows)) - np.searchsorted(codes[order], codes[order])
    turns = np.sort(turn[codes >= 0])
    each = max(turns[n_labelled], 2) if n_labelled < len(turns) else len(rows)
    return rows[turn < np.where(codes >= 0, each, n_pool)]


def hashed(names: Iterable[Any]) -> np.ndarray:
    """A uint64 key for each id or group, so that a snapshot holds no file name."""
    return _digests(str(name).encode(errors="backslashreplace") for name in names)


def content_keys(views: dict[str, Any]) -> np.ndarray:
    """For rows that have no id: a hash of their values."""
    parts = (
        np.hstack([read_rows(name, view, part) for name, view in views.items()])
        for part in blocks(count_rows(views))
    )
    # A weighted sum of the bits tells rows apart, and is far quicker than hashing them all.
    width = sum(view.shape[1] for view in views.values())
    weights = hashed(range(width)) | np.uint64(1)
    sums = (np.einsum("nd,d->n", part.view(np.uint32), weights) for part in parts)
    return _digests(value.tobytes() for part in sums for value in part)


def _digests(items: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blake2b(item, digest_size=8).digest() for item in items), "<u8")
