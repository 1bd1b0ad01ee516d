"""Where the matrix products run. Models and bookkeeping always stay in numpy."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from newkind.errors import NewkindError

Array = Any  # a numpy array, or a torch tensor on the device


class Device:
    """numpy for "cpu", and torch for any other device name, behind the array API."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.xp: Any = np
        if name != "cpu":
            import torch
            from array_api_compat import torch as xp

            if name.startswith("cuda") and not torch.cuda.is_available():
                raise NewkindError(f"device is {name!r}, but torch finds no GPU. Use 'cpu'.")
            self.xp = xp

    def put(self, array: np.ndarray) -> Array:
        return self.xp.asarray(np.asarray(array, np.float32), device=self.name)

    def get(self, array: Array) -> np.ndarray:
        return array if self.xp is np else array.cpu().numpy()

    def each(self, work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """`work` for every item, on as many threads as BLAS would use, with one BLAS thread each.

        That keeps all cores busy between the matrix products as well.
        """
        threads = min((library["num_threads"] for library in _blas().info()), default=1)
        if self.xp is not np or threads == 1 or len(items) < max(2, threads // 2):
            return [work(item) for item in items]
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, items))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
