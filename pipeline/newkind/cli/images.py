"""What the commands say of the images that they are given."""

import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from newkind.datasets.readers.folders import find_images, printable
from newkind.errors import NewkindError


def list_images(paths: Sequence[Path]) -> list[Path]:
    images, others = find_images(paths)
    if others:
        example = printable(others[0])
        print(f"Passed over {len(others)} other files, such as {example}", file=sys.stderr)
    return images


def say_left_out(path: str, reason: str) -> None:
    tqdm.write(f"Left out {path}: {reason}", sys.stderr)


def none_readable() -> NewkindError:
    return NewkindError("None of the images can be read. Mend or replace them.")
