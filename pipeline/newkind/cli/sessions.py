"""Appending a session to params.yaml."""

import os
import re
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from newkind.datasets.listing import check_source, is_table
from newkind.datasets.readers import folders, tables
from newkind.datasets.readers.label_files import read_label_file
from newkind.errors import NewkindError
from newkind.params.file import editing_params, load_params, one_line
from newkind.params.sessions import INIT, NAME, Session, check_name
from newkind.project.root import project_root


def add_session(name: str, data: Path, labels: Path | None, refit: Sequence[str]) -> None:
    root = project_root()
    for path in filter(None, (data, labels)):
        if not path.exists():
            raise NewkindError(f"{path} does not exist. Check the path.")
    if data.is_file() and not tables.is_table_file(data):
        if labels or data.suffix.lower() not in (".csv", ".tsv", ".txt"):
            raise NewkindError(
                f"{data} is neither a folder of images nor a .h5, .npz or .mat table. "
                "Name the images' folder; unpack them first if this is an archive."
            )
        data, labels = _folder_of(data, root), data
    elif labels is None and data.is_dir():
        labels = next((f for f in data.iterdir() if f.name.lower() == tables.LABEL_FILE), None)
    data, labels = (from_root(path, root) for path in (data, labels or data))

    with chdir(root):
        session = Session(after=INIT, data=data, labels=labels)
        check_source(session)
        views = list(tables.read_table(data, session.label_file).views) if is_table(session) else []
        if not views:
            folders.session_files(data)
        with editing_params() as document:
            if views and not document["sessions"]:
                use_table_views(document, views)
            append_session(document, name, data, labels, refit)
    source = f", with the labels in {labels}" if session.label_file else ""
    print(f"Added the session {name} from {data}{source}. Next: newkind check, then dvc repro")


def append_session(
    document: Any, name: str, data: Path, labels: Path, refit: Sequence[str] = ()
) -> None:
    check_name(name, "session")
    if document["sessions"] is None:  # its last line was deleted
        document["sessions"] = one_line({})
    if name in document["sessions"]:
        raise NewkindError(f"There is already a session named {name!r}. Choose another name.")
    after = [INIT, *load_params().chain][-1]
    entry = {"after": after, "data": data.as_posix(), "labels": labels.as_posix()}
    document["sessions"][name] = one_line(entry | ({"refit": list(refit)} if refit else {}))
    document["sessions"].fa.set_block_style()


def from_root(path: Path, root: Path) -> Path:
    """Relative to the project, so that it can move, unless given in full and outside it."""
    outside = path.is_absolute() and not path.is_relative_to(root)
    return path if outside else Path(os.path.relpath(path, root))


def _folder_of(label_file: Path, root: Path) -> Path:
    """The deepest folder that holds every image that a label file names."""
    names = [row.name.replace("\\", "/") for row in read_label_file(label_file)]
    bases = (label_file.parent, Path(), Path(os.path.relpath(root)))
    found = max(([b / name for name in names if (b / name).is_file()] for b in bases), key=len)
    parents = [os.path.normpath(path.absolute().parent) for path in found]
    folder = Path(os.path.commonpath(parents)) if found else label_file.parent
    if found and not found[0].is_absolute():
        folder = Path(os.path.relpath(folder))
    if root.is_relative_to(folder.resolve()):
        raise NewkindError(
            f"The images of {label_file} are not in one folder of their own. Name their folder: "
            f"newkind add-session NAME FOLDER --labels {label_file}"
        )
    return folder


def use_table_views(document: Any, views: list[str]) -> None:
    """Make a table's views the project's, and let discovery see its whole pool."""
    keys = [
        view if NAME.fullmatch(view) else "v_" + re.sub(r"\W", "_", view, flags=re.A)
        for view in views
    ]
    for key, view in zip(keys, views, strict=True):
        if key not in document["backbones"]:
            spelling = {} if key == view else {"name": view}
            document["backbones"][key] = one_line({"library": "table", **spelling})
    document["views"] = one_line(keys)
    document["discover"]["pool"] = "all"
