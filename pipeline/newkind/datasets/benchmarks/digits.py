"""scikit-learn's copy of the UCI handwritten digits (Alpaydin and Kaynak, 1998), as images."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

TEST_EVERY = 5  # of each class's images


def write_digits(folder: Path) -> None:
    """Write `train/<digit>/` and `test/<digit>/` PNG files."""
    digits = load_digits()
    pixels = np.round(digits.images * 255 / 16).astype(np.uint8)
    for digit in digits.target_names:
        for position, row in enumerate(np.flatnonzero(digits.target == digit)):
            split = "train" if position % TEST_EVERY else "test"
            path = folder / split / str(digit) / f"{row:04}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[row]).save(path)
