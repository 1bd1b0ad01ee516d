"""Files from scientific cameras, GIS tools and photo editors give the picture that they hold."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from sklearn.datasets import load_sample_image

from newkind.errors import NewkindError
from newkind.storage.images import open_image

RGB = np.asarray(Image.fromarray(load_sample_image("china.jpg")).resize((96, 64)))
GREY = RGB[..., 1]
INFRARED = (255 - RGB[..., :1]) // 2 + 10


def tiff(values, **options):
    buffer = io.BytesIO()
    options.setdefault("photometric", "rgb" if values.ndim == 3 else "minisblack")
    tifffile.imwrite(buffer, values, **options)
    return buffer.getvalue()


def ppm(values):
    header = f"P{5 if values.ndim == 2 else 6} 96 64 65535\n"
    return header.encode() + values.astype(">u2").tobytes()


def saved(pixels, format, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()


def at_depth(pixels, bits):
    return np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def error(data, expected):
    return np.abs(np.asarray(open_image(data), int) - np.atleast_3d(expected))


WRITERS = {
    "png": imagecodecs.png_encode,
    "ppm": ppm,
    "tiff": tiff,
    "lzw, big-endian": lambda values: tiff(values, compression="lzw", byteorder=">"),
    "signed": lambda values: tiff(values.astype(np.int32)),
    "float": lambda values: tiff(values.astype(np.float64)),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_any_sensors_depth_gives_the_8_bit_picture(writer, pixels):
    for bits in (8, 10, 12, 14, 16):
        assert error(WRITERS[writer](at_depth(pixels, bits)), pixels).max() == 0
        shifted = pixels.astype(np.uint16) << (bits - 8)
        assert error(WRITERS[writer](shifted), pixels).max() <= 1


def test_a_dark_picture_whose_depth_can_be_told_stays_dark():
    dark = RGB // 8
    assert error(imagecodecs.png_encode(at_depth(dark, 16)), dark).max() == 0
    noisy = at_depth(dark, 16) + (RGB % 7)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert error(tiff(noisy, iccprofile=srgb), dark).max() == 0


def test_a_marked_pixel_does_not_change_the_depth():
    values = at_depth(GREY, 12)
    values[0, 0] = 65535
    assert error(tiff(values), GREY)[1:].max() == 0


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [12, 16])
def test_white_is_zero(bits, order):
    data = tiff(at_depth(255 - GREY, bits), photometric="miniswhite", byteorder=order)
    assert error(data, GREY).max() == 0


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize(
    "options",
    [{}, {"extrasamples": ["unspecified"]}, {"photometric": "minisblack", "planarconfig": 1}],
)
def test_an_infrared_band_is_not_alpha(bits, options):
    bands = np.dstack([RGB, INFRARED])
    assert error(tiff(bands if bits == 8 else at_depth(bands, 12), **options), RGB).max() == 0


def test_many_bands_in_planes_and_on_their_side():
    planes = np.rot90(at_depth(np.dstack([RGB, INFRARED, INFRARED]), 14)).transpose(2, 0, 1)
    data = tiff(planes, planarconfig="separate", extratags=[(274, "H", 1, 6)])
    assert error(data, RGB).max() == 0


@pytest.mark.parametrize("write", [tiff, imagecodecs.png_encode])
@pytest.mark.parametrize("bits", [8, 16])
def test_a_cut_out_is_still_shown_on_white(write, bits):
    alpha, expected = np.zeros_like(GREY), np.full_like(RGB, 255)
    alpha[20:40, 30:50], expected[20:40, 30:50] = 255, RGB[20:40, 30:50]
    bands = np.dstack([RGB, alpha])
    assert error(write(bands if bits == 8 else at_depth(bands, 16)), expected).max() == 0


@pytest.mark.parametrize("marker", [-9999, -32768, -3.4e38, 9.97e36, np.nan, np.inf, -7777, 1e6])
@pytest.mark.parametrize(("scale", "shift"), [(1 / 255, 0), (0.1, 280)], ids=["unit", "kelvin"])
def test_missing_pixels_leave_the_rest_as_it_is(marker, scale, shift):
    clean = (GREY * scale + shift).astype(np.float32)
    expected = np.asarray(open_image(tiff(clean)))
    assert expected.std() > 0.95 * GREY.std()
    clean[0, 0] = marker
    assert error(tiff(clean), expected)[1:].max() == 0


@pytest.mark.parametrize(("marker", "tags"), [(-9999, []), (-5, [(42113, "s", 0, "-5")])])
def test_a_wide_border_of_no_data_is_black(marker, tags):
    values, expected = (RGB / 255).astype(np.float32), RGB.copy()
    values[:40], expected[:40] = marker, 0
    assert error(tiff(values, extratags=tags), expected).max() == 0


def test_a_deep_file_that_is_cut_or_too_large_is_refused():
    for data in (write(at_depth(RGB, 12)) for write in WRITERS.values()):
        with pytest.raises(NewkindError, match="truncated or damaged"):
            open_image(data[: len(data) * 3 // 4])
    buffer = io.BytesIO(tiff(at_depth(GREY, 12)))
    with tifffile.TiffFile(buffer) as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[tag].overwrite(16_000)
    with pytest.raises(NewkindError, match="250 megapixels"):
        open_image(buffer.getvalue())


@given(st.sampled_from(["u2", "i2", "i4", "f4", "f8"]), st.integers(-40000, 70000))
@pytest.mark.filterwarnings("error")
def test_a_flat_frame_is_flat(dtype, value):
    assert np.ptp(np.asarray(open_image(tiff(np.full((4, 4), value).astype(dtype))))) == 0


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "JPEG", "16 bits"])
def test_a_colour_profile_is_applied(format):
    # sRGB with its red and blue primaries exchanged, so that the right picture is known.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    stored = RGB[..., ::-1].copy()
    if format == "16 bits":
        data = tiff(at_depth(stored, 16), iccprofile=profile)
    elif format == "TIFF":
        data = tiff(stored, iccprofile=profile)
    else:
        data = saved(stored, format, icc_profile=profile, quality=100)
    assert error(data, RGB).mean() < 3 < np.abs(stored.astype(int) - RGB).mean() / 3


def test_a_linear_grey_profile_is_applied():
    profile = imagecodecs.cms_profile("gray", gamma=1.0)
    data = saved(np.full((4, 4), 55, np.uint8), "PNG", icc_profile=profile)
    assert error(data, 128).max() <= 1


def test_srgb_and_unusable_profiles_change_nothing():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (srgb, srgb[:200], struct.pack("9i", *range(9))):
        assert error(saved(RGB, "PNG", icc_profile=profile), RGB).max() == 0
    assert error(saved(GREY, "PNG", icc_profile=srgb), GREY).max() == 0
