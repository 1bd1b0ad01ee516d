"""Image files, read as a person sees them: upright, in sRGB, whole or not at all."""

import hashlib
import io
import logging
import os
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from pi_heif import register_heif_opener
from PIL import Image, ImageOps, UnidentifiedImageError

from newkind.errors import NewkindError
from newkind.storage.bands import from_bands, open_measurements
from newkind.storage.colour import to_srgb

_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
    "PPM": (".ppm", ".pgm", ".pbm"),
}
SUFFIXES = frozenset(suffix for suffixes in _FORMATS.values() for suffix in suffixes)
_JPEGS = ("JPEG", "MPO")
_JPEG_SEGMENT = re.compile(rb"\xff([\xc0-\xfe])(..)", re.DOTALL)  # its marker and its length
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # one that ends a scan
_START_OF_IMAGE, _START_OF_SCAN, _END_OF_IMAGE = b"\xff\xd8", b"\xda", b"\xff\xd9"
MAX_PIXELS = 250_000_000  # the largest phone sensors have 200 million

register_heif_opener()
# Pillow warns above its limit and refuses, from the header alone, above twice its limit.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
logging.getLogger("tifffile").addHandler(logging.NullHandler())  # We give the reason ourselves.


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """A file's content. Otherwise, an error with a short reason."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise NewkindError(f"cannot be read ({error.strerror})") from error


def identify_image(path: str | os.PathLike[str]) -> tuple[str, str]:
    """The SHA-256 of a file, and that of its picture, which tagging leaves alone.

    A file that would not decode whole is an error with a short reason.
    """
    data = read_bytes(path)
    with _explained():
        image = _decode(_without_scan(data), min_size=1)
        if image.format in _JPEGS:
            picture = _without_metadata(data)
        else:
            stored = image.convert("RGBA") if image.palette else image
            values = np.asarray(image.info.get("measurements", stored))
            picture = str(values.shape).encode() + values.tobytes()
    return hashlib.sha256(data).hexdigest(), hashlib.sha256(picture).hexdigest()


def _segments(jpeg: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The marker, start and end of each segment, up to the header of the first scan."""
    end, marker = 2, b""
    while marker != _START_OF_SCAN and (segment := _JPEG_SEGMENT.search(jpeg, end)):
        marker, end = segment[1], segment.start(2) + int.from_bytes(segment[2])
        yield marker, segment.start(), end


def _without_scan(data: bytes) -> bytes:
    """A file that decodes whole if and only if `data` does, and mostly ten times as fast.

    A JPEG decoder accepts any bits inside a scan, and fills in those that are missing. So where a
    single scan runs up to the end marker, only the segments before it can be at fault.
    """
    if not data.startswith(_START_OF_IMAGE) or not (segments := list(_segments(data))):
        return data
    marker, _, end = segments[-1]
    following = _JPEG_MARKER.search(data, end)
    if marker == _START_OF_SCAN and following and following[0] == _END_OF_IMAGE:
        return data[:end] + data[following.start() :]
    return data


def _without_metadata(jpeg: bytes) -> bytes:
    """The tables and scans of the first frame, without its APPn and comment segments."""
    *segments, (_, scans, _) = _segments(jpeg)
    tables = [jpeg[start:end] for marker, start, end in segments if marker < b"\xe0"]
    last = re.compile(_END_OF_IMAGE).search(jpeg, scans)  # thrice as quick as bytes.find
    return b"".join([*tables, memoryview(jpeg)[scans : last and last.start()]])


def open_image(data: bytes, min_size: int | None = None) -> Image.Image:
    """The first frame, upright and in RGB.

    With `min_size`, a JPEG is decoded at a half, a quarter or an eighth of its size, as long as
    both sides keep that many pixels.
    """
    with _explained():
        return _as_seen(_decode(data, min_size))


def as_seen(image: Image.Image) -> Image.Image:
    """What `open_image` gives, for an image that the caller has opened. That one is not changed."""
    with _explained():
        return _as_seen(image.copy())


def _decode(data: bytes, min_size: int | None) -> Image.Image:
    if not data:
        raise NewkindError("the file is empty")
    if measured := open_measurements(data):
        return measured
    image = Image.open(io.BytesIO(data), formats=list(_FORMATS))
    # Other formats answer `draft` with an embedded thumbnail, which may be another picture.
    if min_size and image.format in _JPEGS:
        image.draft(None, (min_size, min_size))
        image.decodermaxblock = len(data)  # in one piece, it decodes a tenth faster
    image.load()
    return image


def _as_seen(image: Image.Image) -> Image.Image:
    # Unreadable metadata is no reason to lose the picture.
    with suppress(SyntaxError, TypeError, ValueError, struct.error):
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255.
        image = from_bands(np.asarray(image))
    return to_srgb(image)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise NewkindError("not an image in a supported format") from error
    except Image.DecompressionBombError as error:
        raise NewkindError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except (MemoryError, ImportError, NewkindError):
        raise
    except Exception as error:  # Decoders report damage with a dozen exception types.
        raise NewkindError(f"truncated or damaged ({str(error).strip()})") from error
