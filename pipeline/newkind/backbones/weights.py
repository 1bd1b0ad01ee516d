"""Finding a backbone's files, on this machine or on the Hugging Face hub."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from newkind.errors import NewkindError
from newkind.params.extraction import FOLDER, Backbone

CONFIG = {"open_clip": "open_clip_config.json", "timm": "config.json"}
CHECKPOINTS = {
    "open_clip": ("open_clip_model.safetensors", "open_clip_pytorch_model.bin"),
    "timm": ("model.safetensors", "pytorch_model.bin"),
}
_CHECKPOINT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".tar", ".npz")


def local_files(backbone: Backbone) -> list[Path]:
    """The user's own checkpoints, then any configuration. Empty for a model on the hub."""
    if backbone.model.startswith(FOLDER):
        folder = Path(backbone.model.removeprefix(FOLDER)).expanduser()
        config = folder / CONFIG[backbone.library]
        found = sorted(path for path in folder.glob("*") if path.suffix in _CHECKPOINT_SUFFIXES)
        if not (found and config.is_file()):
            raise NewkindError(
                f"The model folder {folder} must hold {config.name} and a checkpoint such as "
                f"{CHECKPOINTS[backbone.library][0]}. Check `model` in the catalogue entry."
            )
        return [*found, config]
    if backbone.weights is None:
        return []
    path = Path(backbone.weights).expanduser()
    if path.is_file():
        config = path.with_name(CONFIG["open_clip"])
        return [path, config] if backbone.library == "open_clip" and config.is_file() else [path]
    if backbone.library == "timm" or path.suffix in _CHECKPOINT_SUFFIXES or len(path.parts) > 1:
        raise NewkindError(
            f"The weights file {path} does not exist. For a folder write `model: {FOLDER}FOLDER`, "
            "and for a timm tag `model: NAME.TAG`, without `weights`."
        )
    return []


def download(repository: str, names: Sequence[str], revision: str | None) -> Path:
    """The first of `names` that the repository has. Its folder is named after the commit."""
    from huggingface_hub import hf_hub_download

    errors = []
    for name in names:
        try:
            return Path(hf_hub_download(repository, name, revision=revision))
        except Exception as error:  # The hub's, its HTTP client's or the disk's.
            errors.append(error)
    cause = str(errors[0]).strip().partition("\n")[0]
    raise NewkindError(
        f"{names[0]} of {repository} could not be downloaded from the Hugging Face hub ({cause}). "
        "Check the name, the revision, the connection and HF_HUB_OFFLINE. Or copy that repository "
        f"to this machine and write `model: {FOLDER}FOLDER` in the catalogue entry."
    ) from errors[0]


def checksum(files: Sequence[Path]) -> str:
    """SHA-256 of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
