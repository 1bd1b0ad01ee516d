"""Fixed images for calibrating and checking a fast path, so that no user's image shapes a model.

They come from the two photos and the digits that scikit-learn ships, and are deliberately unlike:
photos, thumbnails, drawings, dim frames and flat colours.
"""

import random

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from sklearn.datasets import load_digits, load_sample_images

from newkind.backbones.preprocessing import Preprocessing

_ROUNDS = 3


def probe_pixels(preprocessing: Preprocessing, purpose: str) -> np.ndarray:
    """24 network inputs. Each `purpose` has its own."""
    draw = random.Random(purpose)
    photos = [Image.fromarray(photo) for photo in load_sample_images().images]
    digits = np.rint(load_digits().images * 255 / 16).astype(np.uint8)
    images = []
    for turn in range(_ROUNDS):
        one, other = photos[turn % 2], photos[1 - turn % 2]
        red, green, blue = (int(256 * draw.random()) for _ in range(3))
        images += [
            _part(one, draw),
            _part(other, draw),
            Image.merge("RGB", _part(one, draw).split()[::-1]).rotate(180),
            ImageOps.grayscale(_part(other, draw)),
            _part(one, draw).resize((32, 32)),
            ImageEnhance.Brightness(_part(other, draw)).enhance(0.1),
            Image.fromarray(digits[int(len(digits) * draw.random())]),
            Image.new("RGB", (64, 64), [(red, green, blue), (red,) * 3, (255,) * 3][turn]),
        ]
    return np.stack([preprocessing.squeezed().pixels(image.convert("RGB")) for image in images])


def _part(photo: Image.Image, draw: random.Random) -> Image.Image:
    side = int(min(photo.size) * (0.3 + 0.7 * draw.random()))
    left, top = (int((length - side) * draw.random()) for length in photo.size)
    return photo.crop((left, top, left + side, top + side))
