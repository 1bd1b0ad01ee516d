"""Model snapshots: a JSON header and numeric arrays, so that loading one runs no code."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from newkind.storage import container

VERSION = 2


def write_snapshot(
    path: container.AnyPath, header: dict[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write numeric `arrays` (names without a slash). Equal contents give equal bytes."""
    with container.create(path, "snapshot", VERSION, header) as file:
        file.attrs["checksum"] = _checksum(header, arrays)
        for name in sorted(arrays):
            file.create_dataset(name, data=arrays[name], track_times=False)


def read_snapshot(path: container.AnyPath) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    file, header = container.open_checked(path, "snapshot", VERSION)
    try:
        with file:
            arrays = {name: np.asarray(file[name][()]) for name in file}
            checksum = file.attrs["checksum"]
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise container.damaged(path, "snapshot", error) from error
    if checksum != _checksum(header, arrays):
        raise container.damaged(path, "snapshot", "its checksum does not match")
    return header, arrays


def read_header(path: container.AnyPath) -> dict[str, Any]:
    """The header alone, which is quick however large the arrays are."""
    file, header = container.open_checked(path, "snapshot", VERSION)
    file.close()
    return header


def _checksum(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
