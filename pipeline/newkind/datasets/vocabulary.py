"""The words by which people name labels, splits and groups. Every reader takes them from here.

They are spelt as `heading` leaves them, without letter case or punctuation, and listed best first.
"""

import re

from newkind.errors import NewkindError
from newkind.storage.sheets import heading

PATH_WORDS = ("path", "filepath", "imagepath", "fullpath", "relativepath")
FILE_WORDS = ("file", "filename", "image", "imagename", "imagefile", "photo", "picture", "img")
FOLDER_WORDS = ("folder", "subfolder", "directory", "dir")
ID_WORDS = ("sampleid", "sample", "imageid", "id")
NAME_WORDS = (*PATH_WORDS, *FILE_WORDS, *ID_WORDS)

SPECIES_WORDS = ("species", "speciesname", "commonname", "scientificname", "taxon")
LABEL_WORDS = (
    *("label", "class", "classname", "category", "labels", "labelname", "classlabel"),
    *SPECIES_WORDS,
    *("y", "truth", "gt", "gnd", "truelabel", "truelabels", "ytrue", "groundtruth"),
    *("target", "targets", "diagnosis", "classid", "labelid", "categoryid", "classes"),
)
CLASS_NAMES_WORDS = ("classnames", "targetnames", "labelnames")
GROUP_WORDS = tuple(
    word + ending
    for word in ("group", "site", "station", "camera", "deployment", "burst", "sequence")
    for ending in ("", "id", "name")
)
SPLIT_WORDS = ("split", "set", "subset", "partition")
TRAIN_WORDS = ("train", "training")
TEST_WORDS = ("test", "testing", "val", "valid", "validation")
UNLABELLED_WORDS = ("unlabelled", "unlabeled", "unsorted", "nolabel", "notlabelled", "notlabeled")

# As programs write a missing value. Letter case counts: "none" and "Na" can be classes.
MISSING = ("", "-1", "-1.0", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "None")


def words(name: str) -> list[str]:
    """The lower-case words and numbers of a name such as `seg_train` or `TrainSet2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def mentions_label(name: str) -> bool:
    """Whether a column or variable is named like labels: `y_true`, `TargetClass`, `onehot`."""
    return not {heading(name), *words(name)}.isdisjoint((*LABEL_WORDS, "onehot"))


def is_unlabelled(label: str) -> bool:
    """Whether a cell says that there is no label."""
    return label in MISSING or heading(label) in UNLABELLED_WORDS


def check_class_name(name: str) -> None:
    """Refuse a name that would be read back as no label."""
    if is_unlabelled(name):
        raise NewkindError(
            f"{name!r} cannot name a class, since it stands for a missing label. "
            "Choose another name."
        )


def is_test_split(split: str, where: str) -> bool:
    """Whether a cell names the test split. `where` places it in the error for an unknown one."""
    if split.casefold() not in ("", *TRAIN_WORDS, *TEST_WORDS):
        raise NewkindError(f"{where}: the split {split!r} is unknown. Write train or test.")
    return split.casefold() in TEST_WORDS


def plain_number(name: str) -> str:
    """A whole number without the zeros that spreadsheets drop and pandas adds; else the name."""
    number = re.fullmatch(r"0*(\d+)(\.0)?", name)
    return number[1] if number else name
