"""The fitted parameters: all that predicting needs."""

from typing import NamedTuple

from newkind.learning.calibration import Calibration
from newkind.learning.novelty import Background
from newkind.learning.ppca import Bank
from newkind.learning.space import Space


class State(NamedTuple):
    space: Space
    bank: Bank  # one model per class
    calibration: Calibration
    background: Background
    spread: float  # adaptive's mean squared distance from a row to its class's mean

    @classmethod
    def empty(cls, space: Space, rank: int, spread: float = 0.0) -> "State":
        bank = Bank.empty(min(rank, space.width), space.width)
        return cls(space, bank, Calibration.empty(), Background.empty(space.width), spread)
