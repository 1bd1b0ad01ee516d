"""Label files: a CSV with a path or sample id and a label, and optionally a split and a group."""

import re
from pathlib import Path
from typing import NamedTuple

from newkind.errors import NewkindError
from newkind.storage.sheets import read_columns

NAME_HEADINGS = (
    *("path", "filepath", "imagepath", "file", "filename", "image", "imagename"),
    *("sampleid", "sample", "imageid", "id"),
)
LABEL_HEADINGS = ("label", "class", "classname", "category", "labels")
TRAIN_SPLITS = ("train", "training")
TEST_SPLITS = ("test", "testing", "val", "valid", "validation")
NO_LABEL = ("-1", "-1.0", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL")


class LabelRow(NamedTuple):
    line: int
    name: str
    label: str  # "" is unlabelled
    test: bool | None  # None where the file does not say
    group: str


def read_label_file(path: Path, names: tuple[str, ...] = NAME_HEADINGS) -> list[LabelRow]:
    """The rows of a label file, whose samples are named by the first of `names` that it has."""
    required = {names[0]: names, "label": LABEL_HEADINGS}
    rows = []
    for line, row in read_columns(path, required, {"split": ("split",), "group": ("group",)}):
        if not row[names[0]]:
            raise NewkindError(f"{path}, line {line} names no sample. Fill it in or delete it.")
        label = "" if row["label"] in NO_LABEL else row["label"]
        test = is_test_split(row["split"], f"{path}, line {line}") if row["split"] else None
        rows.append(LabelRow(line, row[names[0]], label, test, row["group"]))
    # pandas writes whole numbers like this as soon as one label is missing.
    if all(re.fullmatch(r"(\d+\.0)?", row.label) for row in rows):
        return [row._replace(label=row.label.removesuffix(".0")) for row in rows]
    return rows


def is_test_split(split: str, where: str) -> bool:
    if split.casefold() not in ("", *TRAIN_SPLITS, *TEST_SPLITS):
        raise NewkindError(f"{where}: the split {split!r} is unknown. Write train or test.")
    return split.casefold() in TEST_SPLITS
