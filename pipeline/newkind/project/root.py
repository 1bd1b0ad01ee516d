"""Finding the project that a command is run in."""

from pathlib import Path

from newkind.errors import NewkindError
from newkind.params.file import PARAMS
from newkind.storage import layout


def find_project() -> Path | None:
    """The nearest folder, from here upwards, that holds params.yaml."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / PARAMS).exists()), None)


def project_root() -> Path:
    """As `find_project`, with an error where there is none."""
    if root := find_project():
        return root
    raise NewkindError(
        f"There is no {PARAMS} here or above. Change to your project's folder, "
        "or make one with `newkind init DIR`."
    )


def require_upgraded() -> None:
    """Refuse to work in a project whose dvc.yaml an earlier release wrote."""
    if layout.PIPELINE.exists() and b"newkind stage scan" not in layout.PIPELINE.read_bytes():
        raise NewkindError("An earlier release made this project. Run `newkind upgrade`.")
