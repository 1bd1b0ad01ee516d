"""The user's cache folder: vectors, and models that are ready to run.

Any part of it may be deleted between runs. Processes and projects share it.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from newkind.errors import NewkindError
from newkind.storage.atomic import replacing


def cache_folder() -> Path:
    return Path(os.environ.get("NEWKIND_CACHE") or user_cache_path("newkind")).expanduser()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise NewkindError(
            f"The cache file {path} cannot be used ({error}). If the disk is full, free some space "
            "or set NEWKIND_CACHE to another folder, and run again: finished work is kept. "
            "If the file is damaged, delete it."
        ) from error


def read_entry(name: str) -> bytes | None:
    """What was written under `name`, or None if that is gone or damaged."""
    path = cache_folder() / "models" / name
    with _explained(path):
        stored = path.read_bytes() if path.exists() else b""
    content, checksum = stored[:-32], stored[-32:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write_entry(name: str, content: bytes) -> None:
    from filelock import FileLock

    path = cache_folder() / "models" / name
    with _explained(path), FileLock(path.with_name(".lock")), replacing(path) as scratch:
        scratch.write_bytes(content + hashlib.sha256(content).digest())


class VectorCache:
    """Vectors of one feature space, computed one way. SQLite makes each write whole or absent.

    SQLite does not notice a changed byte, so each vector ends in a checksum of itself and its key.
    One that fails it counts as absent.
    """

    def __init__(self, name: str) -> None:
        self._path = cache_folder() / "vectors" / f"{name}.sqlite"

    def absent(self, keys: Sequence[str]) -> list[str]:
        """The keys without a vector, once each, in order."""
        with self._transaction() as db:
            return [key for key in dict.fromkeys(keys) if _read(db, key) is None]

    def get(self, keys: Sequence[str]) -> np.ndarray:
        with self._transaction() as db:
            found = [vector for key in keys if (vector := _read(db, key)) is not None]
        if len(found) < len(keys):
            raise NewkindError(f"The cache file {self._path} was changed while in use. Run again.")
        return np.stack([np.frombuffer(vector, "<f4") for vector in found])

    def put(self, keys: Sequence[str], vectors: np.ndarray) -> None:
        rows = zip(keys, (vector.tobytes() for vector in vectors.astype("<f4")), strict=True)
        with self._transaction("IMMEDIATE") as db:
            for key, vector in rows:
                # The first writer wins, so a sound vector never changes once it has been read.
                if _read(db, key) is None:
                    db.execute("REPLACE INTO vectors VALUES (?, ?)", (key, _sealed(key, vector)))

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with _explained(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=600)) as db, db:
                db.execute("PRAGMA page_size = 32768")  # small pages would be half empty
                db.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")
                db.execute(f"BEGIN {kind}")
                yield db


def _sealed(key: str, vector: bytes) -> bytes:
    return vector + zlib.crc32(key.encode() + vector).to_bytes(4)


def _read(db: sqlite3.Connection, key: str) -> bytes | None:
    row = db.execute("SELECT CAST(vector AS BLOB) FROM vectors WHERE key = ?", (key,)).fetchone()
    stored = row and row[0]
    return stored[:-4] if stored and stored == _sealed(key, stored[:-4]) else None
