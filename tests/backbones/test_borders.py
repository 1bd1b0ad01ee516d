import random
import tarfile

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from sklearn.datasets import load_sample_images

from newkind.backbones.borders import find_borders
from newkind.params.extraction import Trim

PHOTOS = [Image.fromarray(photo) for photo in load_sample_images().images]


def scene(number, fixed=False):
    """A part of a photo. A fixed camera sees the same part, in other light."""
    draw = random.Random(number)
    left, top = (0, 0) if fixed else (draw.randrange(200), draw.randrange(150))
    image = PHOTOS[number % 2].crop((left, top, left + 440, top + 270)).resize((800, 450))
    return ImageEnhance.Brightness(image).enhance(draw.uniform(0.5, 1))


def stamped(image, number, rows, colour="black", ink="grey"):
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, rows[0], image.width, rows[1] - 1), colour)
    text = f"CAM {number % 2}   {number % 31}C   2026-03-{number:02} 0{number % 9}:{number + 7}"
    pen.text((20, rows[0] + 2), text, ink, font_size=rows[1] - rows[0] - 8)
    return image


def saved(images, folder):
    paths = [folder / f"{number}.jpg" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    return paths


@pytest.mark.parametrize("fixed", [False, True])
def test_the_deepest_of_two_cameras_banners_is_trimmed(fixed, tmp_path):
    banners = [((423, 450), "black"), ((405, 450), "white")]
    images = [stamped(scene(n, fixed), n, *banners[n % 2]) for n in range(12)]
    trim = find_borders(saved(images, tmp_path))
    assert 0.1 <= trim.bottom <= 0.12 and trim == Trim(bottom=trim.bottom)


def test_a_coloured_banner_is_told_from_a_scene_of_the_same_shade(tmp_path):
    scenes = [Image.blend(scene(n), Image.new("RGB", (800, 450), "#4c4c4c"), 0.9) for n in range(4)]
    images = [stamped(image, n, (405, 450), "red", "white") for n, image in enumerate(scenes)]
    assert 0.09 <= find_borders(saved(images, tmp_path)).bottom <= 0.11


def test_one_camera_of_five_is_enough_on_any_side(tmp_path):
    images = [stamped(scene(n), n, (0, 36)) if n < 4 else scene(n) for n in range(20)]
    trim = find_borders(saved([image.rotate(90, expand=True) for image in images], tmp_path))
    assert 0.08 <= trim.left <= 0.1 and trim == Trim(left=trim.left)


@pytest.mark.parametrize("night", [False, True])
def test_thin_banners_full_of_print_are_found_by_day_and_night(night, tmp_path):
    images = []
    for number, (width, height) in enumerate([(1024, 576), (1024, 768), (800, 600)] * 2):
        image = scene(number, fixed=True).resize((width, height))
        if night:  # a flash that reaches neither the top nor the bottom
            lit = np.asarray(image.convert("L")) * np.hanning(height)[:, None] ** 4
            noise = np.random.default_rng(number).normal(7, 2, lit.shape)
            image = Image.fromarray((lit + noise).clip(0, 255).astype(np.uint8))
        pen, text = ImageDraw.Draw(image), f"CAM 7  {number}C  2026-03-0{number} " * 9
        for top in (0, height - 24):
            pen.rectangle((0, top, width, top + 23), "black")
            pen.text((0, top + 12), text, "white", font_size=23, anchor="lm", stroke_width=1)
        images.append(image)
    trim = find_borders(saved(images, tmp_path))
    assert 0.04 <= min(trim.top, trim.bottom) <= max(trim.top, trim.bottom) <= 0.05
    assert not (trim.left or trim.right)


def test_a_white_sky_keeps_its_birds_and_letterboxed_pictures_trim_no_others(tmp_path):
    skies = [scene(n, fixed=True) for n in range(8)]
    for number, image in enumerate(skies):
        pen = ImageDraw.Draw(image)
        pen.rectangle((0, 0, 800, 75), "white")
        pen.ellipse((80 * number, 20, 80 * number + 50, 45), "black")
    mixed = [ImageOps.pad(scene(n), (800, 640)) if n % 4 == 0 else scene(n) for n in range(16)]
    for images in (skies, mixed):
        assert find_borders(saved(images, tmp_path)) == Trim()


def test_the_rough_ground_under_a_fixed_camera_is_no_border(tmp_path):
    ground = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8))
    assert find_borders(saved([ground.resize((800, 450))] * 8, tmp_path)) == Trim()


def test_scenes_and_plain_backgrounds_are_left_whole(tmp_path):
    products = [Image.new("RGB", (400, 400), "white") for _ in range(12)]
    for number, product in enumerate(products):
        product.paste(scene(number).resize((200, 220)), (100, 40))
    for images in (products, *([scene(n, fixed) for n in range(12)] for fixed in (False, True))):
        assert find_borders(saved(images, tmp_path)) == Trim()
    (tmp_path / "0.jpg").write_bytes(b"broken")
    assert find_borders(sorted(tmp_path.iterdir())) == find_borders([]) == Trim()


@pytest.mark.parametrize("name", ["grocery-part", "steel-part"])
def test_real_photos_have_no_border(name, real_data, tmp_path):
    with tarfile.open(real_data / f"images/{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    paths = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    for part in [paths, *np.array_split(paths, 40)[::8]]:
        assert find_borders(list(part)) == Trim()
