"""Finding the images in a folder, and the labels that its subfolders give them."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from newkind.datasets.readers.label_files import TEST_SPLITS, TRAIN_SPLITS
from newkind.errors import NewkindError
from newkind.storage.images import SUFFIXES
from newkind.storage.sheets import heading, tidy

POOL_FOLDERS = ("unlabelled", "unlabeled")
SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin")


class Placement(NamedTuple):
    label: str  # "" is unlabelled
    test: bool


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


def placements(folder: Path, images: Sequence[Path]) -> list[Placement]:
    """Read `<class>/...`, or `train/<class>/...` and `test/<class>/...`, from each image's path.

    Images outside any class folder, or in `unlabelled/`, have no label.
    """
    parents = [image.parts[len(folder.parts) : -1] for image in images]
    # A folder named train or test is a split if it has subfolders, and otherwise a class.
    splits = {_split_of(parts) for parts in parents if len(parts) > 1} - {None}

    def place(parts: tuple[str, ...]) -> Placement:
        split = _split_of(parts)
        if split in splits or ("train" in splits and split):
            return Placement(_class_of(parts[1:]), split == "test")
        if "train" in splits and _class_of(parts):
            raise NewkindError(
                f"{folder / parts[0]} lies beside a `train` folder of classes. Move it into that "
                "folder if it is a class, or name it `unlabelled`."
            )
        return Placement(_class_of(parts), False)

    placed = {parts: place(parts) for parts in dict.fromkeys(parents)}
    return [placed[parts] for parts in parents]


def in_test_folder(folder: Path, images: Sequence[Path]) -> set[Path]:
    """The images in a `test` folder that lies beside a `train` folder."""
    split = {image: _split_of(image.parts[len(folder.parts) : -1]) for image in images}
    return {i for i in images if split[i] == "test"} if "train" in split.values() else set()


def empty_classes(folder: Path) -> list[Path]:
    """The class folders that hold no file named as an image."""
    tops = _subfolders(folder)
    classes = [c for top in tops for c in (_split_of((top.name,)) and _subfolders(top)) or [top]]
    return [c for c in classes if _class_of((c.name,)) and not any(map(is_image, walk(c)))]


def _subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _visible(folder) if entry.is_dir()]


def _split_of(folders: tuple[str, ...]) -> str | None:
    name = _role_name(folders[0]) if folders else ""
    return "train" if name in TRAIN_SPLITS else "test" if name in TEST_SPLITS else None


def _class_of(folders: tuple[str, ...]) -> str:
    if not folders or _role_name(folders[0]) in POOL_FOLDERS or folders[0] == "-1":
        return ""
    return tidy(folders[0])


@cache
def _role_name(folder: str) -> str:
    return re.sub("(set|data|images|photos)$", "", heading(folder))


class ImageFinder:
    """Finds the image that a label file means, however much of its path the file gives."""

    def __init__(self, folder: Path, images: Sequence[Path]) -> None:
        self._folder, self._images = folder, dict.fromkeys(images)

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[Path]]:
        by_ending: dict[tuple[str, ...], list[Path]] = {}
        here = Path.cwd()
        for image in self._images:
            parts = _folded(os.path.normpath(here / image))
            stem = (*parts[:-1], parts[-1].rpartition(".")[0])
            for ending in (whole[i:] for whole in (parts, stem) for i in range(len(parts))):
                by_ending.setdefault(ending, []).append(image)
        return by_ending

    def find(self, name: str, where: str) -> Path | None:
        for exact in (self._folder / name.replace("\\", "/"), Path(name)):
            if exact in self._images:
                return exact
        parts = _folded(name)
        found = self._by_ending.get(parts)
        if found is None and (own := tidy(self._folder.resolve().name).casefold()) in parts:
            # A full path from another machine: what follows the folder's own name counts.
            found = self._by_ending.get(parts[len(parts) - parts[::-1].index(own) - 1 :])
        if found and len(found) > 1:
            raise NewkindError(
                f"{where}: {name!r} could be {found[0]} or {found[1]}. "
                f"Give its path from {self._folder}."
            )
        return found[0] if found else None


def _folded(path: str) -> tuple[str, ...]:
    parts = tidy(path).casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))
