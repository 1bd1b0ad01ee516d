"""The photos that the benchmarks of extraction and prediction run on."""

import os
import sys
import tarfile
from itertools import cycle, product
from pathlib import Path

from PIL import Image

from newkind.datasets.readers.folders import find_images

SETS = ("grocery-part", "steel-part", "cifar100-part", "signs")


def unpack(name, folder):
    """The photos of one set, as `folder/name/train/<class>/` and `test/<class>/` files."""
    if "NEWKIND_TEST_DATA" not in os.environ:
        sys.exit(f"NEWKIND_TEST_DATA must name the folder with images/{name}.tar.gz")
    with tarfile.open(Path(os.environ["NEWKIND_TEST_DATA"], f"images/{name}.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    return find_images([folder / name])[0]


def write_large_photos(small, folder, count):
    """12-megapixel mosaics of real photos at their own scale, so that they hold real detail.

    They are spread over four classes. The tiles start anywhere, so that they form no fixed border.
    """
    tiles = cycle(small)
    for number in range(count):
        canvas, start = Image.new("RGB", (4000, 3000)), -(97 * number % 348)
        for corner in product(range(start, 4000, 348), range(start, 3000, 348)):
            canvas.paste(Image.open(next(tiles)), corner)
        (folder / f"class{number % 4}").mkdir(parents=True, exist_ok=True)
        canvas.save(folder / f"class{number % 4}/{number}.jpg", quality=90)
