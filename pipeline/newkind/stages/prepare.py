"""Write a built-in dataset under data/datasets."""

from newkind.params.schema import Params
from newkind.project.data.built_in import prepare


def run(params: Params, dataset: str) -> None:
    """Write the built-in `dataset`, and its fingerprint under data/prepared."""
    prepare(dataset)
