"""Finding the banners and frames that cameras stamp on their photos.

A network would learn them, and tell the cameras apart in place of the animals. A border is a band
along one side that ends in a straight edge, at the same depth in several photos, and whose pixels
are mostly the same from photo to photo. A horizon or a shelf seldom passes both.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from newkind.errors import NewkindError
from newkind.params.extraction import Trim
from newkind.storage.images import open_image, read_bytes

SAMPLE = 32  # photos that are looked at
SMALLEST = 128  # pixels a side; a smaller image has no room for a banner
_SIDE = 256  # of the squares in which photos are compared
_DEEPEST = _SIDE // 5
_STEP = 12  # levels of colour that make an edge
_SAME = 6  # and within which two pixels count as the same
_MOSTLY = 0.7  # of an edge's length
_FIXED = 0.5  # of a band's pixels; the rest may be a date that changes
_LEAST_PHOTOS = 3


def find_borders(paths: Sequence[Path]) -> Trim:
    """What to trim so that no fixed border remains, judged from an even sample of the photos."""
    count = min(len(paths), SAMPLE)
    sample = [paths[number * len(paths) // count] for number in range(count)]
    with ThreadPoolExecutor() as pool:
        squares = [square for square in pool.map(_square, sample) if square is not None]
    if len(squares) < _LEAST_PHOTOS:
        return Trim()
    photos = np.stack(squares)
    turned = photos.swapaxes(1, 2)
    sides = {"top": photos, "bottom": photos[:, ::-1], "left": turned, "right": turned[:, ::-1]}
    return Trim(**{side: _depth(rows[:, : _DEEPEST + 2]) for side, rows in sides.items()})


def _square(path: Path) -> np.ndarray | None:
    try:
        image = open_image(read_bytes(path), _SIDE)
    except NewkindError:  # `dvc repro` lists it with the reason
        return None
    if min(image.size) < SMALLEST:
        return None
    return np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BOX), np.int16)


def _depth(rows: np.ndarray) -> float:
    """The share of the frame to trim, from (photos, rows, columns, 3) that start at the side."""
    # An edge may fall inside a row, so the rows on either side of each one are compared.
    steps = (np.abs(rows[:, 2:] - rows[:, :-2]).max(axis=3) > _STEP).mean(axis=2)
    before = np.pad(steps, [(0, 0), (2, 0)], constant_values=1)[:, :-2]
    edges = (steps >= _MOSTLY) & (before <= steps / 2)  # Grass has steps in every row.
    stamped, deepest = set[int](), 0
    for row in range(2, _DEEPEST + 1):
        photos = np.flatnonzero(edges[:, row - 1])
        bands = rows[photos, :row]
        # Its last row is asked too, so that a banner does not carry an edge of the scene above it.
        fixed = photos[_have_a_twin(bands) & _have_a_twin(bands[:, -1:])]
        if len(fixed) >= _LEAST_PHOTOS:
            stamped, deepest = stamped | {*fixed}, row + 1
    # A few framed pictures among many are no reason to trim them all.
    return math.ceil(100 * deepest / _SIDE) / 100 if len(stamped) >= len(rows) / 8 else 0.0


def _have_a_twin(bands: np.ndarray) -> np.ndarray:
    """For each band, whether another one has the same pixels."""
    alike = ((np.abs(bands - band).max(axis=3) <= _SAME).mean(axis=(1, 2)) for band in bands)
    return np.array([(shares >= _FIXED).sum() > 1 for shares in alike], bool)
