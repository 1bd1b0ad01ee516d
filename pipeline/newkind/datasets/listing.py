"""A session's samples as the user gave them, with their content hashes."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from newkind.datasets.benchmarks.protocol import Part, cut
from newkind.datasets.benchmarks.shot_lists import listed_sessions
from newkind.datasets.decisions import read_decisions
from newkind.datasets.readers import folders, tables
from newkind.datasets.readers.capture_time import capture_time
from newkind.datasets.readers.label_files import read_label_file
from newkind.datasets.readers.samples import Images, Skip, holds_table, read_images, table_samples
from newkind.errors import NewkindError
from newkind.params.protocol import Protocol
from newkind.params.sessions import Session
from newkind.storage import layout
from newkind.storage.images import identify_image
from newkind.storage.manifests import read_manifest, write_manifest

# `row` is the sample id within a table; `hidden` marks a label that only scoring may read;
# `picture` is a hash that a change of the image's metadata leaves alone; `taken` is its time.
COLUMNS = ["id", "path", "row", "label", "test", "hidden", "group", "picture", "taken"]
_BLANK = dict.fromkeys(COLUMNS, "") | {"test": False, "hidden": False}


class Listing(NamedTuple):
    """All that later stages need of a session's files, but for the pixels."""

    samples: pd.DataFrame  # COLUMNS; or, for a person's decisions, theirs
    classes: list[str]  # in the order that a protocol takes them
    unreadable: list[Skip]  # images that were meant to be used
    ignored: list[Skip]  # files that are not named as images


def is_table(session: Session) -> bool:
    """Whether the session's files are a table of views."""
    return not session.listed_only and holds_table(session.data, session.label_file)


def check_source(session: Session) -> None:
    """Refuse a session whose files are not there, or hold the project."""
    for path in (session.data, session.labels):
        if not path.exists():
            raise NewkindError(f"{path} does not exist. Check the path.")
    if session.listed_only:
        return
    if layout.MANIFESTS.resolve().is_relative_to(session.data.resolve()):
        raise NewkindError(
            f"The folder {session.data} holds the project's own outputs, so it cannot be a "
            "session. Put the images in a folder of their own, such as photos/first."
        )


def list_session(session: Session, protocol: Protocol | None) -> Listing:
    """Read a session's files, decoding each image."""
    check_source(session)
    if session.is_accepted:
        return Listing(read_decisions(session.labels), [], [], [])
    if is_table(session):
        return _list_table(session, protocol)
    if not session.data.is_dir():
        raise NewkindError(
            f"{session.data} is neither a folder nor a .h5, .npz or .mat table. "
            "Unpack it if it is an archive."
        )
    return _list_images(session, protocol)


def write_listing(path: Path, listing: Listing) -> None:
    """Save a listing as one table, whose rows for files that are left out give the reason."""
    skips = {"unreadable": listing.unreadable, "ignored": listing.ignored}
    parts = [pd.DataFrame(rows, columns=["path", kind]) for kind, rows in skips.items()]
    write_manifest(path, pd.concat([listing.samples.astype(object), *parts]).fillna(""))


def read_listing(path: Path) -> Listing:
    """What `write_listing` saved, without the order of the classes."""
    table = read_manifest(path)
    unreadable, ignored = (
        [Skip(*row) for row in table.loc[table[kind] != "", ["path", kind]].to_numpy()]
        for kind in ("unreadable", "ignored")
    )
    samples = table[table.pop("unreadable") + table.pop("ignored") == ""]
    flags = {name: samples[name] == "True" for name in ("test", "hidden") if name in samples}
    return Listing(samples.assign(**flags), [], unreadable, ignored)


def given_labels(session: Session) -> set[str]:
    """The labels that a session's files give, found without opening an image."""
    if session.is_accepted:
        return set(read_decisions(session.labels).label) - {""}
    if is_table(session):
        rows = table_samples(
            tables.read_table(session.data, session.label_file), session.label_file
        )
    else:
        rows = _images(session).rows
    return {row.get("label", "") for row in rows} - {""}


def image_paths(session: Session) -> list[Path]:
    """The files of a session of images, found without opening one."""
    return [row["path"] for row in _images(session).rows]


def listed_images(session: Session) -> list[dict]:
    """The rows of a `listed_only` session's label file, each with its `path` from the project."""
    rows = []
    for row in read_label_file(session.labels):
        path = Path(os.path.normpath(session.data / row.name.replace("\\", "/")))
        path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        rows.append({"path": path, "label": row.label, "test": row.test, "group": row.group})
    return rows


def hash_images(paths: Sequence[Path]) -> tuple[dict[Path, str], list[Skip]]:
    """The content hash of each readable image, and the reason for each of the others."""
    hashes, unreadable = identify_images(paths)
    return {path: digest for path, (digest, _) in hashes.items()}, unreadable


def identify_images(paths: Sequence[Path]) -> tuple[dict[Path, tuple[str, str]], list[Skip]]:
    """As `hash_images`, with the hash of the picture beside that of the file."""
    digests, unreadable = {}, []
    with ThreadPoolExecutor() as pool:
        results = zip(paths, pool.map(_digest_or_fault, paths), strict=True)
        for path, result in tqdm(results, "Reading images", len(paths), delay=2, unit="image"):
            if isinstance(result, Skip):
                unreadable.append(result)
            else:
                digests[path] = result
    return digests, unreadable


def _digest_or_fault(path: Path) -> tuple[str, str] | Skip:
    printable = folders.printable(path)
    if printable != path.as_posix():
        return Skip(printable, "its name is not valid UTF-8")
    try:
        return identify_image(path)
    except NewkindError as error:
        return Skip(printable, str(error))


def _images(session: Session) -> Images:
    if session.listed_only:
        return Images(listed_images(session), [], [])
    return read_images(session.data, session.label_file)


def _list_images(session: Session, protocol: Protocol | None) -> Listing:
    rows, missing, ignored = _images(session)
    samples = _frame(rows)
    classes = _sorted_classes(samples)
    samples = _protocol_part(samples, classes, session, protocol)
    # A file of corrections may name archived photos, which the ledger still knows by their paths.
    paths = [p for p in dict.fromkeys(samples.path) if not session.listed_only or p.is_file()]
    hashes, unreadable = identify_images(paths)
    samples = samples[~samples.path.isin(set(paths) - hashes.keys())].copy()
    for number, column in enumerate(("id", "picture")):
        samples[column] = [hashes[p][number] if p in hashes else "" for p in samples.path]
    samples["taken"] = [capture_time(p) if p in hashes else "" for p in samples.path]
    samples["path"] = [path.as_posix() for path in samples.path]
    texts = dict.fromkeys(("id", "picture", "taken", "path"), object)
    return Listing(samples.astype(texts), classes, missing + unreadable, ignored)


def _list_table(session: Session, protocol: Protocol | None) -> Listing:
    table = tables.read_table(session.data, session.label_file)
    samples = _frame(table_samples(table, session.label_file))
    classes = _sorted_classes(samples) if session.label_file else table.classes
    samples = _protocol_part(samples, classes, session, protocol)
    ids = table.digests(samples.index.to_numpy())
    return Listing(samples.assign(id=ids, path=session.data.as_posix()), classes, [], [])


def protocol_parts(samples: pd.DataFrame, classes: list[str], protocol: Protocol) -> list[Part]:
    """Cut a whole benchmark's samples. The parts hold positions, and leave unlabelled rows out."""
    positions = np.flatnonzero(samples.label != "")
    samples = samples.iloc[positions]
    numbers = samples.label.map({name: i for i, name in enumerate(classes)}).to_numpy()
    is_test, listed = samples.test.to_numpy(), None
    if protocol.shot_lists:
        names = samples.row.where(samples.row != "", samples.path.map(str)).tolist()
        listed = listed_sessions(names, is_test, protocol)
    parts = cut(numbers, is_test, protocol, listed)
    return [Part(*(positions[rows] for rows in part)) for part in parts]


def _protocol_part(
    samples: pd.DataFrame, classes: list[str], session: Session, protocol: Protocol | None
) -> pd.DataFrame:
    if session.part is None or protocol is None:
        return samples
    part = protocol_parts(samples, classes, protocol)[session.part]
    samples = samples.assign(hidden=np.isin(np.arange(len(samples)), part.pool))
    return samples.iloc[np.sort(np.concatenate(part))]


def _sorted_classes(samples: pd.DataFrame) -> list[str]:
    """Numbers by their value, then names by their letters."""
    return sorted(set(samples.label), key=lambda n: (int(n) if n.isdecimal() else np.inf, n))


def _frame(rows: list[dict] | dict) -> pd.DataFrame:
    frame = pd.DataFrame(rows, dtype=object).reindex(columns=COLUMNS).astype(object)
    return frame.fillna(_BLANK).astype({"test": bool, "hidden": bool})
