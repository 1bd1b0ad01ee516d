"""Pictures from arrays of measurements: any depth, any number of bands, some pixels missing.

Cameras for inspection, microscopes and drones write such files, and seldom say which value is
white. It is judged from the image alone, since a vector must not depend on other images.
"""

import io
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

_SENSOR_BITS = (8, 10, 12, 14, 16)
# What GIS tools write for "no data", often without declaring it. So is anything past `_HUGE`.
_NO_DATA = (-999, -9999, -32767, -32768, -99999, -(2**31), 2**32 - 1)
_HUGE = 1e19
_OUTLYING = 10  # times the spread of all but the outermost thousandths
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_MAGIC = b"\x89PNG\r\n\x1a\n"


def from_bands(
    values: np.ndarray,
    *,
    white: float | None = None,
    no_data: float | None = None,
    negative: bool = False,
) -> Image.Image:
    """An 8-bit image from (height, width) or (height, width, bands) numbers.

    One or two bands are grey, and more are red, green and blue. The next band is alpha if it
    looks like a mask. Any others, such as near infrared, are left out. The image keeps
    `values` as `info["measurements"]`.

    Parameters
    ----------
    white : the value that is white, with 0 black. By default it is judged from the values.
    no_data : a value that marks missing pixels, which come out black.
    negative : whether low values are the bright ones.
    """
    values = np.atleast_3d(values)
    n_colours = 3 if values.shape[2] >= 3 else 1
    pixels = _to_bytes(values[..., :n_colours], white, no_data)
    pixels = 255 - pixels if negative else pixels
    if values.shape[2] > n_colours:
        alpha = _to_bytes(values[..., n_colours, None], None, None)
        if _is_mask(alpha):
            pixels = np.concatenate([pixels, alpha], axis=2)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.info["measurements"] = values
    return image


def open_measurements(data: bytes) -> Image.Image | None:
    """The picture in a file whose depth or bands Pillow would lose; None for any other file."""
    if data.startswith(_TIFF_MAGIC):
        return _open_tiff(data)
    if data.startswith(_PNG_MAGIC) and data[24:25] == b"\x10":  # the bits in a sample
        return _open_png(data)
    if data.startswith((b"P5", b"P6")):
        return _open_ppm(data)
    return None


def _open_tiff(data: bytes) -> Image.Image | None:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(io.BytesIO(data)) as file:
        page = file.pages.first
        colours = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}
        if page.photometric not in colours or not isinstance(bits := page.bitspersample, int):
            return None
        plain = bits <= 8 and page.samplesperpixel == colours[PHOTOMETRIC(page.photometric)]
        if plain or (EXTRASAMPLE.ASSOCALPHA in page.extrasamples and bits == 8):
            return None
        if max(page.imagewidth * page.imagelength, page.size // 8) > _pixel_limit():
            raise Image.DecompressionBombError
        values = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, -1)
        profile, no_data = page.iccprofile, None
        with suppress(TypeError, ValueError):
            no_data = float(page.tags.valueof("GDAL_NODATA"))
        # Packed samples state their depth, and an editor that writes a profile uses all of it.
        stated = values.dtype == np.uint16 and (bits < 16 or profile)
        image = from_bands(
            values.reshape(*values.shape[:2], -1),
            white=2**bits - 1 if stated else None,
            no_data=no_data,
            negative=page.photometric == PHOTOMETRIC.MINISWHITE,
        )
        image.info["icc_profile"] = profile
        image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
        return image


def _open_png(data: bytes) -> Image.Image:
    from imagecodecs import png_decode

    header = Image.open(io.BytesIO(data))  # refuses too many pixels
    values = np.atleast_3d(png_decode(data))
    n_colours = 3 if values.shape[2] >= 3 else 1
    white = 65535 if header.info.get("icc_profile") else None
    image = from_bands(values[..., :n_colours], white=white)
    if values.shape[2] > n_colours:  # In a PNG this band can only be alpha.
        image.putalpha(from_bands(values[..., n_colours]))
    image.info |= {key: value for key, value in header.info.items() if key != "transparency"}
    return image


def _open_ppm(data: bytes) -> Image.Image | None:
    header = Image.open(io.BytesIO(data))
    (tile,) = header.tile
    if not isinstance(tile.args, tuple) or tile.args[-1] != 65535:
        return None
    shape = (header.height, header.width, len(header.getbands()))
    return from_bands(np.frombuffer(data, ">u2", np.prod(shape), tile.offset).reshape(shape))


def _pixel_limit() -> float:
    return 2 * (Image.MAX_IMAGE_PIXELS or np.inf)


def _to_bytes(values: np.ndarray, white: float | None, no_data: float | None) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    numbers = values.astype(np.float32)
    markers = np.array([*_NO_DATA, np.nan if no_data is None else no_data]).clip(-_HUGE, _HUGE)
    missing = ~(np.abs(numbers) < _HUGE) | np.isin(numbers, markers.astype(np.float32))
    if missing.all():
        return np.zeros(values.shape, np.uint8)
    low, high = (0, white) if white else _black_and_white(numbers[~missing], values.dtype)
    numbers[missing] = low
    return np.rint((numbers - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)


def _black_and_white(numbers: np.ndarray, dtype: np.dtype) -> tuple[float, float]:
    if (dtype.kind, dtype.itemsize) == ("u", 2):
        return 0, _sensor_white(numbers)
    # A hot pixel, or a marker that we do not know, must not flatten the rest.
    first, last = np.quantile(numbers, [0.001, 0.999], method="nearest")
    margin = _OUTLYING * (last - first) or np.inf
    numbers = numbers[(numbers >= first - margin) & (numbers <= last + margin)]
    low, high = float(numbers.min()), float(numbers.max())
    if low >= 0 and high <= 1:
        return 0, 1
    if low >= 0 and high <= 65535 and (numbers == np.rint(numbers)).all():
        return 0, _sensor_white(numbers)
    return low, high if high > low else low + abs(low)


def _sensor_white(counts: np.ndarray) -> int:
    """The top of the smallest usual depth that holds these counts."""
    present = np.zeros(65536, bool)
    present[counts.astype(np.uint16)] = True
    # Tools mark dead or missing pixels with the top value, whatever the sensor's depth.
    levels = np.flatnonzero(present[:-1])
    if len(levels) <= 2:  # a flat frame or a mask, which says nothing of a sensor
        levels = np.array([1, counts.max()], int)
    # Bytes that were scaled up keep their step, however dark the picture is.
    needed = max(levels[-1], 255 * np.gcd.reduce(levels))
    return next((2**bits - 1 for bits in _SENSOR_BITS if needed < 2**bits), 65535)


def _is_mask(band: np.ndarray) -> bool:
    """Much of what alpha shows is opaque, while a measured band seldom saturates.

    The file's own word is no guide: GDAL and tifffile call any fourth band alpha by default.
    """
    shown = np.count_nonzero(band)
    return bool(shown and np.count_nonzero(band == 255) >= shown / 4)
