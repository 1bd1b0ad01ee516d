"""Finding the banners that cameras stamp on their photos.

A network would learn them, and tell the cameras apart in place of the animals. A banner is a band
of one colour along one side, with print on it, that ends in a straight edge. A white sky, a plain
backdrop and the bars of a letterboxed picture have no print.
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
_SIDE = 512  # of the square in which a photo is looked at
_DEEPEST = _SIDE // 5
_MARGIN, _BEYOND = 4, 8  # rows that give a band its colour, and that show the scene after it
# Levels of grey from the band's own: of black paint, of any paint, and of print.
_BLACK, _SAME, _INK = 2, 12, 64
_WEIGHTS = (1, 1 / 3, 1 / 3)  # Hue counts for less than brightness, since a JPEG smears it.
_MOSTLY = 0.7  # of a row's length
_LEAST_STROKES = 6  # that one row of print crosses
_LEAST_PHOTOS = 3
_SIDES = ("top", "right", "bottom", "left")  # as quarter turns bring them to the top


def find_borders(paths: Sequence[Path]) -> Trim:
    """What to trim so that no banner remains, judged from an even sample of the photos."""
    count = min(len(paths), SAMPLE)
    sample = [paths[number * len(paths) // count] for number in range(count)]
    with ThreadPoolExecutor() as pool:
        photos = [depths for depths in pool.map(_depths, sample) if depths]
    shares = {}
    for side, depths in zip(_SIDES, zip(*photos, strict=True), strict=False):
        # A few stamped pictures among many are no reason to trim them all.
        if np.count_nonzero(depths) >= max(_LEAST_PHOTOS, len(photos) / 8):
            shares[side] = math.ceil(100 * sorted(depths)[-_LEAST_PHOTOS] / _SIDE) / 100
    return Trim(**shares)


def _depths(path: Path) -> list[int]:
    """The rows of banner at each side, or nothing for an unreadable or small image."""
    try:
        image = open_image(read_bytes(path), _SIDE)
    except NewkindError:  # `dvc repro` lists it with the reason
        return []
    if min(image.size) < SMALLEST:
        return []
    # Any other filter would blur the print into the band.
    small = image.resize((_SIDE, _SIDE), Image.Resampling.NEAREST)
    square = np.asarray(small.convert("YCbCr"), np.int16)
    return [_depth(np.rot90(square, turns)[: _DEEPEST + _BEYOND]) for turns in range(len(_SIDES))]


def _depth(rows: np.ndarray) -> int:
    """How many of these rows, which start at the side, are a banner."""
    paint = [np.bincount(values).argmax() for values in rows[:_MARGIN].reshape(-1, 3).T]
    off = (np.abs(rows - paint) * _WEIGHTS).max(axis=2)
    # At night a scene is nearly black, but seldom as black as paint.
    levels = [_SAME, _BLACK] if paint[0] <= _BLACK else [_SAME]
    unpainted = np.array([(off > level).mean(axis=1) for level in levels])
    ink = off > _INK
    strokes = (ink[:, 1:] & ~ink[:, :-1]).sum(axis=1)
    for depth in range(_DEEPEST, _MARGIN, -1):
        last = depth - 2  # The edge may fall inside the row after it.
        band, scene = unpainted[:, last], unpainted[:, depth : depth + _BEYOND].min(axis=1)
        is_edge = band[0] <= 1 - _MOSTLY and ((scene >= _MOSTLY) & (band <= scene / 2)).any()
        if is_edge and strokes[:last].max() >= _LEAST_STROKES:
            return depth
    return 0
