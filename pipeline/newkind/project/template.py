"""Making a project from the template."""

import os
import subprocess
import sys
from pathlib import Path

from newkind.errors import NewkindError

TEMPLATE = Path(__file__).parent.parent / "template"


def init_project(folder: Path) -> None:
    """Make `folder` a git and DVC repository with no sessions, keeping what it holds."""
    if taken := [name for name in ("params.yaml", "dvc.yaml") if (folder / name).exists()]:
        raise NewkindError(f"{folder} already has a {taken[0]}. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".git").exists():
        _run(folder, "git", "init", "--quiet")
    if not (folder / ".dvc").exists():
        _run(folder, sys.executable, "-m", "dvc", "init", "--quiet")
        _run(folder, sys.executable, "-m", "dvc", "config", "core.analytics", "false")
        _run(folder, sys.executable, "-m", "dvc", "config", "core.check_update", "false")
    for source in sorted(file for file in TEMPLATE.rglob("*") if file.is_file()):
        # Stored as dot-* and *.in, so that git and DVC take no notice of them inside the package.
        name = source.relative_to(TEMPLATE).as_posix().replace("dot-", ".").removesuffix(".in")
        target = folder / name
        target.parent.mkdir(exist_ok=True)
        if target.name.startswith(".") and target.exists():
            target.write_bytes(target.read_bytes() + b"\n" + source.read_bytes())
        elif not target.exists():
            target.write_bytes(source.read_bytes())


def _run(folder: Path, *command: str) -> None:
    quiet = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, cwd=folder, env=quiet, capture_output=True, text=True)
    if done.returncode:
        raise NewkindError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
