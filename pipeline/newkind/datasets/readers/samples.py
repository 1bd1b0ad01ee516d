"""The samples of a folder or table, with the labels, splits and groups that the user gave them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from newkind.datasets.readers import folders, tables
from newkind.datasets.readers.label_files import read_label_file
from newkind.errors import NewkindError

NOT_AN_IMAGE = "not named as an image"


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
    """Whether `data` is a table file or a folder of view CSVs, rather than a folder of images."""
    if not data.is_dir():
        return tables.is_table_file(data)
    has_views = tables.view_files(data, labels)
    return bool(has_views) and not any(map(folders.is_image, folders.walk(data)))


def read_images(folder: Path, labels: Path | None = None) -> Images:
    """The images under `folder`, labelled by the file `labels` or else by their subfolders."""
    files = folders.session_files(folder)
    images = [file for file in files if folders.is_image(file)]
    ignored = [
        Skip(file.as_posix(), NOT_AN_IMAGE)
        for file in files
        if not folders.is_image(file) and file != labels
    ]
    if labels:
        return Images(*_labelled_images(folder, images, labels), ignored)
    placed = zip(images, folders.placements(folder, images), strict=True)
    return Images([{"path": image, **place._asdict()} for image, place in placed], [], ignored)


def table_samples(table: tables.Table, labels: Path | None = None) -> list[dict[str, Any]]:
    """Each row's id as `row`, with what the file `labels`, or else the table, says of it."""
    if labels is None:
        names = np.array([*table.classes, ""], object)[table.labels]
        rows = zip(table.names, names, table.is_test, strict=True)
        return [{"row": row, "label": label, "test": test} for row, label, test in rows]
    known = set(table.names)
    given: dict[str, dict] = {}
    for row in read_label_file(labels):
        if row.name not in known:
            raise NewkindError(
                f"{labels}, line {row.line}: the table has no sample {row.name!r}. "
                f"Use its ids, such as {table.names[0]!r}."
            )
        values = {"label": row.label, "test": row.test, "group": row.group}
        if given.setdefault(row.name, values) != values:
            raise NewkindError(
                f"{labels}, line {row.line} contradicts an earlier line on {row.name!r}. "
                "Remove one."
            )
    return [{"row": name, **given.get(name, {})} for name in table.names]


def _labelled_images(folder: Path, images: list[Path], file: Path) -> tuple[list[dict], list[Skip]]:
    """The label file's rows, then the images that it does not name, which are unlabelled."""
    finder, tested = folders.ImageFinder(folder, images), folders.in_test_folder(folder, images)
    rows, missing = [], []
    for row in read_label_file(file):
        where = f"{file}, line {row.line}"
        if image := finder.find(row.name, where):
            test = bool(row.label) and image in tested if row.test is None else row.test
            rows.append({"path": image, "label": row.label, "test": test, "group": row.group})
        else:
            missing.append(Skip(row.name, f"{where}: no such image in {folder}"))
    if len(missing) > len(rows):
        raise NewkindError(
            f"Most paths in {file} name no image in {folder}, for example {missing[0].path!r}. "
            "Give each path from that folder."
        )
    named = {row["path"] for row in rows}
    rows += [{"path": image} for image in images if image not in named]
    return rows, missing
