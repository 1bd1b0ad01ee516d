"""A backbone as a PyTorch module, and the record of exactly what was built."""

from pathlib import Path

import torch

from newkind.backbones.identity import Identity, Pinned
from newkind.backbones.loading.libraries import Loaded, find_files, load_model
from newkind.backbones.loading.weights import checksum, from_root
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone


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
