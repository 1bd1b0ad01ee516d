"""scikit-learn's copy of the UCI handwritten digits (Alpaydin and Kaynak, 1998), as images."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

TEST_EVERY = 5  # of each class's images


def write_digits(folder: Path) -> None:
    """Write `train/<digit>/` and `test/<digit>/` PNG files. The folder appears once it is whole."""
    scratch = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    digits = load_digits()
    pixels = np.round(digits.images * 255 / 16).astype(np.uint8)
    for digit in digits.target_names:
        for position, row in enumerate(np.flatnonzero(digits.target == digit)):
            split = "train" if position % TEST_EVERY else "test"
            path = scratch / split / str(digit) / f"{row:04}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[row]).save(path)
    shutil.rmtree(folder, ignore_errors=True)
    scratch.rename(folder)
