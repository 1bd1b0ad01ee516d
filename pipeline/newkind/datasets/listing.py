"""A session's samples as the user gave them, with their content hashes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from newkind.datasets.benchmarks.protocol import Part, cut
from newkind.datasets.benchmarks.shot_lists import listed_sessions
from newkind.datasets.readers import folders, tables
from newkind.datasets.readers.label_files import read_label_file
from newkind.datasets.readers.samples import Skip, holds_table, read_images, table_samples
from newkind.errors import NewkindError
from newkind.params.protocol import Protocol
from newkind.params.sessions import Session
from newkind.storage import layout
from newkind.storage.images import inspect_image
from newkind.storage.manifests import sample_names

# `row` is the sample id within a table; `hidden` marks a label that only scoring may read.
COLUMNS = ["id", "path", "row", "label", "test", "hidden", "group"]
_BLANK = {"row": "", "label": "", "test": False, "hidden": False, "group": ""}


class Listing(NamedTuple):
    samples: pd.DataFrame  # COLUMNS
    classes: list[str]  # in the order that a protocol takes them
    unreadable: list[Skip]  # images that were meant to be used
    ignored: list[Skip]  # files that are not named as images


def is_table(session: Session) -> bool:
    return holds_table(session.data, session.label_file)


def check_source(session: Session) -> None:
    if session.absence:
        raise NewkindError(session.absence)
    if layout.MANIFESTS.resolve().is_relative_to(session.data.resolve()):
        raise NewkindError(
            f"The folder {session.data} holds the project's own outputs, so it cannot be a "
            "session. Put the images in a folder of their own, such as photos/first."
        )


def list_session(session: Session, protocol: Protocol | None, ledger: pd.DataFrame) -> Listing:
    check_source(session)
    if session.is_accepted:
        return _list_accepted(session, ledger)
    if is_table(session):
        return _list_table(session, protocol)
    if not session.data.is_dir():
        raise NewkindError(
            f"{session.data} is neither a folder nor a .h5, .npz or .mat table. "
            "Unpack it if it is an archive."
        )
    return _list_images(session, protocol)


def hash_images(paths: Sequence[Path]) -> tuple[dict[Path, str], list[Skip]]:
    """The content hash of each readable image, and the reason for each of the others."""
    digests, unreadable = {}, []
    with ThreadPoolExecutor() as pool:
        results = zip(paths, pool.map(_digest_or_fault, paths), strict=True)
        for path, result in tqdm(results, "Reading images", len(paths), delay=2, unit="image"):
            if isinstance(result, Skip):
                unreadable.append(result)
            else:
                digests[path] = result
    return digests, unreadable


def _digest_or_fault(path: Path) -> str | Skip:
    printable = folders.printable(path)
    if printable != path.as_posix():
        return Skip(printable, "its name is not valid UTF-8")
    try:
        return inspect_image(path)
    except NewkindError as error:
        return Skip(printable, str(error))


def _list_images(session: Session, protocol: Protocol | None) -> Listing:
    rows, missing, ignored = read_images(session.data, session.label_file)
    samples = _frame(rows)
    classes = _sorted_classes(samples)
    samples = _protocol_part(samples, classes, session, protocol)
    digests, unreadable = hash_images(list(dict.fromkeys(samples.path)))
    samples = samples[samples.path.isin(digests)]
    samples = samples.assign(id=samples.path.map(digests), path=samples.path.map(Path.as_posix))
    return Listing(samples, classes, missing + unreadable, ignored)


def _list_table(session: Session, protocol: Protocol | None) -> Listing:
    table = tables.read_table(session.data, session.label_file)
    samples = _frame(table_samples(table, session.label_file))
    classes = _sorted_classes(samples) if session.label_file else table.classes
    samples = _protocol_part(samples, classes, session, protocol)
    ids = table.digests(samples.index.to_numpy())
    return Listing(samples.assign(id=ids, path=session.data.as_posix()), classes, [], [])


def _list_accepted(session: Session, ledger: pd.DataFrame) -> Listing:
    """Labels, keyed by content hash, over samples that earlier sessions brought."""
    places = ledger.set_index("id")[["path", "row", "group"]].to_dict("index")
    # A table's hashes change when it gains a view, but a sample with a name is still the same one.
    named = ledger[~ledger.row.str.fullmatch(r"\d*")]
    id_of = dict(zip(sample_names(named), named.id, strict=True))
    rows, gone = [], []
    by_id, by_name = (read_label_file(session.labels, names) for names in (("id",), ("path", "id")))
    for row, other in zip(by_id, by_name, strict=True):
        if id_ := row.name if row.name in places else id_of.get(other.name):
            rows.append({"id": id_, "label": row.label, **places[id_]})
        else:
            gone.append(Skip(row.name, f"{session.labels}, line {row.line}: in no earlier session"))
    return Listing(_frame(rows), [], gone, [])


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
