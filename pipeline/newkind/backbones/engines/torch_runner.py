"""A backbone run by PyTorch: the reference for every faster path, and the way to a GPU."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch

from newkind.backbones.engines.batches import Outputs
from newkind.backbones.loading.network import Network

_GPU_TURN = threading.Lock()
_THREADS = torch.get_num_threads()


class TorchRunner:
    """Runs a network on one core for each calling thread, or on a GPU."""

    def __init__(self, network: Network, device: str = "cpu", half: bool = False) -> None:
        self.network, self.device, self.half = network, device, half
        # Kernels are chosen by shape, and differ in their last bits. So there is only one shape.
        self.batch_size = 64 if device == "cuda" else 1

    @cached_property
    def _placed(self) -> Network:
        return self.network.to(self.device)

    def __call__(self, pixels: np.ndarray) -> Outputs:
        batch = torch.from_numpy(pixels)
        if self.device == "cpu":
            # Sums are split by thread, so their last bits would follow the number of cores.
            with one_thread():
                return self._forward(batch)
        spare = batch.new_zeros(self.batch_size - len(batch), *batch.shape[1:])
        batch = torch.cat([batch, spare]).pin_memory()
        # One batch at a time bounds the GPU's memory, while the other threads decode.
        with _GPU_TURN, torch.backends.cudnn.flags(True, deterministic=True, allow_tf32=self.half):
            return [output[: len(pixels)] for output in self._forward(batch)]

    def _forward(self, batch: torch.Tensor) -> Outputs:
        network = self._placed
        with torch.no_grad(), torch.autocast(self.device, torch.float16, enabled=self.half):
            outputs = network(batch.to(self.device, non_blocking=True))
        return [output.float().cpu().numpy() for output in outputs]


@contextmanager
def one_thread() -> Iterator[None]:
    torch.get_num_threads()  # A new thread copies the global count on first use. Let that be now.
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(_THREADS)
