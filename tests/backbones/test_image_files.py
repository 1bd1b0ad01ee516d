import hashlib
import io
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import load_sample_image

from newkind.errors import NewkindError
from newkind.storage.images import SUFFIXES, identify_image, open_image

PHOTO = Image.fromarray(load_sample_image("flower.jpg")).resize((96, 64))
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF"]


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def difference(a, b):
    assert (a.mode, a.size) == ("RGB", b.size)
    return np.abs(np.asarray(a, float) - np.asarray(b.convert("RGB"))).mean()


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_the_picture(format, tmp_path):
    data = encoded(PHOTO, format)
    assert difference(open_image(data), PHOTO) < 8
    (tmp_path / "no suffix").write_bytes(data)
    assert identify_image(tmp_path / "no suffix")[0] == hashlib.sha256(data).hexdigest()
    assert f".{format.lower()}" in SUFFIXES


@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_is_refused(format, tmp_path):
    data = encoded(PHOTO, format)
    (tmp_path / "cut").write_bytes(data[: len(data) * 3 // 4])
    with pytest.raises(NewkindError, match=r"truncated or damaged|not an image"):
        identify_image(tmp_path / "cut")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_exif_rotation_is_applied_once(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(PHOTO.transpose(Image.Transpose.ROTATE_90), format, exif=exif.tobytes())
    assert difference(open_image(data), PHOTO) < 8


def test_heic_is_read_by_a_library_that_has_no_encoder():
    import pi_heif

    data = (Path(__file__).parent / "files/turned.heic").read_bytes()  # stored on its side
    flag = Image.new("RGB", (96, 64), "red")
    flag.paste("blue", (48, 0, 96, 32))
    flag.paste("lime", (0, 32, 48, 64))
    assert difference(open_image(data), flag) < 8 and ".heic" in SUFFIXES
    with pytest.raises(NewkindError, match=r"truncated or damaged|not an image"):
        open_image(data[: len(data) * 3 // 4])
    assert "x265" not in pi_heif.libheif_info()["encoders"]
    assert "pillow-heif" not in (Path(__file__).parents[2] / "pyproject.toml").read_text()


@pytest.mark.parametrize("exif", [b"Exif\0\0nonsense", b"Exif\0\0II*\0\xff\xff\xff\xff"])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_damaged_exif_does_not_cost_the_picture(exif, format):
    assert difference(open_image(encoded(PHOTO, format, exif=exif)), PHOTO) < 8


@pytest.mark.parametrize(
    ("mode", "format"),
    [("1", "PNG"), ("L", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF")],
)
def test_other_modes_become_rgb(mode, format):
    image = PHOTO.convert(mode)
    assert difference(open_image(encoded(image, format)), image) < 6


@pytest.mark.parametrize(
    ("dtype", "white", "format"),
    [("<u2", 65535, "PNG"), (">u2", 65535, "TIFF"), ("<i4", 10**6, "TIFF"), ("<f4", 1, "TIFF")],
)
def test_deep_greys_are_scaled_and_not_clipped(dtype, white, format):
    ramp = np.linspace(0, 1, 256).reshape(16, 16)
    image = open_image(encoded(Image.fromarray((ramp * white).astype(dtype)), format))
    np.testing.assert_array_equal(np.asarray(image)[..., 0].ravel(), np.arange(256))


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_transparency_shows_white(mode):
    image = Image.new("RGBA", (2, 1), (255, 0, 0, 0))
    image.putpixel((1, 0), (0, 0, 255, 255))
    pixels = np.asarray(open_image(encoded(image.convert(mode))))
    assert pixels.tolist() == [[[255, 255, 255], [0, 0, 255]]]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_tagging_changes_the_file_but_not_the_picture(format, tmp_path):
    exif = Image.Exif()
    exif[0x010E] = "a badger \xff\xd9"
    tags = {"exif": exif.tobytes(), "xmp": b"<x>badger</x>", "comment": "seen"}
    files = [encoded(PHOTO, format), encoded(PHOTO, format, **tags) + b"trailer"]
    for number, data in enumerate([*files, encoded(PHOTO.rotate(1), format)]):
        (tmp_path / str(number)).write_bytes(data)
    digests, pictures = zip(*(identify_image(tmp_path / name) for name in "012"), strict=True)
    assert digests[0] == identify_image(tmp_path / "0")[0] != digests[1]
    assert pictures[0] == pictures[1] != pictures[2]


def test_an_animation_gives_its_first_frame():
    data = encoded(PHOTO, "GIF", save_all=True, append_images=[PHOTO.rotate(180)])
    assert difference(open_image(data), PHOTO) < 8


def test_files_that_are_no_images_say_why(tmp_path):
    for content, reason in [(b"", "empty"), (b"<html>404</html>", "not an image")]:
        (tmp_path / "a.jpg").write_bytes(content)
        with pytest.raises(NewkindError, match=reason):
            identify_image(tmp_path / "a.jpg")
    with pytest.raises(NewkindError, match="cannot be read"):
        identify_image(tmp_path / "absent.jpg")


def test_too_many_pixels_are_refused_from_the_header():
    data = encoded(PHOTO)
    header = b"IHDR" + struct.pack(">II", 16_000, 16_000) + data[24:29]
    huge = data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    with pytest.raises(NewkindError, match="250 megapixels"):
        open_image(huge)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_200_megapixel_jpeg_is_decoded_at_an_eighth():
    data = encoded(Image.new("L", (16_320, 12_240), 90), "JPEG")
    assert open_image(data, min_size=300).size == (2040, 1530)


@given(st.integers(1, 100))
def test_reduction_keeps_the_size_asked_for(min_size):
    assert min(open_image(encoded(PHOTO, "JPEG"), min_size).size) >= min(min_size, 64)


@given(st.sampled_from(FORMATS[:6]), st.floats(0, 0.999), st.integers(0, 255))
@pytest.mark.filterwarnings("ignore")
def test_a_changed_byte_gives_a_picture_or_a_reason(format, place, value):
    data = bytearray(encoded(PHOTO, format))
    data[int(place**4 * len(data))] = value
    try:
        assert open_image(bytes(data)).mode == "RGB"
    except NewkindError as error:
        assert str(error)


def test_published_unusual_files(real_data):
    images = {p.name: open_image(p.read_bytes()) for p in (real_data / "unusual-images").iterdir()}
    for name, image in images.items():
        assert image.mode == "RGB" and np.asarray(image).std() > 10, name
    assert difference(images["Landscape_6.jpg"], images["Landscape_1.jpg"]) < 8


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.sampled_from([{}, {"progressive": 1}, {"restart_marker_rows": 1}]))
def test_a_damaged_jpeg_is_listed_exactly_if_it_decodes(tmp_path_factory, seed, options):
    rng, file = np.random.default_rng(seed), io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (40, 56, 3), np.uint8)).save(file, "JPEG", **options)
    data = bytearray(file.getvalue())
    start, length = rng.integers(2, len(data)), rng.integers(1, 200)
    data[start : start + length] = [rng.bytes(length), b"", bytes(length), b"\xff"][seed % 4]
    path = tmp_path_factory.getbasetemp() / "damaged.jpg"
    path.write_bytes(data[: None if seed % 5 else -rng.integers(1, 40)])

    def works(read, *arguments):
        with suppress(NewkindError):
            return read(*arguments) is not None

    assert works(identify_image, path) == works(open_image, path.read_bytes())
