import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from newkind.backbones.preprocessing import Preprocessing, random_box
from newkind.params.extraction import Backbone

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


def framed(**entry):
    return recipe().framed(Backbone(library="timm", model="any", **entry))


def test_the_whole_frame_keeps_a_subject_at_the_edge():
    image = Image.new("RGB", (300, 100))
    image.paste("red", (0, 0, 40, 100))
    assert (framed(whole=True).pixels(image)[:, 0] == [255, 0, 0]).all()
    assert framed(whole=True, pad=True).fit == "pad"


@given(SIDES, st.sampled_from(["top", "bottom", "left", "right"]), st.integers(0, 3))
def test_nothing_of_a_trimmed_side_is_seen(size, side, crop):
    image, (width, height) = Image.new("RGB", size), size
    boxes = {
        "top": (0, 0, width, height // 4),
        "bottom": (0, height - height // 4, width, height),
        "left": (0, 0, width // 4, height),
        "right": (width - width // 4, 0, width, height),
    }
    image.paste("white", boxes[side])
    assert framed(whole=True, trim={side: 0.25}).pixels(image, "a", crop).max() == 0


def test_records_without_the_newer_settings_are_those_of_the_first_release():
    assert set(recipe().model_dump()) == {
        *("size", "resize", "fit", "fill", "interpolation", "mean", "std")
    }
    assert set(Backbone(library="timm", model="any").model_dump()) == {
        *("library", "model", "weights", "revision", "size", "pad")
    }
