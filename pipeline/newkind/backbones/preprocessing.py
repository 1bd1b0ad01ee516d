"""From a decoded image to the pixels that a network takes, with Pillow alone."""

import math
import random
from typing import Literal

import numpy as np
from PIL import Image, ImageOps

from newkind.params.base import Section
from newkind.params.extraction import Backbone, Trim, unrecorded

CROP_AREA = (0.8, 1.0)


class Preprocessing(Section):
    """Trim the image, scale it to `resize`, and keep the central `size`, as (width, height)."""

    size: tuple[int, int]
    resize: tuple[int, int]
    # crop: cover `resize`; pad: fit inside it, on `fill`; squash: stretch to it.
    fit: Literal["crop", "pad", "squash"]
    fill: tuple[int, int, int]
    interpolation: str
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    trim: Trim = unrecorded(Trim())

    def squeezed(self) -> "Preprocessing":
        """The recipe that stretches all of any image to the network's input."""
        whole = {"fit": "squash", "resize": self.size, "fill": (0, 0, 0), "trim": Trim()}
        return self.model_copy(update=whole)

    def framed(self, backbone: Backbone) -> "Preprocessing":
        """A model's own recipe, changed as a catalogue entry asks."""
        changes: dict[str, object] = {"trim": backbone.trim}
        if backbone.pad:
            changes |= {"fit": "pad", "resize": self.size, "fill": mean_colour(self.mean)}
        return (self.squeezed() if backbone.whole else self).model_copy(update=changes)

    def pixels(self, image: Image.Image, digest: str = "", crop: int = 0) -> np.ndarray:
        """(height, width, 3) bytes: the plain image for crop 0, otherwise that seeded crop."""
        image = self._trimmed(image)
        if crop == 0:
            return np.asarray(self._fitted(image))
        # Python promises that `random()` keeps its sequence for a seed in every version.
        draw = random.Random(f"{digest}/{crop}")
        part = self._fitted(image.crop(random_box(image.size, draw)))
        return np.asarray(ImageOps.mirror(part) if draw.random() < 0.5 else part)

    def _trimmed(self, image: Image.Image) -> Image.Image:
        (width, height), trim = image.size, self.trim
        right, bottom = width - int(trim.right * width), height - int(trim.bottom * height)
        box = (int(trim.left * width), int(trim.top * height), right, bottom)
        return image if box == (0, 0, width, height) else image.crop(box)

    def _fitted(self, image: Image.Image) -> Image.Image:
        resample = Image.Resampling[self.interpolation.upper()]
        width, height = self._scaled_size(image.size)
        left, top = round((width - self.size[0]) / 2), round((height - self.size[1]) / 2)
        if self.fit == "pad":
            canvas = Image.new("RGB", self.size, self.fill)
            canvas.paste(image.resize((width, height), resample), (-left, -top))
            return canvas
        # Resampling only what is kept gives the same pixels, and a panorama costs no more.
        x, y = image.width / width, image.height / height
        right, bottom = (left + self.size[0]) * x, (top + self.size[1]) * y
        box = (left * x, top * y, min(right, image.width), min(bottom, image.height))
        return image.resize(self.size, resample, box)

    def _scaled_size(self, size: tuple[int, int]) -> tuple[int, int]:
        (width, height), (to_width, to_height) = size, self.resize
        if self.fit == "squash":
            return self.resize
        if self.fit == "pad":
            scale = min(to_width / width, to_height / height)
            return max(round(width * scale), 1), max(round(height * scale), 1)
        return max(to_width, to_height * width // height), max(
            to_height, to_width * height // width
        )


def mean_colour(mean: tuple[float, float, float]) -> tuple[int, int, int]:
    red, green, blue = (round(255 * value) for value in mean)
    return red, green, blue


def random_box(size: tuple[int, int], draw: random.Random) -> tuple[int, int, int, int]:
    """80% to 100% of the frame's area, in nearly the frame's own shape."""
    low, high = CROP_AREA
    area = low + (high - low) * draw.random()
    # Neither side may outgrow the frame, so the change of shape lies between area and 1 / area.
    aspect = area ** (2 * draw.random() - 1)
    width = max(round(size[0] * math.sqrt(area * aspect)), 1)
    height = max(round(size[1] * math.sqrt(area / aspect)), 1)
    left = int(draw.random() * (size[0] - width + 1))
    top = int(draw.random() * (size[1] - height + 1))
    return left, top, left + width, top + height
