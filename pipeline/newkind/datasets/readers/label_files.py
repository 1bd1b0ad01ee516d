"""Label files: a CSV or workbook with a path or sample id, a label, and maybe a split and group."""

import re
from pathlib import Path
from typing import NamedTuple

from newkind.datasets import vocabulary as words
from newkind.errors import NewkindError
from newkind.storage.images import SUFFIXES
from newkind.storage.sheets import WORKBOOKS, Columns, read_headed

LABEL_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)


class LabelRow(NamedTuple):
    """What one row of a label file says."""

    line: int
    name: str
    label: str  # "" is unlabelled
    test: bool | None  # None where the file does not say
    group: str


def label_file_in(folder: Path) -> Path | None:
    """The folder's own label file: `labels.csv`, or else `labels.tsv` or a workbook so named."""
    files = {file.name.lower(): file for file in folder.iterdir()}
    names = (f"labels{suffix}" for suffix in LABEL_SUFFIXES if suffix != ".txt")
    return next((files[name] for name in names if name in files), None)


def read_label_file(path: Path, names: tuple[str, ...] = words.NAME_WORDS) -> list[LabelRow]:
    """The rows of a label file, whose samples are named by the first of `names` that it has."""
    table = read_headed(path, {names[0]: names, "label": words.LABEL_WORDS})
    columns = _names(table, names), _labels(table), _splits(table), _groups(table)
    rows = []
    for (line, _), name, label, split, group in zip(table.rows, *columns, strict=True):
        if not name:
            raise NewkindError(f"{path}, line {line} names no sample. Fill it in or delete it.")
        test = words.is_test_split(split, f"{path}, line {line}") if split else None
        rows.append(LabelRow(line, name, label, test, group))
    return rows


def _names(table: Columns, spellings: tuple[str, ...]) -> list[str]:
    """Each row's path or id, joined together where its folder has a column of its own."""
    file = table.first(word for word in words.FILE_WORDS if word in spellings)
    folder = table.first((*words.PATH_WORDS, *words.FOLDER_WORDS))
    if file is None or folder is None:
        return table.column(table.first(spellings))

    def joined(path: str, name: str) -> str:
        parts = re.split(r"[/\\]", path)
        if Path(parts[-1]).suffix.lower() in SUFFIXES or not name:
            return path
        return name if not path or re.search(r"[/\\]", name) else f"{path}/{name}"

    return list(map(joined, table.column(folder), table.column(file)))


def _labels(table: Columns) -> list[str]:
    column = table.first(word for word in words.LABEL_WORDS if word != "y" or not _has_x(table))
    if column is None:
        raise NewkindError(f"{table.path} has no column of labels. Name that column: label")
    species = table.first(words.SPECIES_WORDS)
    # Beside a species, `class` may be Mammalia and `category` may be "animal".
    if (
        column in ("class", "category")
        and species
        and table.column(species) != table.column(column)
    ):
        raise NewkindError(
            f"{table.path} has the columns {column!r} and {species!r}, and either could hold the "
            "labels. Rename the one to learn from: label"
        )
    return _whole(["" if words.is_unlabelled(cell) else cell for cell in table.column(column)])


def _has_x(table: Columns) -> bool:
    return "x" in table.headings  # which makes `y` a coordinate


def _splits(table: Columns) -> list[str]:
    column = table.first(words.SPLIT_WORDS)
    cells = ["" if cell in words.MISSING else cell for cell in table.column(column)]
    known = {*words.TRAIN_WORDS, *words.TEST_WORDS}
    # `set` and the like have other meanings too.
    is_split = column == "split" or any(cell.casefold() in known for cell in cells)
    return cells if is_split else table.column(None)


def _groups(table: Columns) -> list[str]:
    cells = table.column(table.first(words.GROUP_WORDS))
    return _whole(["" if cell in words.MISSING else cell for cell in cells])


def _whole(cells: list[str]) -> list[str]:
    """pandas writes whole numbers as 7.0 as soon as one is missing."""
    if all(re.fullmatch(r"(\d+\.0)?", cell) for cell in set(cells)):
        return [cell.removesuffix(".0") for cell in cells]
    return cells
