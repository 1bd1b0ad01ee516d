"""Adding, moving and removing the sessions of params.yaml."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from newkind.datasets.class_names import class_name, questions
from newkind.datasets.listing import check_source, given_labels, is_table
from newkind.datasets.readers import tables
from newkind.datasets.readers.label_files import LABEL_SUFFIXES, label_file_in
from newkind.errors import NewkindError
from newkind.params.file import editing_params, load_params, one_line, set_entry
from newkind.params.schema import Params
from newkind.params.sessions import INIT, NAME, Session, check_name
from newkind.project.data.inputs import classes_of
from newkind.project.data.samples import known_samples, last_classes
from newkind.project.editing.framing import trim_borders
from newkind.project.editing.label_file import images_of, note_corrected_photos
from newkind.project.root import project_root


def add_session(
    name: str,
    data: Path,
    labels: Path | None = None,
    refit: Sequence[str] = (),
    classes: Sequence[str] = (),
) -> str:
    """Append a session to params.yaml, and return what was done, in words.

    Parameters
    ----------
    name : str
        The new session's name.
    data : Path
        A folder of images, a label file or a table. Paths are as typed, from any folder of the
        project.
    labels : Path, optional
        A label file for `data`. By default its own labels.csv, or else its subfolders' names.
    refit : sequence of str
        Frozen classes to learn afresh.
    classes : sequence of str
        Names that join `learn.classes`, to be guessed until they have labels.

    Examples
    --------
    >>> add_session("week-1", Path("photos/week-1"))  # doctest: +SKIP
    'Added the session week-1 from photos/week-1.'
    """
    root, listed_only = project_root(), False
    for path in filter(None, (data, labels)):
        if not path.exists():
            raise NewkindError(f"{path} does not exist. Check the path.")
    if data.is_file() and not tables.is_table_file(data):
        if labels or data.suffix.lower() not in LABEL_SUFFIXES:
            raise NewkindError(
                f"{data} is neither a folder of images nor a .h5, .npz or .mat table. "
                "Name the images' folder; unpack them first if this is an archive."
            )
        with chdir(root):
            known = known_samples(params := load_params())
        labels, (data, listed_only) = data, images_of(data, root, params, known)
    elif labels is None and data.is_dir():
        labels = label_file_in(data)
    data, labels = (from_root(path, root) for path in (data, labels or data))

    with chdir(root):
        session = Session(after=INIT, data=data, labels=labels, listed_only=listed_only)
        check_source(session)
        views = list(tables.read_table(data, session.label_file).views) if is_table(session) else []
        expected = [class_name(name) for name in classes if name.strip()]
        asked = _questions(load_params(), {*given_labels(session), *expected})
        with editing_params() as document:
            if not views and not (listed_only and document["sessions"]):
                asked += trim_borders(document, load_params().frame, session)
            if views and not document["sessions"]:
                use_table_views(document, views)
            append_session(document, name, data, labels, refit=list(refit), listed_only=listed_only)
            if listed_only:
                note_corrected_photos(name, session, load_params())
            if expected:
                earlier = document["learn"].get("classes", [])
                document["learn"]["classes"] = one_line([*dict.fromkeys([*earlier, *expected])])
    if listed_only:
        source = f"with only the images that {labels} lists"
    else:
        source = f"from {data}" + f", with the labels in {labels}" * (labels != data)
    return "\n".join([f"Added the session {name} {source}.", *asked])


def move_session(name: str, data: Path) -> str:
    """Point a session at the place to which its folder or table has moved, and say so.

    Parameters
    ----------
    name : str
        The session.
    data : Path
        The new place, as typed. A label file inside the old place is taken to have moved too.

    Examples
    --------
    >>> move_session("first", Path("disk/first"))  # doctest: +SKIP
    'The session first now reads disk/first, in place of photos/first.'
    """
    root = project_root()
    data = from_root(data, root)
    with chdir(root), editing_params() as document:
        session, entry = load_params().session(name), document["sessions"][name]
        if session.is_accepted:
            raise NewkindError(f"The session {name} holds decisions, which follow their photos.")
        labels = session.labels
        if labels.is_relative_to(session.data) and (labels == session.data or not labels.exists()):
            labels = data / labels.relative_to(session.data)
        check_source(session.model_copy(update={"data": data, "labels": labels}))
        entry.update(data=data.as_posix(), labels=labels.as_posix())
    return f"The session {name} now reads {data}, in place of {session.data}."


def remove_session(name: str) -> str:
    """Take a session out of the chain, and say so in words. No file of the user's is deleted.

    Parameters
    ----------
    name : str
        The session. The one after it then follows the one before it.

    Examples
    --------
    >>> remove_session("first")  # doctest: +SKIP
    'Removed the session first. Its files are untouched, in photos/first.'
    """
    with editing_params() as document:
        params = load_params()
        session = params.session(name)
        del document["sessions"][name]
        classes: set[str] = set()
        for other in filter(name.__ne__, params.chain):
            entry = document["sessions"][other]
            if entry["after"] == name:
                entry["after"] = session.after
            # A class may have come with the removed session.
            set_entry(entry, "refit", [c for c in entry.get("refit", []) if str(c) in classes])
            if any(s.refit for s in params.sessions.values()):
                classes |= classes_of(params, other)
    return f"Removed the session {name}. Its files are untouched, in {session.data}."


def append_session(document: Any, name: str, data: Path, labels: Path, **options: Any) -> None:
    """Add a last session to params.yaml.

    Parameters
    ----------
    document : mapping
        params.yaml, as `editing_params` yields it.
    name : str
        The session's name, which must be free.
    data, labels : Path
        From the project's root. They are equal where there is no label file.
    **options
        Other keys of the session, such as `refit`. Empty ones are left out.
    """
    check_name(name, "session")
    if document["sessions"] is None:  # its last line was deleted
        document["sessions"] = one_line({})
    if name in document["sessions"]:
        raise NewkindError(f"There is already a session named {name!r}. Choose another name.")
    after = [INIT, *load_params().chain][-1]
    entry = {"after": after, "data": data.as_posix(), "labels": labels.as_posix()}
    document["sessions"][name] = one_line(entry | {key: v for key, v in options.items() if v})
    document["sessions"].fa.set_block_style()


def from_root(path: Path, root: Path) -> Path:
    """Relative to the project, so that it can move, unless given in full and outside it."""
    outside = path.is_absolute() and not path.is_relative_to(root)
    return path if outside else Path(os.path.relpath(path, root))


def _questions(params: Params, names: set[str]) -> list[str]:
    """What to ask about a new session's class names."""
    classes = last_classes(params)
    renamed = {old: new for s in params.sessions.values() for old, new in s.rename.items()}
    return questions(names, classes) + [
        f"{name!r} was earlier "
        + (f"renamed to {new!r}" if (new := renamed[name]) else "removed")
        + ", and is now a class again. If that is wrong, run: "
        + shlex.join(
            ["newkind", "rename-class", name, new] if new else ["newkind", "remove-class", name]
        )
        for name in sorted(names & renamed.keys() - classes)
    ]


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
