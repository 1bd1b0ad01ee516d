"""What a project's backbones see: the whole frame, without the camera's banner."""

from pathlib import Path

import numpy as np
import pytest
from in_process import run_stages
from PIL import Image, ImageDraw, ImageOps
from sklearn.datasets import load_digits, load_sample_image

import newkind
from newkind.params.file import editing_params, load_params
from newkind.project.benchmarking.presets import select_preset
from newkind.project.editing.sessions import add_session

pytestmark = pytest.mark.usefixtures("blank_project")

DIGITS, WOODS = load_digits(), Image.fromarray(load_sample_image("china.jpg"))
CAMERAS = {0: ("black", "TRAIL ONE"), 1: ("orange", "<<< second camera >>>")}


def frame(digit, number, camera):
    """A 16:9 photo with a digit at its left edge, where a central crop is blind."""
    image = WOODS.crop((7 * number, 4 * number, 7 * number + 480, 4 * number + 270))
    pixels = (15 * DIGITS.images[DIGITS.target == digit][number]).astype(np.uint8)
    image.paste(ImageOps.invert(Image.fromarray(pixels)).resize((100, 200)), (0, 10))
    if camera is not None:
        pen, (colour, name) = ImageDraw.Draw(image), CAMERAS[camera]
        pen.rectangle((0, 235, 480, 270), colour)
        pen.text((90, 238), f"{name} 06:{number:02}", "white", font_size=24)
    return image


def add(name, camera_of):
    for digit in CAMERAS:
        Path(name, str(digit)).mkdir(parents=True)
        for number in range(10):
            frame(digit, number, camera_of(digit)).save(f"{name}/{digit}/{number}.jpg")
    return add_session(name, Path(name))


def accuracy_with_swapped_banners():
    run_stages("learn")
    digits = [digit for digit in CAMERAS for _ in range(10)]
    swapped = [frame(digit, 10 + n % 10, 1 - digit) for n, digit in enumerate(digits)]
    return np.mean(newkind.load("models/a.h5").predict(swapped).best_guess.astype(int) == digits)


def test_a_new_project_learns_the_subject_at_the_edge_and_not_the_banner():
    assert "banner, in the bottom 1" in add("a", camera_of=lambda digit: digit)
    with editing_params() as document:
        document["views"].remove("clip-vit-b32")
    assert accuracy_with_swapped_banners() >= 0.9
    with editing_params() as document:
        del document["frame"]
    assert accuracy_with_swapped_banners() <= 0.3


def test_a_later_banner_is_reported_and_changes_no_setting():
    assert "border" not in add("a", camera_of=lambda _: None)
    assert "set `trim: {bottom: 0.1" in add("b", camera_of=lambda _: 0)
    assert not load_params().backbone("resnet18").trim.bottom


def test_a_preset_takes_each_models_own_crop():
    assert load_params().backbone("resnet18").whole
    select_preset("cifar100", None)
    assert not load_params().backbone("resnet18").whole
