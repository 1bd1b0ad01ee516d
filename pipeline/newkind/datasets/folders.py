"""Finding the images in a folder, and the labels that its subfolders give them."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from newkind.datasets.label_csv import TEST_SPLITS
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
    for entry in sorted(os.scandir(folder), key=lambda entry: tidy(entry.name)):
        if entry.name.startswith(".") or entry.name.lower() in SYSTEM_NAMES:
            continue
        if entry.is_dir():
            yield from walk(folder / entry.name, (*above, real))
        else:
            yield folder / entry.name


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def find_images(paths: Sequence[Path]) -> list[Path]:
    """The named files, and the images under the named folders."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise NewkindError(f"{path} does not exist. Check the path.")
        found += filter(is_image, walk(path)) if path.is_dir() else [path]
    if not found:
        raise no_images(", ".join(map(str, paths)))
    return list(dict.fromkeys(found))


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
    nested = {parts[0].lower() for parts in parents if len(parts) > 1}
    splits = nested & {"train", *TEST_SPLITS}

    def place(parts: tuple[str, ...]) -> Placement:
        top = parts[0].lower() if parts else ""
        if top in splits or ("train" in splits and top in TEST_SPLITS):
            return Placement(_class_of(parts[1:]), top != "train")
        if "train" in splits and _class_of(parts):
            raise NewkindError(
                f"{folder / parts[0]} lies beside a `train` folder of classes. Move it into that "
                "folder if it is a class, or name it `unlabelled`."
            )
        return Placement(_class_of(parts), False)

    placed = {parts: place(parts) for parts in dict.fromkeys(parents)}
    return [placed[parts] for parts in parents]


def _class_of(folders: tuple[str, ...]) -> str:
    if not folders or heading(folders[0]) in POOL_FOLDERS or folders[0] == "-1":
        return ""
    return tidy(folders[0])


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
