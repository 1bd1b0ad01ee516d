import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from newkind.backbones.preprocessing import Preprocessing, random_box

SIDES = st.tuples(st.integers(1, 400), st.integers(1, 400))


def recipe(fit="crop"):
    colours = {"fill": (9, 9, 9), "mean": (0.5,) * 3, "std": (0.5,) * 3}
    return Preprocessing(
        size=(32, 32), resize=(32, 32), fit=fit, interpolation="bicubic", **colours
    )


@given(SIDES, st.sampled_from(["crop", "pad", "squash"]), st.integers(0, 10))
def test_any_shape_gives_the_input_shape(size, fit, crop):
    assert recipe(fit).pixels(Image.new("RGB", size), "a", crop).shape == (32, 32, 3)


@given(st.tuples(st.integers(200, 4000), st.integers(200, 4000)), st.integers())
def test_a_crop_lies_inside_and_keeps_most_of_the_frame(size, seed):
    left, top, right, bottom = random_box(size, random.Random(seed))
    assert 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]
    assert (right - left) * (bottom - top) >= 0.79 * size[0] * size[1]


def test_crops_follow_from_content_and_number_and_about_half_are_flipped():
    image = Image.linear_gradient("L").rotate(90).convert("RGB")
    crops = [recipe().pixels(image, "a", number) for number in range(1, 41)]
    np.testing.assert_array_equal(crops[2], recipe().pixels(image, "a", 3))
    assert not np.array_equal(crops[2], recipe().pixels(image, "b", 3))
    assert len({crop.tobytes() for crop in crops}) > 30
    assert 10 < sum(crop[0, 0, 0] > crop[0, -1, 0] for crop in crops) < 30


def test_padding_keeps_a_subject_at_the_edge():
    image = Image.new("RGB", (300, 100))
    image.paste("red", (0, 0, 40, 100))
    assert recipe("crop").pixels(image).max() == 0
    padded = recipe("pad").pixels(image)
    assert padded[16, 0].tolist() == [255, 0, 0] and padded[0, 0].tolist() == [9, 9, 9]
