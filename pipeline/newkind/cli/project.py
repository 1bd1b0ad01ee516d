"""Making a project, and finding the one that a command is run in."""

import os
import subprocess
import sys
from pathlib import Path

from newkind.errors import NewkindError
from newkind.params.file import PARAMS
from newkind.stages.workspace import link_code

TEMPLATE = Path(__file__).parent.parent / "template"


def init_project(folder: Path) -> None:
    if taken := [name for name in ("params.yaml", "dvc.yaml") if (folder / name).exists()]:
        raise NewkindError(f"{folder} already has a {taken[0]}. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    link_code(folder)
    if not (folder / ".git").exists():
        _run(folder, "git", "init", "--quiet")
    if not (folder / ".dvc").exists():
        _run(folder, sys.executable, "-m", "dvc", "init", "--quiet")
        _run(folder, sys.executable, "-m", "dvc", "config", "core.analytics", "false")
        _run(folder, sys.executable, "-m", "dvc", "config", "core.check_update", "false")
    for source in sorted(file for file in TEMPLATE.rglob("*") if file.is_file()):
        # Hidden files are stored as dot-*, so that they have no effect inside the package.
        target = folder / source.relative_to(TEMPLATE).as_posix().replace("dot-", ".")
        target.parent.mkdir(exist_ok=True)
        if target.name.startswith(".") and target.exists():
            target.write_bytes(target.read_bytes() + b"\n" + source.read_bytes())
        elif not target.exists():
            target.write_bytes(source.read_bytes())
    print(f"Made the project {folder}. There, run: newkind add-session first FOLDER_OF_PHOTOS")


def _run(folder: Path, *command: str) -> None:
    quiet = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, cwd=folder, env=quiet, capture_output=True, text=True)
    if done.returncode:
        raise NewkindError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")


def find_project() -> Path | None:
    """The nearest folder, from here upwards, that holds params.yaml."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / PARAMS).exists()), None)


def project_root() -> Path:
    if root := find_project():
        return root
    raise NewkindError(
        f"There is no {PARAMS} here or above. Change to your project's folder, "
        "or make one with `newkind init DIR`."
    )
