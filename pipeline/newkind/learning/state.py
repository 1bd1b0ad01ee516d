"""The fitted parameters: all that predicting needs."""

from typing import NamedTuple

from newkind.learning.calibration import Calibration
from newkind.learning.novelty import Background
from newkind.learning.ppca import PPCAs
from newkind.learning.space import Space


class State(NamedTuple):
    space: Space
    models: PPCAs  # one model per class
    calibration: Calibration
    background: Background
    spread: float  # adaptive's mean squared distance from a row to its class's mean

    @classmethod
    def empty(cls, space: Space, rank: int, spread: float = 0.0) -> "State":
        models = PPCAs.empty(min(rank, space.width), space.width)
        return cls(space, models, Calibration.empty(), Background.empty(space.width), spread)
