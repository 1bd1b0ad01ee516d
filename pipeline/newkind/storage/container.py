"""HDF5 files that say what they are: a format name, a version and a JSON header."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from newkind.errors import NewkindError
from newkind.storage.atomic import replacing

AnyPath = str | os.PathLike[str]


@contextmanager
def create(path: AnyPath, kind: str, version: int, header: dict[str, Any]) -> Iterator[h5py.File]:
    """Open a new file, which appears under `path` only when the block has finished."""
    # Through a Python file, a full disk is an ordinary OSError; HDF5's own driver can crash on it.
    with replacing(path) as scratch, scratch.open("wb+") as raw, h5py.File(raw, "w") as file:
        file.attrs["format"] = f"newkind-{kind}"
        file.attrs["version"] = version
        file.attrs["header"] = json.dumps(header, allow_nan=False)
        yield file


def open_checked(path: AnyPath, kind: str, version: int) -> tuple[h5py.File, dict[str, Any]]:
    """Open a file of this kind, written in `version` or earlier, and read its header."""
    try:
        file = _open(path)
        found, found_version = file.attrs.get("format"), file.attrs.get("version")
        header = json.loads(file.attrs.get("header", "{}"))
    except FileNotFoundError as error:
        raise NewkindError(
            f"The {kind} file {path} does not exist. Run `dvc repro`, or `dvc pull` to fetch it."
        ) from error
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        if code := getattr(error, "errno", None):  # the system's refusal, and not HDF5's
            raise NewkindError(
                f"The {kind} file {path} cannot be opened ({os.strerror(code)}). "
                "Check the path, its permissions, and that no other program is writing it."
            ) from error
        raise damaged(path, kind, error) from error
    if found != f"newkind-{kind}" or found_version is None:
        raise NewkindError(f"{path} is not a newkind {kind} file. Check the path.")
    if found_version > version:
        raise NewkindError(
            f"{path} has {kind} format {found_version}, and this newkind reads up to {version}. "
            "Upgrade newkind."
        )
    return file, header


def _open(path: AnyPath) -> h5py.File:
    try:
        return h5py.File(path, "r")
    except OSError as error:
        if "unable to lock" not in str(error).lower():
            raise
    # A viewer holds the lock, or the file system has none. We never change a file in place.
    return h5py.File(Path(path).open("rb"), "r")


def damaged(path: AnyPath, kind: str, cause: object) -> NewkindError:
    return NewkindError(
        f"The {kind} file {path} is damaged ({cause}). "
        "Restore it with `dvc checkout --force` or `dvc pull --force`, or from your own copy."
    )
