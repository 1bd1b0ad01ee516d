"""A backbone in PyTorch: the reference for every faster path, and the way to a GPU."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch

from newkind.backbones.identity import Identity, Pinned
from newkind.backbones.libraries import Loaded, find_files, load_model
from newkind.backbones.weights import checksum
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone

_GPU_TURN = threading.Lock()
_THREADS = torch.get_num_threads()


class Network(torch.nn.Module):
    """(b, height, width, 3) bytes to (b, d) vectors."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, loaded: Loaded) -> None:
        super().__init__()
        self.tower = loaded.image_tower
        self.register_buffer("mean", 255 * torch.tensor(loaded.preprocessing.mean).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(loaded.preprocessing.std).view(3, 1, 1))
        self.eval()

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        output = self.tower((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        return output[0] if isinstance(output, tuple) else output  # CoCa adds its tokens


def load(backbone: Backbone) -> tuple[Loaded, Pinned]:
    """Fetch and build a backbone, and say exactly what was built."""
    files, revision = find_files(backbone)
    try:
        loaded = load_model(backbone, files)
        width, height = loaded.preprocessing.size
        _, dimensions = Network(loaded)(torch.zeros(1, height, width, 3, dtype=torch.uint8)).shape
    except NewkindError:
        raise
    except Exception as error:  # A checkpoint can fail to fit a model in any number of ways.
        cause = " ".join(str(error).split())[:300]
        raise NewkindError(
            f"{backbone.library} cannot build {backbone.model} from {files[0]} ({cause}). "
            "Check that the file is whole and that `model`, `weights` and `size` belong together."
        ) from error
    identity = Identity(
        entry=backbone.model_copy(update={"revision": None}),
        sha256=checksum(files),
        preprocessing=loaded.preprocessing,
        dimensions=dimensions,
    )
    return loaded, Pinned(identity=identity, revision=revision)


def reload(pinned: Pinned) -> Loaded:
    """The very model that `pinned` describes."""
    loaded, found = load(pinned.backbone)
    if found.identity.sha256 != pinned.identity.sha256:
        raise NewkindError(
            f"The weights of {pinned.backbone.model} are not the ones on record (SHA-256 "
            f"{found.identity.sha256[:12]}, not {pinned.identity.sha256[:12]}), so their vectors "
            "would not be comparable. Restore those weights, or learn every session again."
        )
    return loaded._replace(preprocessing=pinned.identity.preprocessing)


class TorchRunner:
    """Runs a network on one core for each calling thread, or on a GPU."""

    def __init__(self, network: Network, device: str = "cpu", half: bool = False) -> None:
        self.network, self.device, self.half = network, device, half
        self.batch_size = 64 if device == "cuda" else 4

    @cached_property
    def _placed(self) -> Network:
        return self.network.to(self.device)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        batch = torch.from_numpy(pixels)
        if self.device == "cpu":
            # Sums are split by thread, so their last bits would follow the number of cores.
            with one_thread():
                return self._forward(batch)
        batch = batch.pin_memory()
        # One batch at a time bounds the GPU's memory, while the other threads decode.
        with _GPU_TURN, torch.backends.cudnn.flags(True, deterministic=True, allow_tf32=self.half):
            return self._forward(batch)

    def _forward(self, batch: torch.Tensor) -> np.ndarray:
        network = self._placed
        with torch.no_grad(), torch.autocast(self.device, torch.float16, enabled=self.half):
            return network(batch.to(self.device, non_blocking=True)).float().cpu().numpy()


@contextmanager
def one_thread() -> Iterator[None]:
    torch.get_num_threads()  # A new thread copies the global count on first use. Let that be now.
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(_THREADS)
