"""The project's discoverer."""

from typing import Any

from newkind.discovery import Discoverer
from newkind.params.schema import Params
from newkind.project.estimators.methods import build


def new_discoverer(params: Params) -> Any:
    """An unfitted discoverer, as the `discover` section describes it."""
    return build("discover", params.discover, Discoverer)
