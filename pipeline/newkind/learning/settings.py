"""The classifier's parameters, with their types and ranges."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from newkind.errors import NewkindError
from newkind.params.base import Section


class Settings(Section):
    method: Literal["adaptive", "kppca"]
    q: NonNegativeInt | None
    noise_variance: PositiveFloat
    tau: float = Field(ge=0)
    iterations: PositiveInt
    keep: float = Field(gt=0, lt=1)
    device: str = Field(pattern=r"^(cpu|cuda)(:\d+)?$")
    random_state: NonNegativeInt | None


def checked(params: dict[str, Any]) -> Settings:
    for name, value in params.items():
        if isinstance(value, bool):  # pydantic would read it as 0 or 1
            raise NewkindError(f"The classifier's {name} is {value}, but it is not a switch.")
    try:
        return Settings(**params)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        remedy = "Use 'cpu', 'cuda' or 'cuda:N'" if name == "device" else problem["msg"]
        raise NewkindError(f"The classifier's {name} is {problem['input']!r}. {remedy}.") from None
