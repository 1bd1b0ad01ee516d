"""The fixed shots of TOPIC and CEC: `session_1.txt` for the base session, and so on."""

from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from newkind.errors import NewkindError
from newkind.params.protocol import Protocol


def listed_sessions(names: Sequence[str], is_test: np.ndarray, protocol: Protocol) -> np.ndarray:
    """For each row, the session whose list names it, or -1.

    A line is a training row's number, counted from 0, or a path that ends in an image's name.
    """
    assert protocol.shot_lists is not None
    train = np.flatnonzero(~is_test).tolist()
    row_of = {str(number): row for number, row in enumerate(train)}
    row_of |= {PurePosixPath(names[row]).name: row for row in train if "." in names[row]}
    listed = np.full(len(names), -1)
    for step in range(protocol.steps + 1):
        file = protocol.shot_lists / f"session_{step + 1}.txt"
        if not file.exists():
            raise NewkindError(f"{file} does not exist. Correct protocol.shot_lists.")
        for line in file.read_text(encoding="utf-8-sig").split():
            if (row := row_of.get(PurePosixPath(line).name)) is None:
                raise NewkindError(
                    f"{file} names {line!r}, which is no training image. "
                    "Use the lists that were made for this dataset."
                )
            listed[row] = step
    return listed
