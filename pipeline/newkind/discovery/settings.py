"""The discoverer's parameters, with their types and ranges."""

from typing import Literal

from pydantic import Field, PositiveInt

from newkind.params.base import Section
from newkind.params.estimator import Amount, Count, Seed


class DiscoverySettings(Section):
    n_clusters: PositiveInt | Literal["auto"] = Field(description="'auto' or a whole number from 1")
    method: Literal["adaptive", "iicmvncd"]
    lambda_1: Amount
    lambda_2: Amount
    weigh_views: bool = Field(description="true or false")
    restarts: Count
    max_iter: Count
    tol: Amount
    random_state: Seed
