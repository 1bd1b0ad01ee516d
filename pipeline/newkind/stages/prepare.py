"""Write a built-in dataset under data/datasets."""

from newkind.datasets.digits import write_digits
from newkind.params.schema import Params
from newkind.storage import layout

WRITERS = {"digits": write_digits}


def run(params: Params, dataset: str) -> None:
    WRITERS[dataset](layout.DATASETS / dataset)
