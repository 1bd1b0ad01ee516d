"""Checking an estimator's keyword parameters. Each field's description says what it takes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import Field, ValidationError

from newkind.errors import NewkindError, did_you_mean
from newkind.params.base import Section

Count = Annotated[int, Field(ge=1, description="a whole number of at least 1")]
Amount = Annotated[float, Field(ge=0, description="a finite number of at least 0")]
Seed = Annotated[int | None, Field(ge=0, description="None or a whole number of at least 0")]

S = TypeVar("S", bound=Section)


def checked(kind: type[S], params: Mapping[str, Any]) -> S:
    fields = kind.model_fields
    # pydantic would read a switch as the number 0 or 1.
    wrong = [n for n, f in fields.items() if isinstance(params[n], bool) != (f.annotation is bool)]
    try:
        if not wrong:
            return kind(**{name: params[name] for name in fields})
    except ValidationError as error:
        wrong = [str(error.errors()[0]["loc"][0])]
    name, field = wrong[0], fields[wrong[0]]
    remedy = f"Set it to {field.description}."
    if get_origin(field.annotation) is Literal:
        remedy = did_you_mean(params[name], get_args(field.annotation))
    raise NewkindError(f"The parameter {name} is {params[name]!r}. {remedy}")
