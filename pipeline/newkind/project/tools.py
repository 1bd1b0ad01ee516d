"""Running git and DVC."""

import os
import subprocess
import sys
from pathlib import Path

from newkind.errors import NewkindError

DVC = (sys.executable, "-m", "dvc")


def run_tool(*command: str, folder: Path = Path()) -> None:
    """Run a command quietly, and pass on its complaint if it fails."""
    quiet = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, cwd=folder, env=quiet, capture_output=True, text=True)
    if done.returncode:
        raise NewkindError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
