"""A session's own files: reading them, and noticing when they have gone."""

import os
import shlex
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from newkind.datasets.listing import (
    Listing,
    given_labels,
    list_session,
    listed_images,
    read_listing,
)
from newkind.params.schema import Params
from newkind.params.sessions import Session
from newkind.project.data.hashes import FileHashes
from newkind.storage import layout
from newkind.storage.manifests import read_manifest

ARCHIVED_LABELS = "labels.sha256"  # in an archive: the label file as it was then
SHARED = (
    "To work from a colleague's features without the photos, run `dvc pull`, then "
    "`dvc repro --pull --allow-missing`."
)


def scan(params: Params, name: str) -> Listing:
    """A session's listing, from its files or else from its archive."""
    session = params.session(name)
    if session.archived:
        return read_listing(layout.archived_listing(name))
    listing = list_session(session, params.protocol)
    if session.listed_only:
        samples, pictures = listing.samples, corrected_photos(name)
        absent = (samples.id == "") & samples.path.isin(pictures)
        samples.loc[absent, "picture"] = samples.path[absent].map(pictures)
    return listing


def corrected_photos(name: str) -> dict[str, str]:
    """The picture at each path that a label file named in earlier sessions, when it was added."""
    file = layout.corrected_photos(name)
    return dict(read_manifest(file)[["path", "picture"]].to_numpy()) if file.exists() else {}


def given_labels_of(params: Params, name: str) -> set[str]:
    """The labels in a session's files or, where those have gone, that they gave when last read."""
    session = params.session(name)
    if session.archived:
        return set(scan(params, name).samples.label) - {""}
    labels, here = set(), session.data.exists() and session.labels.exists()
    if not here or (not session.is_accepted and layout.listing(name).exists()):
        last = read_listing(layout.listing(name)).samples
        labels = {row.label for row in last.itertuples() if not (here and Path(row.path).exists())}
    return (labels | given_labels(session) if here else labels) - {""}


def classes_of(params: Params, name: str) -> set[str]:
    """The present names of `given_labels_of`."""
    rename = params.sessions[name].rename
    return set(filter(None, (rename.get(label, label) for label in given_labels_of(params, name))))


def is_built_in(path: Path) -> bool:
    """Whether the stage `prepare` writes `path`, which then may not exist yet."""
    return path.is_relative_to(layout.DATASETS)


class Inputs:
    """The files that the sessions read, each hashed once.

    Parameters
    ----------
    params : Params
        Names the sessions. Make a new `Inputs` to see later changes to their files.

    Examples
    --------
    >>> Inputs(load_params()).missing("first")  # doctest: +SKIP
    'photos/first does not exist. If it has moved, run ...'
    """

    def __init__(self, params: Params) -> None:
        self._params = params
        self._hashes: dict[Path, FileHashes] = {}

    def hashes(self, path: Path) -> FileHashes:
        """Those of a file or folder; none if it is absent or built in."""
        if path not in self._hashes:
            own = path.exists() and not is_built_in(path)
            self._hashes[path] = FileHashes(path, None if own else [])
        return self._hashes[path]

    def data(self, name: str) -> FileHashes:
        """The hashes of a session's photos, table, decisions or archive."""
        session = self._params.sessions[name]
        if session.archived:
            return self.hashes(layout.ARCHIVE / name)
        if session.listed_only and session.labels.exists():
            key = session.labels / name
            if key not in self._hashes:
                self._hashes[key] = FileHashes(key, [r["path"] for r in listed_images(session)])
            return self._hashes[key]
        return self.hashes(session.labels if session.listed_only else session.data)

    def missing(self, name: str) -> str | None:
        """What has gone from a session and what to do about it, or None if it can be read."""
        session = self._params.sessions[name]
        if session.archived:
            return self._archive_fault(name, session)
        if session.is_accepted:
            if session.labels.exists():
                return None
            return (
                f"{session.labels} does not exist. Restore it from git, "
                f"or run `newkind remove-session {name}`."
            )
        remedy = f"If the photos are gone for good, run `newkind archive {name}`. {SHARED}"
        if not (is_built_in(session.data) or session.listed_only or self.data(name).by_file):
            state = "is empty" if session.data.exists() else "does not exist"
            return (
                f"{session.data} {state}. If it has moved, run "
                f"`newkind move-session {name} NEW_PATH`. {remedy}"
            )
        if not session.labels.exists() and not is_built_in(session.labels):
            return f"{session.labels} does not exist. Put it back. {remedy}"
        lost = self._lost(name, session)
        return lost and f"{lost} {remedy}"

    def _archive_fault(self, name: str, session: Session) -> str | None:
        if not layout.archived_listing(name).exists():
            return f"The archive {layout.ARCHIVE / name} is not here. Fetch it with `dvc pull`."
        then, now = layout.ARCHIVE / name / ARCHIVED_LABELS, self.hashes(session.labels)
        if then.exists() and now.by_file and then.read_text() != now.digest:
            return (
                f"{session.labels} has changed since {name} was archived. Undo that, and give the "
                "corrected rows in a file of their own: newkind add-session NAME FILE"
            )
        return None

    def _lost(self, name: str, session: Session) -> str | None:
        """A folder, or the last photos of a class, that the last run had and that are nowhere."""
        if session.data.is_file() or not (before := self._last_scan(name)).gone.any():
            return None
        for (label, _), rows in before.groupby(["now", "test"]):
            if not rows.gone.all():
                continue
            folder = Path(os.path.commonpath([os.path.dirname(path) for path in rows.path]))  # noqa: PTH120
            if label and label not in self._classes_left:
                command = shlex.join(["newkind", "remove-class", label])
                return (
                    f"All photos of the class {label!r} are missing from {folder}. "
                    f"Put them back, or drop the class with `{command}`."
                )
            if not folder.exists() and not session.listed_only:
                return (
                    f"The folder {folder} is missing, with its {len(rows)} photos. "
                    "Put it back, or leave an empty folder there to unlearn them."
                )
        return None

    def _last_scan(self, name: str) -> pd.DataFrame:
        """A session's samples as of the last run, with their class `now` and whether `gone`."""
        session = self._params.sessions[name]
        rows = pd.DataFrame(columns=["id", "path", "row", "label", "test"], dtype=object)
        if layout.listing(name).exists():
            rows = read_listing(layout.listing(name)).samples.reindex(columns=rows.columns)
        inside = rows.path.str.startswith(f"{session.data.as_posix()}/") | session.listed_only
        watched = inside & (rows.row == "") & (rows.id != "")
        watched &= not session.archived and not is_built_in(session.data)
        if session.listed_only:  # what it only corrects is another session's to miss
            watched &= ~rows.path.isin(corrected_photos(name))
            watched &= ~rows.path.map(os.path.exists).astype(bool)
        paths, ids = self._present
        absent = [p not in paths and i not in ids for p, i in zip(rows.path, rows.id, strict=True)]
        now = [session.rename.get(label, label) for label in rows.label]
        return rows.assign(now=now, gone=watched & np.array(absent, bool)).dropna(subset="now")

    @cached_property
    def _present(self) -> tuple[set[str], set[str]]:
        """The paths and the hashes of all sessions' files."""
        sources = {self.data(name) for name in self._params.chain}
        files = {file: sha256 for source in sources for file, sha256 in source.by_file.items()}
        return {file.as_posix() for file in files}, set(files.values())

    @cached_property
    def _classes_left(self) -> set[str]:
        scans = map(self._last_scan, self._params.chain)
        return {label for rows in scans for label in rows.now[~rows.gone]}
