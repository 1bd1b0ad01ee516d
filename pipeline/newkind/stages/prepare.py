"""Write a built-in dataset under data/datasets."""

from newkind.params.schema import Params
from newkind.project.data.built_in import prepare


def run(params: Params, dataset: str) -> None:
    prepare(dataset)
