"""Everything that a fitted classifier holds, and its form in a snapshot."""

from typing import Any, NamedTuple, get_type_hints

import numpy as np

from newkind.learning.calibration import Calibration
from newkind.learning.ppca import Bank
from newkind.learning.space import Space


class State(NamedTuple):
    space: Space
    bank: Bank  # one model per class
    calibration: Calibration

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{group}.{name}": array
            for group, part in self._asdict().items()
            for name, array in part._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "State":
        parts = get_type_hints(cls).items()
        return cls(*(kind(*(arrays[f"{g}.{name}"] for name in kind._fields)) for g, kind in parts))


def placed(old: Any, new: Any, places: np.ndarray) -> Any:
    """A copy of the per-class arrays `old`, grown as need be, with `new` at `places`."""
    order = np.arange(max(len(old[0]), places.max(initial=-1) + 1))
    order[places] = len(old[0]) + np.arange(len(places))
    return type(old)(*(np.concatenate(pair)[order] for pair in zip(old, new, strict=True)))
