"""Finding the images in a folder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from newkind.errors import NewkindError
from newkind.storage.images import SUFFIXES
from newkind.storage.sheets import tidy

SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin")


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file under `folder` in sorted order, through links, without hidden and system files."""
    real = folder.resolve()
    if real in above:  # a link back to a parent folder
        return
    for entry in _visible(folder):
        if entry.is_dir():
            yield from walk(folder / entry.name, (*above, real))
        else:
            yield folder / entry.name


def _visible(folder: Path) -> list[os.DirEntry[str]]:
    entries = sorted(os.scandir(folder), key=lambda entry: tidy(entry.name))
    return [e for e in entries if not e.name.startswith(".") and e.name.lower() not in SYSTEM_NAMES]


def subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _visible(folder) if entry.is_dir()]


def printable(path: Path) -> str:
    return path.as_posix().encode(errors="replace").decode()


def session_files(folder: Path) -> list[Path]:
    """`walk`, refusing the files at which DVC would stop without naming a remedy."""
    files = list(walk(folder))
    for file in files:
        if printable(file) != file.as_posix():
            raise NewkindError(f"The name of {printable(file)} is not valid UTF-8. Rename it.")
        if not file.exists():
            raise NewkindError(f"{file} is a link to nothing. Mend or delete it.")
    if not any(map(is_image, files)):
        raise no_images(folder)
    return files


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def find_images(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The named files and the images under the named folders; and those folders' other files."""
    found: dict[Path, bool] = {}
    for path in paths:
        if not path.exists():
            raise NewkindError(f"{path} does not exist. Check the path.")
        found |= {file: is_image(file) for file in walk(path)} if path.is_dir() else {path: True}
    if not any(found.values()):
        raise no_images(", ".join(map(str, paths)))
    return [f for f in found if found[f]], [f for f in found if not found[f]]


def no_images(where: object) -> NewkindError:
    return NewkindError(
        f"There are no images in {where}. Check the path; "
        f"images end in {' '.join(sorted(SUFFIXES))}."
    )
