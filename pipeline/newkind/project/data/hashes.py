"""Content hashes of the user's files. A file is read again only when it may have changed."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from stat import S_ISREG

from filelock import FileLock
from tqdm import tqdm

from newkind.datasets.readers.folders import walk
from newkind.storage import layout
from newkind.storage.atomic import replacing


def digest_of(*values: object) -> str:
    """The SHA-256 of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def workspace() -> Path:
    """The project's own folder, also while `dvc exp run` works in a temporary copy of it."""
    root = Path(os.environ.get("DVC_ROOT", "."))
    return root if Path.cwd().is_relative_to(root / ".dvc") else Path()


class FileHashes:
    """The SHA-256 of a file, or of each file under a folder, through links.

    Parameters
    ----------
    path : Path
        The file or folder.
    files : list of Path, optional
        Hash only these. `path` then just names them.
    """

    def __init__(self, path: Path, files: list[Path] | None = None) -> None:
        self.path, self._files = path, files

    @cached_property
    def by_file(self) -> dict[Path, str]:
        """The hash of each file that exists, in the order of `walk`."""
        if (files := self._files) is None:
            files = list(walk(self.path)) if self.path.is_dir() else [self.path]
        states = {file: state for file in files if (state := _state(file))}
        cache = workspace() / layout.SCRATCH / "hashes" / f"{digest_of(self.path)}.json"
        known = json.loads(cache.read_bytes()) if cache.exists() else {}
        if changed := [file for file, state in states.items() if state not in known]:
            with ThreadPoolExecutor() as pool:
                hashes = pool.map(_sha256, changed)
                progress = tqdm(hashes, f"Hashing {self.path}", len(changed), delay=2, unit="file")
                known.update(zip(map(states.get, changed), progress, strict=True))
            with FileLock(f"{cache}.lock"), replacing(cache) as scratch:
                scratch.write_text(json.dumps({state: known[state] for state in states.values()}))
        return {file: known[state] for file, state in states.items()}

    @cached_property
    def digest(self) -> str:
        """One hash of all names and contents."""
        return digest_of([(file.as_posix(), sha256) for file, sha256 in self.by_file.items()])


def _state(file: Path) -> str | None:
    """What changes whenever a file does; None for anything else, such as a link to nothing."""
    with suppress(OSError):
        # Tagging tools can keep a file's size and modification time, but not its change time.
        if S_ISREG((stat := file.stat()).st_mode):
            return f"{file.as_posix()} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return None


def _sha256(file: Path) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except PermissionError:  # listed later as left out, with its reason
        return ""
