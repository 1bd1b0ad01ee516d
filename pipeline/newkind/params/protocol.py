"""The `protocol` section: how a fully labelled benchmark is cut into sessions."""

from pathlib import Path

from pydantic import Field, NonNegativeInt, PositiveInt

from newkind.params.base import Section


class Protocol(Section):
    base_classes: PositiveInt
    base_shots: PositiveInt | None = None  # None labels the whole base session
    steps: NonNegativeInt = 0  # few-shot sessions after the base
    ways: PositiveInt = 5
    shots: PositiveInt = 5
    novel_classes: NonNegativeInt = 0  # never labelled
    old_share: float = Field(default=0.0, ge=0, lt=1)  # of each base class, moved to later pools
    shuffle_classes: bool = False
    seed: NonNegativeInt = 0
    shot_lists: Path | None = None  # a folder of session_N.txt, in place of seeded shots
