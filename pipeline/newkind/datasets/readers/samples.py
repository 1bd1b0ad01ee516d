"""The samples of a folder or table, with the labels, splits and groups that the user gave them."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from newkind.arrays import blocks, read_rows
from newkind.datasets.groups import join_groups
from newkind.datasets.readers import class_folders, folders, tables
from newkind.datasets.readers.image_paths import match_images
from newkind.datasets.readers.label_files import read_label_file
from newkind.datasets.readers.view_csv import view_ids
from newkind.datasets.vocabulary import plain_number
from newkind.errors import NewkindError

NOT_AN_IMAGE = "not named as an image"
UNSUPPORTED = "its format cannot be read; export it as JPEG, PNG or TIFF"
VIDEO = "it is a video; export frames from it to use them"

_UNSUPPORTED = re.compile(
    r"\.(cr[23w]|nef|nrw|arw|sr[2fw]|dng|orf|rw[2l]|raf|pef|x3f|3fr|iiq|raw|jxl|jp2|j2k|psd|dcm|exr|tga)"
)
_VIDEO = re.compile(r"\.(mp4|mov|avi|m4v|mkv|mts|wmv|mpe?g|webm)")
_MOST_PLOTS = 10  # pictures that a folder of views may hold, unless its label file settles it
_FEWEST_TO_TELL = 20  # labels per class, below which a measurement may match them by chance


class Skip(NamedTuple):
    """A file or row that is left out."""

    path: str
    reason: str


class Images(NamedTuple):
    """What `read_images` finds, without opening an image."""

    rows: list[dict[str, Any]]  # `path` and, where given, `label`, `test` and `group`
    missing: list[Skip]  # meant to be used, but absent or in a format that cannot be read
    ignored: list[Skip]  # other files


def holds_table(data: Path, labels: Path | None = None) -> bool:
    """Whether `data` is a table file or a folder of view CSVs, rather than a folder of images.

    A folder may hold both: views with a few plots, or photos with a file of measurements.
    """
    if not data.is_dir():
        return tables.is_table_file(data)
    if not (views := tables.view_files(data, labels)):
        return False
    images = list(filter(folders.is_image, folders.walk(data)))
    if not images:
        return True
    pictured = {plain_number(image.stem) for image in images}
    try:
        ids = {plain_number(PureWindowsPath(name).stem) for name in view_ids(views[0])}
        named = [row.name for row in read_label_file(labels)] if labels else []
    except NewkindError:  # whoever reads the file in earnest reports this
        return False
    if len(ids & pictured) > len(ids) / 2 or not ids:
        return False
    if named:
        return (
            sum(plain_number(PureWindowsPath(name).stem) in ids for name in named) > len(named) / 2
        )
    in_one_folder = len({image.parent for image in images} - {data}) < 2
    return in_one_folder and len(images) <= min(_MOST_PLOTS, len(ids) / 2)


def read_images(folder: Path, labels: Path | None = None) -> Images:
    """The images under `folder`, labelled by the file `labels` or else by their subfolders."""
    files = folders.session_files(folder)
    images = list(filter(folders.is_image, files))
    if labels:
        rows, missing = _labelled_images(folder, images, labels)
    else:
        placed = zip(images, class_folders.placements(folder, images), strict=True)
        rows, missing = [{"path": image, **place._asdict()} for image, place in placed], []
    # A RAW file or video has a JPEG twin beside it, or in a folder such as JPG beside its RAW.
    others = [file for file in files if not folders.is_image(file) and file != labels]
    stems = {file.stem for file in others}
    twins = {
        (at, image.stem) for image in images if image.stem in stems for at in image.parents[:2]
    }
    ignored = []
    for file in others:
        in_own_folder = re.fullmatch(r"(raw|nef|cr[23]|arw|dng)s?", file.parent.name.lower())
        alone = (file.parent.parent if in_own_folder else file.parent, file.stem) not in twins
        if alone and _UNSUPPORTED.fullmatch(file.suffix.lower()):
            missing.append(Skip(file.as_posix(), UNSUPPORTED))
        else:
            is_video = alone and _VIDEO.fullmatch(file.suffix.lower())
            ignored.append(Skip(file.as_posix(), VIDEO if is_video else NOT_AN_IMAGE))
    return Images(rows, missing, ignored)


def _labelled_images(folder: Path, images: list[Path], file: Path) -> tuple[list[dict], list[Skip]]:
    """The label file's rows, then the images that it does not name, which are unlabelled."""
    given, tested = read_label_file(file), class_folders.in_test_folder(folder, images)
    rows, missing = [], []
    for row, image in zip(given, match_images(folder, images, given, file), strict=True):
        if image:
            test = bool(row.label) and image in tested if row.test is None else row.test
            rows.append({"path": image, "label": row.label, "test": test, "group": row.group})
        else:
            missing.append(Skip(row.name, f"{file}, line {row.line}: no such image in {folder}"))
    if len(missing) > len(rows):
        raise NewkindError(
            f"Most paths in {file} name no image in {folder}, for example {missing[0].path!r}. "
            "Give each path from that folder."
        )
    named = {row["path"] for row in rows}
    rows += [{"path": image} for image in images if image not in named]
    return rows, missing


def table_samples(table: tables.Table, labels: Path | None = None) -> list[dict[str, Any]]:
    """Each row's id as `row`, with the `label`, `test` and `group` that it is given.

    These come from the file `labels`, or else from the table. Rows of equal values share a group.
    """
    names = np.array([*table.classes, ""], object)[table.labels]
    rows = pd.DataFrame(
        {"row": table.names, "label": names, "test": table.is_test, "group": table.groups},
        dtype=object,
    )
    if labels:
        rows = _relabelled(rows, labels)
    _check_labels_hidden(table, rows.label.to_numpy())
    twins = table.twins()
    # A name that the user gave outranks one of ours, since later sessions may use it too.
    joined = rows.group.where(rows.group != "").groupby(join_groups(rows.group, twins))
    groups = joined.transform("first").fillna(pd.Series(twins, dtype=object))
    return rows.assign(group=groups).to_dict("records")


def _relabelled(rows: pd.DataFrame, file: Path) -> pd.DataFrame:
    """The file's labels in place of the table's, and its splits and groups where it has them."""
    own = rows.assign(label="").set_index("row", drop=False).to_dict("index")
    spelling, given = tables.id_spellings(list(own)), dict[str, dict]()
    for line, name, label, test, group in read_label_file(file):
        if (row := own.get(spelling(name))) is None:
            raise NewkindError(
                f"{file}, line {line}: the table has no sample {name!r}. "
                f"Use its ids, such as {rows.row.iloc[0]!r}."
            )
        test = row["test"] and bool(label) if test is None else test
        values = row | {"label": label, "test": test, "group": group or row["group"]}
        if given.setdefault(row["row"], values) != values:
            raise NewkindError(
                f"{file}, line {line} contradicts an earlier line on {name!r}. Remove one."
            )
    return pd.DataFrame(
        [given.get(n, row | {"test": False}) for n, row in own.items()], dtype=object
    )


def _check_labels_hidden(table: tables.Table, labels: np.ndarray) -> None:
    """Refuse columns that spell out the labels under some other name, as a code or one-hot."""
    names, counts = np.unique(labels[labels != ""], return_counts=True)
    members = [np.flatnonzero(labels == name) for name in names[counts >= _FEWEST_TO_TELL]]
    for name, view in table.views.items() if len(members) > 1 else ():
        firsts = read_rows(name, view[[rows[0] for rows in members]])  # (classes, d)
        telling = (firsts != firsts[0]).any(axis=0)
        for first, rows in zip(firsts, members, strict=True):
            for block in blocks(len(rows)) if telling.any() else ():
                telling &= (read_rows(name, view[rows[block]]) == first).all(axis=0)
        if telling.any() and len(np.unique(firsts[:, telling], axis=0)) == len(members):
            headings = table.headings.get(name) or range(len(telling))
            columns = [repr(h) for h, tells in zip(headings, telling, strict=False) if tells]
            raise NewkindError(
                f"The view {name!r} gives the labels away, with one value for each class in the "
                f"columns: {', '.join(columns[:5])}. Take these out of the table."
            )
