"""Finding the images that a label file means, however much of their paths it gives."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from newkind.datasets.readers.label_files import LabelRow
from newkind.datasets.vocabulary import plain_number
from newkind.errors import NewkindError
from newkind.storage.sheets import tidy

_ABSOLUTE = re.compile(r"[/\\~]|[a-z]\w*:[/\\]", re.I)


class _Match(NamedTuple):
    image: Path
    unmatched: tuple[str, ...] = ()  # the start of a foreign path, which is not found here
    matched: int = 0  # the number of its parts that are


def match_images(
    folder: Path, images: Sequence[Path], rows: Sequence[LabelRow], file: Path
) -> list[Path | None]:
    """The image that each row of the label file `file` names, or None.

    A name is any end of an image's path, with or without its suffix; a number, with or without
    leading zeros; or a full path from another machine, of which the longest end counts.
    """
    finder = _Finder(folder, images)
    matches = [finder.find(row.name, f"{file}, line {row.line}") for row in rows]
    # Cameras reuse file names, so two foreign folders may both seem to hold one of our images.
    claims: dict[Path, list[tuple[_Match, LabelRow]]] = defaultdict(list)
    for match, row in zip(matches, rows, strict=True):
        if match:
            claims[match.image].append((match, row))
    beaten = set()
    for image, rivals in claims.items():
        (best, first), *others = sorted(rivals, key=lambda r: (bool(r[0].unmatched), -r[0].matched))
        for match, row in others:
            if match.unmatched and match != best:
                if match.matched == best.matched:
                    raise NewkindError(
                        f"{file}, lines {first.line} and {row.line}: {first.name!r} and "
                        f"{row.name!r} could both be {image}. Give each path from {folder}."
                    )
                beaten.add(match)
    return [match.image if match and match not in beaten else None for match in matches]


class _Finder:
    def __init__(self, folder: Path, images: Sequence[Path]) -> None:
        self._folder, self._images = folder, dict.fromkeys(images)

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[Path]]:
        by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        here = Path.cwd()
        for image in self._images:
            parts = _folded(os.path.normpath(here / image))
            stem = (*parts[:-1], parts[-1].rpartition(".")[0])
            for ending in (whole[i:] for whole in (parts, stem) for i in range(len(parts))):
                by_ending[ending].append(image)
        return by_ending

    @cached_property
    def _by_number(self) -> dict[str, list[Path]]:
        by_number: dict[str, list[Path]] = defaultdict(list)
        for image in self._images:
            by_number[plain_number(image.stem)].append(image)
        return by_number

    @cached_property
    def _subfolders(self) -> set[str]:
        inside = {image.parent.relative_to(self._folder) for image in self._images}
        return {part for folder in inside for part in _folded(folder.as_posix())}

    def find(self, name: str, where: str) -> _Match | None:
        for exact in (self._folder / name.replace("\\", "/"), Path(name)):
            if exact in self._images:
                return _Match(exact)
        parts, start = _folded(name), 0
        found = self._by_ending.get(parts) or self._by_number.get(plain_number(name))
        if not found:
            starts = self._starts(name, parts)
            start = next((i for i in starts if parts[i:] in self._by_ending), 0)
            found = self._by_ending.get(parts[start:])
        if not found:
            return None
        if len(found) > 1:
            raise NewkindError(
                f"{where}: {name!r} could be {found[0]} or {found[1]}. "
                f"Give its path from {self._folder}."
            )
        if start and os.path.isfile(name) and not filecmp.cmp(name, found[0], shallow=False):  # noqa: PTH113
            return None  # the path is of this machine after all, and shows another picture
        return _Match(found[0], parts[:start], len(parts) - start)

    def _starts(self, name: str, parts: tuple[str, ...]) -> list[int]:
        """Where our part of a foreign path may start. No folder that is also ours is cut off."""
        own = tidy(self._folder.resolve().name).casefold()
        starts = [i for i in range(1, len(parts)) if parts[i] == own]
        if _ABSOLUTE.match(name):
            starts += [i for i in range(1, len(parts)) if parts[i - 1] not in self._subfolders]
        return starts


def _folded(path: str) -> tuple[str, ...]:
    parts = tidy(path).casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))
