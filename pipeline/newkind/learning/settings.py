"""The classifier's parameters, with their types and ranges."""

from typing import Literal

from pydantic import Field

from newkind.params.base import Section
from newkind.params.estimator import Amount, Count, Seed


class Settings(Section):
    method: Literal["adaptive", "kppca"]
    old_classes: Literal["improve", "frozen"]
    q: int | None = Field(ge=0, description="None or a whole number of at least 0")
    noise_variance: float = Field(gt=0, description="a finite number above 0")
    tau: Amount
    iterations: Count
    keep: float = Field(gt=0, lt=1, description="a share between 0 and 1")
    device: str = Field(pattern=r"^(cpu|cuda)(:\d+)?$", description="'cpu', 'cuda' or 'cuda:N'")
    random_state: Seed
