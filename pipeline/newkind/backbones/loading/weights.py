"""Finding a backbone's files, on this machine or on the Hugging Face hub."""

import hashlib
from collections.abc import Iterator, Sequence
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


def from_root(backbone: Backbone, root: Path) -> Backbone:
    """The entry with its local files named from the folder `root`, and not from here."""
    if backbone.model.startswith(FOLDER):
        folder = root / Path(backbone.model.removeprefix(FOLDER)).expanduser()
        return backbone.model_copy(update={"model": f"{FOLDER}{folder}"})
    if backbone.weights and (root / backbone.weights).is_file():
        return backbone.model_copy(update={"weights": str(root / backbone.weights)})
    return backbone


def downloads(repository: str, names: Sequence[str], revision: str | None) -> Iterator[Path]:
    """Those of `names` that the repository has, at least one, each fetched when it is asked for.

    A file's folder is named after the commit. Only a name that the hub is known to lack is passed
    over: a failed download must not bring in another file, with another checksum.
    """
    from huggingface_hub import _CACHED_NO_EXIST, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    absent: list[Exception] = []
    for name in dict.fromkeys(names):
        try:
            yield Path(hf_hub_download(repository, name, revision=revision))
        except LocalEntryNotFoundError as error:  # The hub did not answer.
            if try_to_load_from_cache(repository, name, revision=revision) is not _CACHED_NO_EXIST:
                raise _not_downloaded(repository, name, error) from error
            absent.append(error)
        except EntryNotFoundError as error:
            absent.append(error)
        except Exception as error:  # The hub's, its HTTP client's or the disk's.
            raise _not_downloaded(repository, name, error) from error
    if len(absent) == len(set(names)):
        raise _not_downloaded(repository, names[0], absent[0]) from absent[0]


def _not_downloaded(repository: str, name: str, error: Exception) -> NewkindError:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    log_in = "log in with `hf auth login` or set HF_TOKEN"
    remedy = "Check the name, the revision, the connection and HF_HUB_OFFLINE"
    if isinstance(error, GatedRepoError):
        remedy = f"It is gated: accept its terms on its page there, then {log_in}"
    elif isinstance(error, RepositoryNotFoundError):
        remedy = f"Check the name. If the repository is private, {log_in}"
    cause = str(error).strip().partition("\n")[0]
    return NewkindError(
        f"{name} of {repository} could not be downloaded from the Hugging Face hub ({cause}). "
        f"{remedy}. Or copy that repository to this machine and write `model: {FOLDER}FOLDER` "
        "in the catalogue entry."
    )


def checksum(files: Sequence[Path]) -> str:
    """SHA-256 of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
