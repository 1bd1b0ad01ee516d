"""What a method is given to learn from: a session's rows, and the remembered ones."""

from typing import Any, NamedTuple

import numpy as np

from newkind.learning.memory import Memory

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


def members_of(codes: np.ndarray, size: int) -> list[np.ndarray]:
    """For each code from 0 to `size` - 1, the places that hold it."""
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(size + 1))
    return [order[bounds[k] : bounds[k + 1]] for k in range(size)]
