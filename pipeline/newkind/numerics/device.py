"""Where the matrix products run. Models and bookkeeping always stay in numpy."""

from typing import Any

import numpy as np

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
        # torch takes neither a reversed array nor a read-only one.
        array = np.require(array, np.float32, None if self.xp is np else ["C", "W"])
        return self.xp.asarray(array, device=self.name)

    def get(self, array: Array) -> np.ndarray:
        return array if self.xp is np else array.cpu().numpy()


CPU = Device("cpu")
