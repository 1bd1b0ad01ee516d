"""The photos that the benchmarks of extraction and prediction run on."""

import os
import random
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

    Each is of one class, and goes into that class's folder.
    """
    draw = random.Random(count)
    classes = sorted({path.parent.name for path in small})[:4]
    for number, name in zip(range(count), cycle(classes)):
        tiles = [Image.open(path) for path in small if path.parent.name == name]
        canvas, start = Image.new("RGB", (4000, 3000)), -draw.randrange(348)
        for corner in product(range(start, 4000, 348), range(start, 3000, 348)):
            canvas.paste(draw.choice(tiles), corner)
        (folder / name).mkdir(parents=True, exist_ok=True)
        canvas.save(folder / name / f"{number}.jpg", quality=90)
