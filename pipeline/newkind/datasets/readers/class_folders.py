"""The labels and splits that the names of its subfolders give to a folder's images."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from newkind.datasets.readers.folders import is_image, subfolders, walk
from newkind.datasets.vocabulary import MISSING, TEST_WORDS, TRAIN_WORDS, UNLABELLED_WORDS, words
from newkind.errors import NewkindError
from newkind.storage.sheets import heading, tidy

# Words for "a collection of pictures", which say nothing of what the pictures show.
_COLLECTION = "(images?|imgs?|photos|pictures|pics|data|dataset|set|files|classes|categories|jpg)"
_LABELLED = re.compile(f"(labell?ed|sorted){_COLLECTION}?")
_POOL = re.compile(f"({'|'.join(UNLABELLED_WORDS)}){_COLLECTION}?\\d*")
_CARD = re.compile(r"DCIM|[1-9]\d\d_?[A-Z][A-Z_]{3,4}")  # as cameras name their folders
_DATE = re.compile(r"20\d\d([-_.]?)[01]\d\1[0-3]\d")
_SPLIT = re.compile(f"({'|'.join((*TRAIN_WORDS, *TEST_WORDS))}){_COLLECTION}?")
# When or where pictures were taken, as `words` joined by spaces.
_BATCH = re.compile(
    r"((day|night|week|month|cam|camera|site|station|card|batch|run|trip|session) (\d+|[a-z])"
    r"|(19|20)\d\d(\d\d\d\d)?( \w+)*|\d\d? \d\d? \d+"
    r"|spring|summer|autumn|winter"
    r"|january|february|march|april|may|june|july|august|september|october|november|december"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)( \d+)*"
)


class Placement(NamedTuple):
    """What an image's place says of it."""

    label: str  # "" is unlabelled
    test: bool


@dataclass
class _Folder:
    path: Path
    images: list[Path] = field(default_factory=list)
    inside: dict[str, "_Folder"] = field(default_factory=dict)

    def every_image(self) -> Iterator[Path]:
        yield from self.images
        for child in self.inside.values():
            yield from child.every_image()


def placements(folder: Path, images: Sequence[Path]) -> list[Placement]:
    """Read `<class>/...`, or `train/<class>/...` and `test/<class>/...`, from each image's path.

    Folders such as `images/` and `labelled/` above the classes are passed through. Images outside
    any class folder, or in `unlabelled/`, have no label.
    """
    placed: dict[Path, Placement] = {}
    for node, place in _places(_tree(folder, images), test=False):
        placed |= dict.fromkeys(node.every_image(), place)  # a subfolder overrules its parent
    return [placed[image] for image in images]


def in_test_folder(folder: Path, images: Sequence[Path]) -> set[Path]:
    """The images in a test folder that lies beside a training folder, at any depth."""

    def tested(node: _Folder) -> Iterator[Path]:
        splits = _named_splits(node)
        for name, child in node.inside.items():
            is_test = splits.get(name) and not all(splits.values())
            yield from child.every_image() if is_test else tested(child)

    return set(tested(_tree(folder, images)))


def empty_classes(folder: Path) -> list[Path]:
    """The folders beside class folders that hold no file named as an image."""
    tree = _tree(folder, list(filter(is_image, walk(folder))))
    classes = {node.path for node, place in _places(tree, test=False) if place.label}
    parents = {path.parent for path in classes} - classes
    beside = [other for parent in sorted(parents) for other in subfolders(parent)]
    return [f for f in beside if not _is_pool(f.name) and not any(map(is_image, walk(f)))]


def _tree(folder: Path, images: Sequence[Path]) -> _Folder:
    root = _Folder(folder)
    for image in images:
        node = root
        for name in image.parts[len(folder.parts) : -1]:
            if name not in node.inside:
                node.inside[name] = _Folder(node.path / name)
            node = node.inside[name]
        node.images.append(image)
    return root


def _places(node: _Folder, test: bool) -> Iterator[tuple[_Folder, Placement]]:
    """A folder that is no class, then what lies in it."""
    yield node, Placement("", test)
    splits = _splits(node)
    others = {n: f for n, f in node.inside.items() if not _is_pool(n) and n not in splits}
    if all(map(_CARD.fullmatch, others)):
        others = {}
    for name, is_test in splits.items():
        yield from _places(node.inside[name], test or is_test)
    for name, child in others.items():
        if _LABELLED.fullmatch(heading(name)) or (len(others) == 1 and _is_wrapper(child)):
            yield from _places(child, test)
        elif not all(splits.values()):
            raise NewkindError(
                f"{child.path} lies beside a `train` folder of classes. Move it into that "
                "folder if it is a class, or name it `unlabelled`."
            )
        else:
            _check_class(child, list(others.values()))
            yield child, Placement(tidy(name), test)
            own = _named_splits(child)  # as in fox/train beside fox/test
            for part in (child.inside[n] for n in own if own[n] and not all(own.values())):
                yield part, Placement(tidy(name), True)


def _is_pool(name: str) -> bool:
    return name == "-1" or bool(_POOL.fullmatch(heading(name)))


def _is_batch(name: str) -> bool:
    return bool(_BATCH.fullmatch(" ".join(words(name))) or _CARD.fullmatch(name))


def _is_wrapper(node: _Folder) -> bool:
    """Whether a folder that stands alone only holds the classes: `images/`, or an unpacked zip."""
    *rest, last = words(node.path.name) or [""]
    if re.fullmatch(_COLLECTION, last) and not rest:
        return True
    splits = _splits(node)
    if any(node.inside[name].inside for name, test in splits.items() if not test):
        return True
    if all(_is_batch(name) or _is_pool(name) or name in splits for name in node.inside):
        return False
    is_named_so = re.fullmatch(_COLLECTION, last) and last != "set"
    repeats = node.path.name == node.path.parent.name
    return bool(is_named_so) or repeats or any(map(_is_pool, node.inside))


def _check_class(node: _Folder, peers: list[_Folder]) -> None:
    """Refuse a folder that may as well not be a class."""
    if tidy(node.path.name) in MISSING:
        raise NewkindError(
            f"{node.path} has a name that stands for a missing label. Give it another if it is a "
            "class, or name it `unlabelled`."
        )
    if len(peers) > 1 and all(_DATE.fullmatch(peer.path.name) for peer in peers):
        raise NewkindError(
            f"{node.path} and the folders beside it are named after days, so they may not be "
            "classes. Move them into a folder `unlabelled`; or name them otherwise if they are."
        )
    if node.images or _splits(node):
        return
    fork = node
    if len(peers) == 1:
        while len(fork.inside) == 1 and not fork.images:
            (fork,) = fork.inside.values()
    doubtful = not fork.images and (len(peers) == 1 or all(_is_batch(p.path.name) for p in peers))
    if doubtful and not all(map(_is_batch, fork.inside)):
        raise NewkindError(
            f"The class could be {node.path.name!r}, or the classes could be the folders in "
            f"{fork.path}, such as {next(iter(fork.inside))!r}. If they are, give {fork.path} as "
            f"the session's folder. If not, move one image up into {node.path}."
        )


def _named_splits(node: _Folder) -> dict[str, bool]:
    """The subfolders that are named like splits, and whether each is for testing.

    A longer name counts only with its counterpart: `seg_train` beside `seg_test`.
    """
    splits, by_rest = {}, dict[tuple[str, ...], dict[str, bool]]()
    for name in node.inside:
        if plain := _SPLIT.fullmatch(heading(name)):
            splits[name] = plain[1] in TEST_WORDS
        parts = words(name)
        for word in set(parts) & {*TRAIN_WORDS, *TEST_WORDS}:
            rest = tuple(part for part in parts if part != word and not part.isdecimal())
            by_rest.setdefault(rest, {})[name] = word in TEST_WORDS
    for alike in by_rest.values():
        if len(set(alike.values())) == 2:
            splits |= alike
    return splits


def _splits(node: _Folder) -> dict[str, bool]:
    """Those of `_named_splits` that are not classes, as a `train` beside `car` is."""
    named = _named_splits(node)
    others = [f for name, f in node.inside.items() if name not in named and not _is_pool(name)]
    paired = len(set(named.values())) == 2 and not others
    if paired or any(node.inside[name].inside for name, test in named.items() if not test):
        return named

    def holds_classes(name: str) -> bool:
        inside = node.inside[name].inside.keys()
        if inside & {other.path.name for other in others}:
            return True
        like_others = any(inside & other.inside.keys() for other in others)
        return not (all(map(_is_batch, inside)) or like_others or heading(name) == "valid")

    return {name: True for name, test in named.items() if test and holds_classes(name)}
