"""Copies of photos, or links to them, in a folder for each class."""

import filecmp
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from newkind.errors import NewkindError

UNKNOWN = "unknown"
# What some file system forbids or reads as a path, and a leading dot, which would hide the folder.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # on Windows
_LONGEST_NAME = 230  # bytes; file systems allow 255, and a number and a suffix may follow


def folder_names(classes: Sequence[str]) -> dict[str, str]:
    """A plain folder name for each class, and for "", the unknowns. No two differ only in case."""
    names, taken = {"": UNKNOWN}, {UNKNOWN}
    for label in sorted(classes, key=lambda label: (_safe(label) != label, label)):
        choices = (_numbered(_safe(label), number) for number in count(1))
        names[label] = next(name for name in choices if _folded(name) not in taken)
        taken.add(_folded(names[label]))
    return names


class Sorter:
    """Files photos under `folder`. It never moves, changes or replaces a file.

    Photos of one name become `a.jpg`, `a (2).jpg` and so on. One that an earlier run has put in
    its place is left there, so a run can be repeated.
    """

    def __init__(self, folder: Path, classes: Sequence[str], link: bool = False) -> None:
        self._link, self._seen = link, Counter[str]()
        if folder.exists() and not folder.is_dir():
            raise NewkindError(f"{folder} is a file. Name a folder to sort into.")
        self.folders = {c: folder.resolve() / name for c, name in folder_names(classes).items()}
        for target in self.folders.values():
            if target.is_symlink() or target.is_file():
                raise NewkindError(f"{target} is a link or a file. Sort into another folder.")

    def unsorted(self, photos: Sequence[Path], searched: Sequence[Path]) -> list[Path]:
        """`photos` without an earlier run's copies, where the search went over those too."""
        own = set(self.folders.values())
        if not any(self.folders[""].parent.is_relative_to(path.resolve()) for path in searched):
            return list(photos)
        sorted_already = {f for f in {photo.parent for photo in photos} if f.resolve() in own}
        if not (left := [photo for photo in photos if photo.parent not in sorted_already]):
            raise NewkindError("Every image is in a class's folder already. Sort into another one.")
        return left

    def place(self, photo: Path, label: str) -> Path:
        """Put `photo` in the folder of `label`, and give its path there."""
        folder = self.folders[label]
        folder.mkdir(parents=True, exist_ok=True)
        key = f"{folder.name}/{photo.name}"
        while True:
            self._seen[key] += 1
            stem = _numbered(_shortened(photo.stem), self._seen[key])
            target = folder / f"{stem}{photo.suffix}"
            try:
                self._create(photo, target)
                return target
            except FileExistsError:
                if target.is_file() and filecmp.cmp(photo, target, shallow=False):
                    return target

    def _create(self, photo: Path, target: Path) -> None:
        if self._link:
            target.symlink_to(photo.resolve())
            return
        target.touch(exist_ok=False)  # The name is ours from here on.
        try:
            shutil.copy2(photo, target)
        except BaseException:
            target.unlink()
            raise


def _safe(label: str) -> str:
    name = _UNSAFE.sub("_", _shortened(label))
    return f"_{name}" if _DEVICE.match(name) else name


def _shortened(name: str) -> str:
    return name.encode()[:_LONGEST_NAME].decode(errors="ignore")


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name} ({number})"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
