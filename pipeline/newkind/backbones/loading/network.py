"""A backbone as a PyTorch module, and the record of exactly what was built."""

import threading
from contextlib import ExitStack
from pathlib import Path

import torch

from newkind.backbones.identity import Identity, Pinned
from newkind.backbones.inner import pooling, view_of
from newkind.backbones.loading.architectures import Transformer, architecture
from newkind.backbones.loading.libraries import Loaded, find_files, load_model
from newkind.backbones.loading.weights import checksum, from_root
from newkind.backbones.preprocessing import Preprocessing
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone


class Normalise(torch.nn.Module):
    """(b, height, width, 3) bytes to the (b, 3, height, width) values that a tower takes."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(preprocessing.mean).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(preprocessing.std).view(3, 1, 1))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std


class Network(torch.nn.Module):
    """(b, height, width, 3) bytes to (b, d) vectors, followed by any pooled inner layers."""

    def __init__(self, loaded: Loaded) -> None:
        super().__init__()
        self.normalise, self.tower = Normalise(loaded.preprocessing), loaded.image_tower
        self.parts = architecture(self.tower)
        self.eval()

    def forward(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        inner, thread = [], threading.get_ident()

        def keep(_layer: object, _inputs: object, output: torch.Tensor) -> None:
            if threading.get_ident() == thread:  # Threads share the layers, and so their hooks.
                inner.append(self._pooled(output))

        with ExitStack() as hooks:
            for layer in self.parts.inner if self.parts else ():
                hooks.enter_context(layer.register_forward_hook(keep))
            output = self.tower(self.normalise(pixels))
        return [output[0] if isinstance(output, tuple) else output, *inner]  # CoCa adds its tokens

    def _pooled(self, x: torch.Tensor) -> torch.Tensor:
        if isinstance(self.parts, Transformer):
            weights = pooling(*self.parts.grid, self.parts.leading)
        else:
            weights, x = pooling(*map(int, x.shape[2:])), x.flatten(2).transpose(1, 2)
        return torch.from_numpy(weights).to(x.device) @ x


def load(backbone: Backbone) -> tuple[Loaded, Pinned]:
    """Fetch and build a backbone, and say exactly what was built."""
    return _build(backbone, *next(find_files(backbone)))


def reload(pinned: Pinned, root: Path = Path()) -> Loaded:
    """The very model that `pinned` describes. Its local files are named from `root`."""
    backbone, wanted = from_root(pinned.backbone, root), pinned.identity.sha256
    for files, revision in find_files(backbone):
        if (found := checksum(files)) == wanted:
            loaded, _ = _build(backbone, files, revision)
            return loaded._replace(preprocessing=pinned.identity.preprocessing)
    raise NewkindError(
        f"The weights of {pinned.backbone.model} are not the ones on record (SHA-256 "
        f"{found[:12]}, not {wanted[:12]}), so their vectors would not be comparable. "
        "Restore those weights, or learn every session again."
    )


def _build(backbone: Backbone, files: list[Path], revision: str | None) -> tuple[Loaded, Pinned]:
    try:
        loaded = load_model(backbone, files)
        width, height = loaded.preprocessing.size
        outputs = Network(loaded)(torch.zeros(1, height, width, 3, dtype=torch.uint8))
    except NewkindError:
        raise
    except Exception as error:  # A checkpoint can fail to fit a model in any number of ways.
        cause = " ".join(str(error).split())[:300]
        raise NewkindError(
            f"{backbone.library} cannot build {backbone.model} from {files[0]} ({cause}). "
            "Check that the file is whole and that `model`, `weights` and `size` belong together."
        ) from error
    if backbone.layers and len(outputs) == 1:
        raise NewkindError(
            f"{backbone.model} is neither a plain ResNet nor a plain vision transformer, so its "
            "inner layers cannot be named. Remove `layers` from its entry."
        )
    identity = Identity(
        entry=backbone.model_copy(update={"revision": None}),
        sha256=checksum(files),
        preprocessing=loaded.preprocessing,
        dimensions=view_of([output.numpy() for output in outputs], backbone).shape[1],
    )
    return loaded, Pinned(identity=identity, revision=revision)
