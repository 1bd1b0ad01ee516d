"""Everything that a fitted classifier holds, and its form in a snapshot."""

from itertools import count, takewhile
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from newkind.learning.calibration import Calibration
from newkind.learning.mixture import Clusters
from newkind.learning.names import Vocabulary
from newkind.learning.novelty import Strays
from newkind.learning.ppca import Bank
from newkind.learning.space import Space


class State(NamedTuple):
    space: Space
    bank: Bank  # one model per class
    totals: Clusters  # adaptive's sum and count of each class's rows
    calibration: Calibration
    strays: Strays
    vocabulary: Vocabulary
    spread: float  # adaptive's mean squared distance from a row to its class's mean

    @classmethod
    def empty(cls, space: Space, rank: int) -> "State":
        bank = Bank.empty(min(rank, space.width), space.width)
        strays = Strays(bank, np.zeros(0, np.float32))
        vocabulary = Vocabulary.empty([len(view.centre) for view in space.columns])
        totals = Clusters(bank.means, strays.counts)
        return cls(space, bank, totals, Calibration.empty(), strays, vocabulary, 0.0)


def flattened(value: Any, name: str = "model") -> dict[str, np.ndarray]:
    """Nested tuples as arrays with dotted names, such as model.bank.means."""
    if not isinstance(value, tuple):
        return {name: np.asarray(value)}
    parts = zip(getattr(value, "_fields", count()), value, strict=False)
    return {k: v for field, part in parts for k, v in flattened(part, f"{name}.{field}").items()}


def rebuilt(kind: Any, arrays: dict[str, np.ndarray], name: str = "model") -> Any:
    """The inverse of `flattened`, for a value of the type `kind`."""
    if get_origin(kind) is tuple:
        items = (f"{name}.{i}" for i in count())
        stored = takewhile(lambda item: any(key.startswith(f"{item}.") for key in arrays), items)
        return tuple(rebuilt(get_args(kind)[0], arrays, item) for item in stored)
    if hasattr(kind, "_fields"):
        fields = get_type_hints(kind).items()
        return kind(*(rebuilt(part, arrays, f"{name}.{field}") for field, part in fields))
    return arrays[name] if kind is np.ndarray else kind(arrays[name])
